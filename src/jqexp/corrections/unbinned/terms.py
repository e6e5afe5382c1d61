"""Which features a table gets: flexible ones for the iteration, and a few smooth ones for the warm start."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from jqexp.core.arrays import Floats, Ints
from jqexp.corrections.unbinned.features import Expansion, Ramp, Term
from jqexp.statistics.ranks import NormalRanks

# The standard observables and a few more. The further columns of a basis enter linearly.
_HINGED_COLUMNS = 28
# Fewer rows than this get few knots, and no slopes in pT: they could not determine more.
_MANY_ROWS = 4000
# Knots, as quantiles.
_FEW_KNOTS = np.array([1, 2]) / 3
_KNOTS = np.arange(1, 10, 2) / 10
FINE_KNOTS = np.arange(1, 10) / 10
"""More than an unfolding could determine."""
# The lower and the upper half of the pT spectrum without its far ends, as quantiles.
_PT_RAMPS = ((0.05, 0.5), (0.5, 0.95))
_MODES = 3
# Normal ranks are interpolated between values this far apart.
_RANK_STEP = 0.05


def representative(weights: Floats) -> Ints:
    """As many row numbers as there are rows: half of them drawn by weight, and half as the rows come.

    Knots and scales are taken from these. So they follow the jets that carry a weighted sample, which may be few of
    its rows, and still reach the rare ones that it was enriched in. With equal weights, each row comes once.
    """
    shares = (np.abs(weights) / np.abs(weights).mean() + 1) / 2
    return np.searchsorted(np.cumsum(shares), np.arange(len(weights)) + 0.5)


def flexible(reference: Floats, observed: int, has_pt: bool, knots: Floats = _KNOTS, jets: float = np.inf) -> Expansion:
    """Every column; hinges max(0, x - k) of the first `observed` ones, at quantiles k; and their slopes in pT.

    The fit will have this many effective `jets`, if they are fewer than the rows.
    """
    has_many = min(len(reference), jets) >= _MANY_ROWS
    hinged = range(int(has_pt), min(observed, _HINGED_COLUMNS))
    terms = [Term(column) for column in range(int(has_pt), reference.shape[1])]
    for column in hinged:
        terms += _hinges(reference, column, knots if has_many else _FEW_KNOTS)
    if not has_pt:
        return Expansion.fit(terms, [], reference)
    return _with_pt(terms, hinged if has_many else [], reference, FINE_KNOTS)


def smooth(reference: Floats, modes: range, has_pt: bool) -> Expansion:
    """The columns that hold the `Modes`, the pT spectrum, and the modes' slopes in pT.

    The spectrum has few knots. These terms are solved for outright, and more would swing against each other near the
    start of the detector-level range.
    """
    terms = [Term(column) for column in modes]
    return _with_pt(terms, modes, reference, _FEW_KNOTS) if has_pt else Expansion.fit(terms, [], reference)


def _hinges(reference: Floats, column: int, quantiles: Floats) -> list[Term]:
    return [Term(column, knot, is_hinge=True) for knot in np.quantile(reference[:, column], quantiles)]


def _with_pt(terms: list[Term], sloped: Iterable[int], reference: Floats, knots: Floats) -> Expansion:
    """With a pT spectrum that bends at the `knots`, and slopes of the `sloped` columns at low and at high pT."""
    if len(reference) < _MANY_ROWS:
        return Expansion.fit([*terms, Term(0), *_hinges(reference, 0, _FEW_KNOTS)], [], reference)
    log_pt = reference[:, 0]
    median = float(np.median(log_pt))
    ramps = [Ramp(low, high, median) for low, high in np.quantile(log_pt, _PT_RAMPS)]
    terms = [*terms, Term(0), *_hinges(reference, 0, knots)]
    for column in sloped:
        mean = float(reference[:, column].mean())
        terms += [Term(column, mean, ramp=number) for number in range(len(ramps))]
    return Expansion.fit(terms, ramps, reference)


@dataclass(frozen=True)
class Modes:
    """The main ways in which jets differ: the leading principal components of their columns' normal ranks."""

    first_column: int
    ranks: list[NormalRanks]
    directions: Floats

    @classmethod
    def fit(cls, reference: Floats, has_pt: bool) -> "Modes":
        first = int(has_pt)
        ranks = [NormalRanks.of(column).thinned(_RANK_STEP) for column in reference.T[first:]]
        normal = cls(first, ranks, np.eye(len(ranks)))(reference).astype(np.float64)
        normal -= normal.mean(axis=0)
        _, directions = np.linalg.eigh(normal.T @ normal)
        return cls(first, ranks, directions[:, -_MODES:])

    def __len__(self) -> int:
        return self.directions.shape[1]

    def __call__(self, table: Floats) -> Floats:
        normal = np.empty((len(table), len(self.ranks)))
        for number, ranks in enumerate(self.ranks):
            normal[:, number] = ranks(table[:, self.first_column + number])
        return (normal @ self.directions).astype(np.float32)
