"""OmniFold's replicas, to first order in their weights.

A replica changes sums over many jets by little, so the result follows it linearly. The warm start and the iteration
are expanded around the nominal result, where they become products of small matrices. A replica then costs a few
sums over the jets, whatever the number of iterations. The symbols are those of `warm_start` and `iteration`, and
d stands for a replica's change.
"""

from collections.abc import Sequence

import numpy as np

from jqexp.core.arrays import Floats
from jqexp.corrections.trials import Trial
from jqexp.corrections.unbinned.features import regularised
from jqexp.corrections.unbinned.halves import Half
from jqexp.corrections.unbinned.iteration import Coefficients
from jqexp.corrections.unbinned.ratio_fit import Regression, misjudged, probabilities
from jqexp.corrections.unbinned.warm_start import factors_of, penalty

MOST_WEIGHTS = 8_000_000
"""Replicas x rows in memory at once."""


class Derivatives:
    """How the `nominal` coefficients of one half follow the weights of its `rows`. `weights` are the unfolded ones."""

    def __init__(self, half: Half, nominal: Coefficients, iterations: int, is_warm: bool) -> None:
        self._half = half
        self._iterations = iterations
        self.rows = rows = half.weighted(Trial())
        matched = rows.seen.select(rows.matched)
        fakes = rows.seen.select(rows.fakes)
        of_matched = factors_of(rows.smooth, nominal.smooth) * factors_of(rows.truth, nominal.truth)
        self._factors = np.concatenate([of_matched, factors_of(fakes, nominal.fakes)])
        self.weights = weights = rows.prior * self._factors
        matched_weights = weights[rows.matched]

        # The fakes' fit, and F = sum_fakes w x x^T, by which their coefficients move the residual.
        self._has_fakes = len(fakes) > 0
        if self._has_fakes:
            _, self._fakes_hessian = Regression(
                rows.data, rows.measured, rows.seen, rows.prior, rows.ridge
            ).derivatives(nominal.fakes)
            self._misjudged_data = misjudged(rows.measured, probabilities(rows.data, nominal.fakes))
            self._misjudged_seen = misjudged(-rows.prior, probabilities(rows.seen, nominal.fakes))
            self._fakes_products = fakes.products(fakes, weights[rows.fakes])

        # The warm start's dc = dr . gain, with gain = V^-1 S (S^T V^-1 S + P)^-1.
        self._slopes = matched.products(rows.smooth, matched_weights)
        data_covariance = regularised(rows.data.gram(rows.measured**2))
        self._gain = np.zeros_like(self._slopes)
        if is_warm:
            before = np.concatenate([rows.prior[rows.matched], weights[rows.fakes]])
            whitened = np.linalg.solve(data_covariance + rows.seen.gram(weights**2), self._slopes)
            self._gain = whitened @ np.linalg.inv(self._slopes.T @ whitened + penalty(rows, before, data_covariance))

        # One more iteration, which is not made: its two Hessians, and the pull that is left.
        pull = Regression(rows.data, rows.measured, rows.seen, weights, rows.ridge).fit()
        self._pull_hessian = pull.hessian
        self._pulls = factors_of(matched, pull.coefficients)
        push = Regression(rows.truth, matched_weights, rows.truth, matched_weights, rows.ridge)
        _, self._push_hessian = push.derivatives(np.zeros(rows.truth.size))
        self._cross = matched.products(rows.truth, matched_weights)

    def changes(self, replicas: Sequence[Trial]) -> Coefficients:
        """Each replica's coefficients less the nominal ones."""
        return Coefficients.stacked([self._changes(batch)[0] for batch in self._batches(replicas)])

    def residuals(self, replicas: Sequence[Trial], stretch: Floats) -> Floats:
        """Each replica's dr after the last iteration, with the change of each simulated row times its `stretch`."""
        return np.vstack([self._changes(batch, stretch)[1] for batch in self._batches(replicas)])

    def leverages(self) -> Floats:
        """For each seen row, the share of a change in its weight that the unfolding takes back through its factor."""
        rows = self.rows
        matched = rows.seen.select(rows.matched)
        of_smooth, of_truth, _ = self._fitted(np.eye(rows.seen.size))
        per_weight = np.zeros(len(rows.seen))
        per_weight[rows.matched] = matched.bilinear(of_smooth, rows.smooth) + matched.bilinear(of_truth, rows.truth)
        return self.weights * per_weight

    def _batches(self, replicas: Sequence[Trial]) -> list[Sequence[Trial]]:
        at_once = max(MOST_WEIGHTS // max(len(self.rows.data), len(self.rows.seen)), 1)
        return [replicas[start : start + at_once] for start in range(0, len(replicas), at_once)]

    def _changes(self, replicas: Sequence[Trial], stretch: Floats | float = 1.0) -> tuple[Coefficients, Floats]:
        """Of the coefficients, and of the last residual."""
        rows = self.rows
        resampled = [self._half.weighted(replica) for replica in replicas]
        d_measured = np.array([each.measured for each in resampled]) - rows.measured
        d_prior = np.array([each.prior for each in resampled]) - rows.prior
        d_prior *= stretch
        d_offset = np.log([[each.scale / rows.scale] for each in resampled])

        d_weights = d_prior * self._factors
        d_residual = rows.data.sums(d_measured) - rows.seen.sums(d_weights)
        d_fakes: Floats = np.zeros_like(d_residual)
        if self._has_fakes:
            d_gradient = rows.data.sums(d_measured * self._misjudged_data)
            d_gradient -= rows.seen.sums(d_prior * self._misjudged_seen)
            d_fakes = self._fakes_hessian.solve(d_gradient)
            d_residual -= d_fakes @ self._fakes_products

        # Where no push can remove a pull, resampling the pulled rows changes step 2 in every iteration.
        d_pulled = rows.truth.sums(d_weights[:, rows.matched] * (self._pulls - 1))
        d_smooth, d_truth, d_left = self._fitted(d_residual, d_pulled)
        return Coefficients(d_offset, d_smooth, d_truth, d_fakes), d_left

    def _fitted(self, d_residual: Floats, d_pulled: Floats | float = 0.0) -> tuple[Floats, Floats, Floats]:
        """How the warm start and the iteration answer each row of `d_residual`, and what they leave of it."""
        d_smooth = d_residual @ self._gain
        d_started = d_residual - d_smooth @ self._slopes.T
        d_truth = np.zeros((len(d_residual), self.rows.truth.size))
        for _ in range(self._iterations):
            d_pull = self._pull_hessian.solve((d_started - d_truth @ self._cross.T) / 2)
            d_truth += self._push_hessian.solve((d_pull @ self._cross + d_pulled) / 2)
        return d_smooth, d_truth, d_started - d_truth @ self._cross.T


def relative_factors(changes: Floats) -> Floats:
    """A replica's factors over the nominal ones, from the change d of their logarithms.

    First order means 1 + d. A jet that is alone in some direction can have a large d, for which exp(d) would explode
    and 1 + d turn negative. exp(asinh(d)) does neither.
    """
    return np.exp(np.arcsinh(changes))
