"""OmniFold's iteration (arXiv:1911.09107), with classifiers that are linear in given features.

A classifier that stops early shrinks a small difference to none, so the usual loop stalls long before the
refolded simulation matches the data. Here each step is a logistic regression solved by Newton's method, which has
no such shrinkage. With x a jet's features at detector level, t those at truth level, and w its current weight:

    step 1, "pull":  exp(a . x) = (the data) / (the simulation with weights w)
    step 2, "push":  exp(b . t) = (matched jets with weights w exp(a . x)) / (the same with weights w)
    w  <-  w exp(b . t)

Step 2 learns from matched jets, and so extrapolates to the misses. Fakes keep the factor that they start with.
"""

from dataclasses import dataclass

import numpy as np

from jqexp.core.arrays import Floats
from jqexp.corrections.convergence import LADDER
from jqexp.corrections.unbinned.batch import Batch
from jqexp.corrections.unbinned.features import Features, regularised
from jqexp.corrections.unbinned.ratio_fit import LINEAR, Hessian, fit_ratio
from jqexp.corrections.unbinned.warm_start import factors_of, fit_fakes, warm_start

# Steps whose spreads add up to less than this share a Hessian. That does not change where the iteration ends.
_DRIFT = 0.5
# The most by which the iterations of one pass may move the log-weights, as a spread. Their error is of its square.
_STRIDE = 0.05
# The most by which a pass on old Hessians may move any one jet's log-weight. A fresh Newton step can move it by 2.
_MAX_CHANGE = 1.5


@dataclass(frozen=True)
class Coefficients:
    """For each trial, log(factor) = `offset` + `smooth` . s + `truth` . t; a fake's is `offset` + `fakes` . x."""

    offset: Floats
    smooth: Floats
    truth: Floats
    fakes: Floats


class Step:
    """One of the two regressions, repeated as the weights change.

    Once the samples nearly agree, it is a single Newton step from zero, where p = 1/2:

        coefficients = H^-1 (sum_target w x - sum_source w x) / 2
    """

    def __init__(self, target: Features, source: Features) -> None:
        self._target = target
        self._source = source
        self.hessian: Hessian | None = None
        self.is_linear = False
        self._drift = 0.0
        self._spread = 0.0

    def __call__(self, target_weights: Floats, source_weights: Floats, difference: Floats) -> Floats:
        """The coefficients of the log-ratio. `difference` is that of the two weighted sums of features."""
        total = float(np.abs(source_weights[0]).sum())
        if self.hessian is not None:
            coefficients = self._linear(difference)
            self._spread = spread_of(coefficients, difference, total)
            self._drift += self._spread
            self.is_linear = self._spread < LINEAR
            if self.is_linear and self._drift < _DRIFT:
                return coefficients
        ratio = fit_ratio(self._target, target_weights, self._source, source_weights)
        self.hessian = ratio.hessian
        # This step moves the source too, away from where the Hessian was taken.
        self._drift = spread_of(ratio.coefficients, difference, total)
        return ratio.coefficients

    def forget(self) -> None:
        """The next call takes a new Hessian."""
        self.hessian = None
        self.is_linear = False

    def size_of(self, coefficients: Floats) -> float:
        """c^T H c of the first trial."""
        assert self.hessian
        return float(np.sum((np.triu(self.hessian.factor[0]) @ coefficients[0]) ** 2))

    def repeated(self, change: Floats) -> Floats:
        """By how much the coefficients change when the last step is made again, with this change of its difference."""
        self._drift += self._spread
        return self._linear(change)

    def _linear(self, difference: Floats) -> Floats:
        assert self.hessian
        return self.hessian.solve(difference / 2)


def spread_of(coefficients: Floats, difference: Floats, total_weight: float) -> float:
    """The root mean square of the first trial's log-ratio c . x, since difference = (sum w x x^T) c."""
    return float(np.sqrt(abs(coefficients[0] @ difference[0]) / total_weight))


