"""The iteration of Bayesian unfolding (arXiv:1010.0632) on counted cells, and its refolding chi-square."""

import numpy as np

from jqexp.core.arrays import Floats, ratio
from jqexp.corrections.binned.counting import Counts
from jqexp.corrections.binned.trend import Trend

# They give the width of the chi-square to 6%.
_TOYS = 150


class Iteration:
    """D'Agostini's iteration, on the factor f[t] that multiplies the simulation in truth cell t.

    With R[d, t] the matched simulation and m[d] the measured histogram:

        purity[d] = sum_t R[d, t] / (sum_t R[d, t] + fakes[d])
        signal[d] = purity[d] m[d]
        folded[d] = sum_t R[d, t] f[t]
        f[t]  <-  f[t] sum_d R[d, t] (signal[d] / folded[d]) / sum_d R[d, t]

    The factor multiplies a cell's misses too, which is the division by the efficiency.

    It starts from f = 1, or from a fitted `trend`.
    """

    def __init__(self, counts: Counts, trend: Trend | None = None) -> None:
        # Cells that negative weights have left below zero hold no probability.
        self.response = counts.matched.maximum(0)
        self._transposed = self.response.T.tocsr()
        self.purity = np.clip(ratio(self.response.sum(axis=1), counts.detector), 0, 1)
        self.signal = np.maximum(counts.measured * self.purity, 0)
        self.factors: Floats = np.ones(self.response.shape[1])
        if trend:
            self.factors = trend.factors(self.response, self.signal)
        self._start = self.factors
        self._measured = counts.measured
        self._done = 0

    def after(self, iterations: int) -> Floats:
        """Go on to this many iterations, and return the factors."""
        found = self.response.sum(axis=0)
        # A truth cell that is never seen can only follow the total.
        unseen = self._start * ratio(self.signal.sum(), found @ self._start)
        for _ in range(self._done, iterations):
            folded = self.response @ self.factors
            updated = self.factors * ratio(self._transposed @ ratio(self.signal, folded), found)
            self.factors = np.where(found > 0, updated, unseen)
        self._done = iterations
        return self.factors

    def expected(self) -> Floats:
        """The measured histogram that the factors predict, fakes included."""
        return ratio(self.response @ self.factors, self.purity)

    def chi2(self, variances: Counts, data_weight: Floats) -> float:
        """Of the measured histogram against the expected one, over the cells that hold a matched jet.

        The data's variance is the mean of the observed and the expected one, for jets of weight `data_weight`. With
        either alone, a cell that happens to hold no jet, or one where few are expected, would outweigh the rest.
        """
        expected = self.expected()
        of_data = (variances.measured + data_weight * expected) / 2
        of_fakes = variances.fakes * ratio(expected * self.purity, self.response.sum(axis=1)) ** 2
        variance = of_data + variances.matched @ self.factors**2 + of_fakes
        return float(ratio((self._measured - expected) ** 2, variance)[self.purity > 0].sum())


def typical_weight(counts: Counts, variances: Counts) -> Floats:
    """Of a measured jet in each cell: sum(w^2) / sum(w), of all cells together where a cell has no jets."""
    overall = ratio(variances.measured.sum(), np.abs(counts.measured).sum())
    return np.where(counts.measured > 0, ratio(variances.measured, counts.measured), overall)


def toy_chi2(
    counts: Counts, variances: Counts, trend: Trend | None, iterations: int, random: np.random.Generator
) -> Floats:
    """Of toy data that are drawn from the refolded result, each with its own draw of the simulation."""
    nominal = Iteration(counts, trend)
    nominal.after(iterations)
    expected = nominal.expected()
    weight = typical_weight(counts, variances)

    def redrawn(sums: Floats, squares: Floats) -> tuple[Floats, Floats]:
        """Sums and their variances, with the Poisson noise of their effective numbers of jets."""
        effective = ratio(sums**2, squares)
        change = ratio(random.poisson(effective), effective)
        return sums * change, squares * change

    chi2 = []
    for _ in range(_TOYS):
        measured, measured_squares = redrawn(expected, weight * expected)
        fakes, fake_squares = redrawn(counts.fakes, variances.fakes)
        matched, matched_squares = counts.matched.copy(), variances.matched.copy()
        matched.data, matched_squares.data = redrawn(matched.data, matched_squares.data)
        toy = Iteration(Counts(measured, matched, fakes, counts.misses), trend)
        toy.after(iterations)
        chi2.append(toy.chi2(Counts(measured_squares, matched_squares, fake_squares, variances.misses), weight))
    return np.array(chi2)
