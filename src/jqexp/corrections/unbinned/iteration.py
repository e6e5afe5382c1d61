"""OmniFold's iteration (arXiv:1911.09107), with classifiers that are linear in given features.

A classifier that stops early shrinks a small difference to none, so the usual loop stalls long before the
refolded simulation matches the data. Here each step is a logistic regression solved by Newton's method, which has
no such shrinkage. With x a jet's features at detector level, t those at truth level, and w its current weight:

    step 1, "pull":  exp(a . x) = (the data) / (the simulation with weights w)
    step 2, "push":  exp(b . t) = (matched jets with weights w exp(a . x)) / (the same with weights w)
    w  <-  w exp(b . t)

Step 2 learns from matched jets, and so extrapolates to the misses. Fakes keep the factor that they start with.
"""

from collections.abc import Sequence
from dataclasses import astuple, dataclass
from functools import cached_property

import numpy as np

from jqexp.core.arrays import Floats
from jqexp.corrections.convergence import LADDER
from jqexp.corrections.unbinned.features import Features, regularised
from jqexp.corrections.unbinned.halves import Weighted
from jqexp.corrections.unbinned.ratio_fit import LINEAR, Hessian, Regression
from jqexp.corrections.unbinned.warm_start import factors_of, fit_fakes, require_bounded, warm_start

# The most by which the iterations of one pass may move the log-weights, as a spread. Their error is of its square.
_STRIDE = 0.05
# Hessians serve until some jet's log-weight has moved this far. That does not change where the iteration ends.
# A spread would not do: over a million jets, it does not show the ten whose weights have outgrown the Hessians.
_MAX_DRIFT = 1.0


@dataclass(frozen=True)
class Coefficients:
    """log(factor) = `offset` + `smooth` . s + `truth` . t; a fake's is `offset` + `fakes` . x.

    Those of several trials have a row for each.
    """

    offset: Floats
    smooth: Floats
    truth: Floats
    fakes: Floats

    @staticmethod
    def stacked(parts: Sequence["Coefficients"]) -> "Coefficients":
        return Coefficients(*map(np.vstack, zip(*map(astuple, parts), strict=True)))


class Step:
    """One of the two regressions, repeated as the weights change.

    Once the samples nearly agree, it is a single Newton step from zero, where p = 1/2:

        coefficients = H^-1 (sum_target w x - sum_source w x) / 2
    """

    def __init__(self, target: Features, source: Features, ridge: float) -> None:
        self._ridge = ridge
        self._target = target
        self._source = source
        self.hessian: Hessian | None = None
        self.is_linear = False

    def __call__(self, target_weights: Floats, source_weights: Floats, difference: Floats) -> Floats:
        """The coefficients of the log-ratio. `difference` is that of the two weighted sums of features."""
        total = float(np.abs(source_weights).sum())
        if self.hessian is not None:
            coefficients = self.linear(difference)
            self.is_linear = spread_of(coefficients, difference, total) < LINEAR
            if self.is_linear:
                return coefficients
        ratio = Regression(self._target, target_weights, self._source, source_weights, self._ridge).fit()
        # After a long step, the Hessian is of a p far from 1/2.
        is_short = spread_of(ratio.coefficients, difference, total) < LINEAR
        self.hessian = ratio.hessian if is_short else None
        self.is_linear = is_short
        return ratio.coefficients

    def linear(self, difference: Floats) -> Floats:
        assert self.hessian
        return self.hessian.solve(difference / 2)


def spread_of(coefficients: Floats, difference: Floats, total_weight: float) -> float:
    """The root mean square of the log-ratio c . x, since difference = (sum w x x^T) c."""
    return float(np.sqrt(abs(coefficients @ difference) / total_weight))