class Iteration:
    """The state of a batch. With `in_strides`, one pass over the rows makes several iterations: see `_stride`."""

    def __init__(self, batch: Batch, is_warm: bool = True, in_strides: bool = True) -> None:
        self._batch = batch
        self._in_strides = in_strides
        self._matched = batch.seen.select(batch.matched)
        self._fakes, self._weights = fit_fakes(batch)
        self._smooth: Floats = np.zeros((len(batch.prior), batch.smooth.size))
        if is_warm:
            self._smooth = warm_start(batch, self._weights).coefficients
        self._truth = np.zeros((len(batch.prior), batch.truth.size))
        self._data_sums = batch.data.sums(batch.measured)
        self._residual = self._data_sums - batch.seen.sums(self._weights)
        self._step_1 = Step(batch.data, batch.seen)
        self._step_2 = Step(batch.truth, batch.truth)
        self._data_covariance: Floats | None = None
        self._done = 0

    def after(self, iterations: int) -> Coefficients:
        """Go on to this many iterations. A pass ends at each rung of the ladder, whether or not anyone looks there."""
        while self._done < iterations:
            rung = min([count for count in (*LADDER, iterations) if count > self._done])
            self._done += self._one_pass(rung - self._done if self._in_strides else 1)
        return Coefficients(np.log(self._batch.scale)[:, None], self._smooth, self._truth, self._fakes)

    def _one_pass(self, most: int) -> int:
        """Make up to `most` iterations, and return how many."""
        push, difference = self._pull_and_push()
        if (self._step_1.is_linear or self._step_2.is_linear) and not self._is_safe(push):
            self._forget_hessians()
            push, difference = self._pull_and_push()
        count = 1
        if most > 1 and self._step_1.is_linear and self._step_2.is_linear:
            push, count = self._stride(push, difference, most)
        self._truth = self._truth + push
        self._weights[:, self._batch.matched] *= factors_of(self._batch.truth, push)
        self._residual = self._data_sums - self._batch.seen.sums(self._weights)
        return count

    def _pull_and_push(self) -> tuple[Floats, Floats]:
        """One iteration's coefficients b, and the difference of sums that step 2 found them from."""
        batch = self._batch
        weights = self._weights[:, batch.matched]
        pull = self._step_1(batch.measured, self._weights, self._residual)
        pulled = factors_of(self._matched, pull)
        pulled *= weights
        difference = batch.truth.sums(pulled - weights)
        return self._step_2(pulled, weights, difference), difference

    def _is_safe(self, push: Floats) -> bool:
        """A spread over a million jets does not show the ten among them whose weights have outgrown the Hessians."""
        return bool(np.abs(self._batch.truth.times(push[:1])).max() < _MAX_CHANGE)

    def _forget_hessians(self) -> None:
        self._step_1.forget()
        self._step_2.forget()

    def _stride(self, push: Floats, difference: Floats, most: int) -> tuple[Floats, int]:
        """The summed push of several small iterations, found without going back to the rows.

        With C = sum_matched w x t^T, pushes that add up to B change the residual of step 1 by -C B. That changes
        the pull by da = H1^-1 (-C B) / 2, the difference of step 2 by C^T da, and the next push accordingly.
        """
        weights = self._weights[0, self._batch.matched]
        total_weight = float(np.abs(weights).sum())
        spread = spread_of(push, difference, total_weight)
        count = int(np.clip(_STRIDE / max(spread, _STRIDE / most / 2), 1, most))
        if count == 1:
            return push, 1
        cross = self._matched.products(self._batch.truth, weights)
        sums = [push]
        size = self._step_2.size_of(push)
        for _ in range(count - 1):
            change_of_pull = self._step_1.repeated(-sums[-1] @ cross.T)
            next_push = push + self._step_2.repeated(change_of_pull @ cross)
            # With the Hessians of the present weights, each push is smaller than the one before.
            previous_size, size = size, self._step_2.size_of(next_push)
            if size > previous_size:
                self._forget_hessians()
                return push, 1
            sums.append(sums[-1] + next_push)
        while count > 1 and not self._is_safe(sums[count - 1]):
            count //= 2
        return sums[count - 1], count

    def chi2(self) -> float:
        """r^T V^-1 r of the first trial, with r and V as in `warm_start`."""
        batch = self._batch
        if self._data_covariance is None:
            self._data_covariance = batch.data.gram(batch.measured[0] ** 2)
        covariance = regularised(self._data_covariance + batch.seen.gram(self._weights[0] ** 2))
        return float(self._residual[0] @ np.linalg.solve(covariance, self._residual[0]))
