"""When to stop an iterative unfolding, judged from the refolded result alone."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from jqexp.core.arrays import Floats

_LADDER = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64)
_MARGIN = 4


@dataclass(frozen=True)
class Iteration:
    """The factors on the prior, and how to get the data's chi-square against the refolded simulation."""

    factors: Floats
    chi2: Callable[[], float]


@dataclass(frozen=True)
class Convergence:
    """The chosen number of iterations, and the refolding chi-square after several numbers."""

    iterations: int
    chi2: dict[int, float]
    ndf: int


def converge(runs: Sequence[Iterator[Iteration]], ndf: int, iterations: int | None) -> Convergence:
    """Follow unfoldings of independent parts of the data, which compare `ndf` numbers between them.

    By default, find where doubling the iterations changes the chi-square by less than a third of `ndf`, as
    fitting noise does, and take four times as many: what the detector smears most converges last, and is
    hidden in the total chi-square long before it has.
    """
    chi2: dict[int, float] = {}
    count = 0
    while iterations is None or count < iterations:
        count += 1
        states = [next(run) for run in runs]
        if count in _LADDER or count == iterations:
            chi2[count] = sum(state.chi2() for state in states)
        flat = count % 2 == 0 and count in chi2 and abs(chi2[count // 2] - chi2[count]) < ndf / 3
        if iterations is None and (flat or count == _LADDER[-1]):
            iterations = _MARGIN * count // 2
    return Convergence(iterations, chi2, ndf)


def varied_iterations(iterations: int) -> list[int]:
    """Half and twice as many, and at least two either way: convergence goes with the logarithm."""
    return [max(min(iterations // 2, iterations - 2), 1), max(2 * iterations, iterations + 2)]


def after(run: Iterator[Iteration], *counts: int) -> list[Floats]:
    """The factors after each of these numbers of iterations."""
    kept = {
        count: state.factors for count, state in zip(range(1, max(counts) + 1), run, strict=False) if count in counts
    }
    return [kept[count] for count in counts]