class Iteration:
    """The state of one trial. With `in_strides`, one pass over the rows makes several iterations: see `_stride`."""

    def __init__(self, rows: Weighted, is_warm: bool = True, in_strides: bool = True) -> None:
        self._rows = rows
        self._in_strides = in_strides
        self._matched = rows.seen.select(rows.matched)
        self._fakes, self._weights = fit_fakes(rows)
        self._smooth: Floats = np.zeros(rows.smooth.size)
        if is_warm:
            self._smooth = warm_start(rows, self._weights).coefficients
        self._truth = np.zeros(rows.truth.size)
        self._data_sums = rows.data.sums(rows.measured)
        self._residual = self._data_sums - rows.seen.sums(self._weights)
        self._done = 0
        self._forget_hessians()

    def _forget_hessians(self) -> None:
        self._step_1 = Step(self._rows.data, self._rows.seen, self._rows.ridge)
        self._step_2 = Step(self._rows.truth, self._rows.truth, self._rows.ridge)
        # How far each matched row's log-weight has moved since.
        self._drift = np.zeros(len(self._matched), np.float32)

    def after(self, iterations: int) -> Coefficients:
        """Go on to this many iterations. A pass ends at each rung of the ladder, whether or not anyone looks there."""
        while self._done < iterations:
            rung = min([count for count in (*LADDER, iterations) if count > self._done])
            self._done += self._one_pass(rung - self._done if self._in_strides else 1)
        return Coefficients(np.log([self._rows.scale]), self._smooth, self._truth, self._fakes)

    def _one_pass(self, most: int) -> int:
        """Make up to `most` iterations, and return how many."""
        rows = self._rows
        push, difference = self._pull_and_push()
        summed_pushes = [push]
        if most > 1 and self._step_1.is_linear and self._step_2.is_linear:
            summed_pushes = self._stride(push, difference, most)
        count = len(summed_pushes)
        change = rows.truth.times(summed_pushes[count - 1])
        while count > 1 and np.abs(change).max() > _MAX_DRIFT:
            count //= 2
            change = rows.truth.times(summed_pushes[count - 1])
        require_bounded(change)
        self._truth = self._truth + summed_pushes[count - 1]
        self._weights[rows.matched] *= np.exp(change)
        self._residual = self._data_sums - rows.seen.sums(self._weights)
        self._drift += change
        if np.abs(self._drift).max() > _MAX_DRIFT:
            self._forget_hessians()
        return count

    def _pull_and_push(self) -> tuple[Floats, Floats]:
        """One iteration's coefficients b, and the difference of sums that step 2 found them from."""
        rows = self._rows
        weights = self._weights[rows.matched]
        pull = self._step_1(rows.measured, self._weights, self._residual)
        pulled = weights * factors_of(self._matched, pull)
        difference = rows.truth.sums(pulled - weights)
        return self._step_2(pulled, weights, difference), difference

    def _stride(self, push: Floats, difference: Floats, most: int) -> list[Floats]:
        """The summed push after each of several small iterations, found without going back to the rows.

        With C = sum_matched w x t^T, pushes that add up to B change the residual of step 1 by -C B. That changes
        the pull by da = H1^-1 (-C B) / 2, the difference of step 2 by C^T da, and the next push accordingly.
        """
        weights = self._weights[self._rows.matched]
        spread = spread_of(push, difference, float(np.abs(weights).sum()))
        count = int(np.clip(_STRIDE / max(spread, _STRIDE / most / 2), 1, most))
        if count == 1:
            return [push]
        cross = self._matched.products(self._rows.truth, weights)
        assert self._step_2.hessian
        size_of = self._step_2.hessian.size_of
        sums = [push]
        size = size_of(push)
        for _ in range(count - 1):
            change_of_pull = self._step_1.linear(-cross @ sums[-1])
            next_push = push + self._step_2.linear(change_of_pull @ cross)
            # With the Hessians of the present weights, each push is smaller than the one before.
            if size_of(next_push) > size:
                self._forget_hessians()
                return [push]
            size = size_of(next_push)
            sums.append(sums[-1] + next_push)
        return sums

    @property
    def residual(self) -> Floats:
        return self._residual

    @cached_property
    def _data_covariance(self) -> Floats:
        return self._rows.data.gram(self._rows.measured**2)

    def chi2(self) -> float:
        """r^T V^-1 r, with r and V as in `warm_start`."""
        covariance = regularised(self._data_covariance + self._rows.seen.gram(self._weights**2))
        return float(self._residual @ np.linalg.solve(covariance, self._residual))
