"""When to stop an iterative unfolding, judged from the refolded result alone."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from jqexp.core.arrays import Floats

LADDER = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64)
"""The numbers of iterations at which the chi-square is looked at. Convergence goes with their logarithm."""
# Fitting noise lowers the chi-square by up to this share of its degrees of freedom when the iterations double.
_FLAT = 1 / 3
# Millions of jets show differences that no reweighting of the truth removes, and further iterations only pile weight
# on a few jets. From this count on, a doubling must gain this share of the chi-square.
_STALLED_FROM = 16
_STALLED = 0.1
# What the detector smears most converges last, and is hidden in the total chi-square long before it has.
_MARGIN = 4
# In standard deviations of the chi-square. One honest run in thirty lies above it.
_MISFIT = 2.0
# Enough jets always show a misfit, so it buys only this many doublings, up to this many iterations.
_MOST_DOUBLINGS = 2
_MOST_PROLONGED = 32


@dataclass(frozen=True)
class Convergence:
    """The chosen number of iterations, and the refolding chi-square after several numbers.

    `settings` are the method's other keys that it chose along with it.
    """

    iterations: int
    chi2: dict[int, float]
    ndf: int
    settings: dict[str, Any] = field(default_factory=dict)

    @property
    def last_chi2(self) -> float:
        return self.chi2[self.iterations]


@dataclass(frozen=True)
class Refolding:
    """The chi-square of the refolded result against the data, and its mean and variance when nothing is wrong.

    They are not those of its ndf: an unfolding fits part of the noise, and a few jets are not Gaussian. `noise` is
    1 / (effective measured jets) + 1 / (effective simulated jets), if it is known.
    """

    chi2: float
    mean: float
    variance: float
    noise: float | None = None


def converge(chi2_after: Callable[[int], float], ndf: int, iterations: int | None) -> Convergence:
    """`chi2_after(n)` goes on to n iterations, and compares `ndf` numbers of the data and the refolded simulation.

    It is left at the chosen number. Unless `iterations` gives that, it is four times the first n for which
    abs(chi2(n) - chi2(2 n)) < ndf / 3, or from n = 8 on < chi2(2 n) / 10.
    """
    chi2: dict[int, float] = {}
    for count in LADDER:
        if iterations is not None and count >= iterations:
            break
        chi2[count] = chi2_after(count)
        half = count // 2
        least_gain = _FLAT * ndf
        if count >= _STALLED_FROM:
            least_gain = max(least_gain, _STALLED * chi2[count])
        is_flat = count % 2 == 0 and abs(chi2[half] - chi2[count]) < least_gain
        if iterations is None and (is_flat or count == LADDER[-1]):
            iterations = _MARGIN * half
    assert iterations is not None
    chi2[iterations] = chi2_after(iterations)
    return Convergence(iterations, chi2, ndf)


def is_fitted(convergence: Convergence, by_noise: Callable[[int], Floats]) -> bool:
    """`by_noise(n)` gives the chi-squares after n iterations of toys that differ from the result by noise alone."""
    toys = by_noise(convergence.iterations)
    return bool(convergence.last_chi2 <= toys.mean() + _MISFIT * toys.std())


def prolonged(
    convergence: Convergence, chi2_after: Callable[[int], float], by_noise: Callable[[int], Floats]
) -> Convergence:
    """With the iterations doubled while the data are clearly not fitted.

    Where the prior is close in its trend, the chi-square falls slowly from the start, however much is left to fit.
    """
    for _ in range(_MOST_DOUBLINGS):
        more = 2 * convergence.iterations
        if more > _MOST_PROLONGED or is_fitted(convergence, by_noise):
            break
        convergence = Convergence(more, convergence.chi2 | {more: chi2_after(more)}, convergence.ndf)
    return convergence


def varied_iterations(iterations: int) -> list[int]:
    """Half and twice as many, and at least two either way."""
    fewer = max(min(iterations // 2, iterations - 2), 1)
    more = max(2 * iterations, iterations + 2)
    return [fewer, more]
