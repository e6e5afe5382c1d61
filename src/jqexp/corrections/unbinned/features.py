"""Features: the functions of a jet in which OmniFold's weights are log-linear, and their weighted sums.

A jet has a few dozen columns but hundreds of features. So only the columns are kept. Features are made a block of jets
at a time, and go from the processor's cache straight into a matrix product.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from jqexp.core.arrays import Floats, Ints, Mask, kernel
from jqexp.core.spill import spill_bytes

RIDGE = 3.0
"""In effective jets. It only keeps directions without data from moving."""
# In standard deviations, so that an outlier cannot get an enormous weight.
_BOUND = 5.0
# Half a megabyte of features, which a core's second-level cache holds.
_BLOCK = 512
# Relative to its size, this is the least that a number in single precision varies.
_ROUNDING = 1e-6


@dataclass(frozen=True)
class Ramp:
    """The first column, held between `low` and `high`, less `middle`."""

    low: float
    high: float
    middle: float


@dataclass(frozen=True)
class Term:
    """A column less a `knot`. A *hinge* is zero below its knot. A term may be multiplied by ramp number `ramp`."""

    column: int
    knot: float = 0.0
    is_hinge: bool = False
    ramp: int | None = None


@dataclass(frozen=True)
class Expansion:
    """Turns a table into features: a constant 1, then each term, standardised and bounded.

    The arrays have an entry for each term. `ramps` has a row for each ramp, after one that stands for no ramp.
    """

    column: Ints
    knot: Floats
    floor: Floats
    ramp: Ints
    ramps: Floats
    centre: Floats
    inverse_spread: Floats
    bound: float = _BOUND

    @classmethod
    def fit(cls, terms: list[Term], ramps: list[Ramp], reference: Floats) -> "Expansion":
        """With the terms that vary within the `reference` table, at mean 0 and variance 1 there."""
        raw = cls(
            column=np.array([term.column for term in terms], np.int64),
            knot=np.array([term.knot for term in terms], np.float32),
            floor=np.array([0 if term.is_hinge else -np.inf for term in terms], np.float32),
            ramp=np.array([0 if term.ramp is None else term.ramp + 1 for term in terms], np.int64),
            ramps=np.array([(1, 1, 0), *((each.low, each.high, each.middle) for each in ramps)], np.float32),
            centre=np.zeros(len(terms), np.float32),
            inverse_spread=np.ones(len(terms), np.float32),
            bound=np.inf,
        )
        features = Features(raw, reference)
        totals = np.sum([block[1:].sum(axis=1, dtype=np.float64) for _, block in features.blocks()], axis=0)
        centre = totals / len(reference)
        squares = np.sum([np.square(block[1:] - centre[:, None]).sum(axis=1) for _, block in features.blocks()], axis=0)
        spread = np.sqrt(squares / len(reference))
        varies = spread > _ROUNDING * np.abs(centre)
        return replace(
            raw,
            column=raw.column[varies],
            knot=raw.knot[varies],
            floor=raw.floor[varies],
            ramp=raw.ramp[varies],
            centre=centre[varies].astype(np.float32),
            inverse_spread=(1 / spread[varies]).astype(np.float32),
            bound=_BOUND,
        )

    def __len__(self) -> int:
        return 1 + len(self.column)

    def __call__(self, table: Floats) -> Floats:
        """Features x rows."""
        columns = np.ascontiguousarray(table.T, np.float32)
        terms = self.column, self.knot, self.floor, self.ramp
        return _expand(columns, *terms, self.ramps, self.centre, self.inverse_spread, np.float32(self.bound))


@kernel
def _expand(
    columns: Floats,
    column: Ints,
    knot: Floats,
    floor: Floats,
    ramp: Ints,
    ramps: Floats,
    centre: Floats,
    inverse_spread: Floats,
    bound: np.float32,
) -> Floats:
    count = columns.shape[1]
    multipliers = np.empty((len(ramps), count), np.float32)
    for number in range(len(ramps)):
        multipliers[number] = np.minimum(np.maximum(columns[0], ramps[number, 0]), ramps[number, 1]) - ramps[number, 2]
    features = np.empty((1 + len(column), count), np.float32)
    features[0] = 1
    for term in range(len(column)):
        # Taken out of the loop over the rows, which the compiler can then run on vectors.
        values, multiplier, feature = columns[column[term]], multipliers[ramp[term]], features[1 + term]
        own_knot, own_floor, own_centre, scale = knot[term], floor[term], centre[term], inverse_spread[term]
        for row in range(count):
            value = max(values[row] - own_knot, own_floor) * multiplier[row]
            feature[row] = min(max((value - own_centre) * scale, -bound), bound)
    return features


@dataclass(frozen=True)
class Features:
    """The features x[i] of each row i of a table. Weights and coefficients may have a row for each trial.

    Products are in single precision within a block, and add up in double precision.
    """

    expansion: Expansion
    table: Floats

    def __len__(self) -> int:
        return len(self.table)

    @property
    def size(self) -> int:
        return len(self.expansion)

    def select(self, rows: Mask | slice) -> "Features":
        table = self.table[rows]
        return Features(self.expansion, table if isinstance(rows, slice) else by_columns(table))

    def blocks(self) -> Iterator[tuple[slice, Floats]]:
        for start in range(0, len(self), _BLOCK):
            rows = slice(start, start + _BLOCK)
            yield rows, self.expansion(self.table[rows])

    def times(self, coefficients: Floats) -> Floats:
        """c . x[i]."""
        single = coefficients.astype(np.float32)
        values = np.empty((*coefficients.shape[:-1], len(self)), np.float32)
        for rows, block in self.blocks():
            np.matmul(single, block, out=values[..., rows])
        return values

    def sums(self, weights: Floats) -> Floats:
        """sum_i w[i] x[i]."""
        total = np.zeros((*weights.shape[:-1], self.size))
        for rows, block in self.blocks():
            total += weights[..., rows].astype(np.float32, copy=False) @ block.T
        return total

    def gram(self, weights: Floats) -> Floats:
        """sum_i abs(w[i]) x[i] x[i]^T, for one trial.

        So a negative weight slows a step, and leaves its fixed point as it is.
        """
        roots = np.sqrt(np.abs(weights)).astype(np.float32)
        total = np.zeros((self.size, self.size))
        for rows, block in self.blocks():
            block *= roots[rows]
            total += block @ block.T
        return total

    def products(self, other: "Features", weights: Floats) -> Floats:
        """sum_i w[i] x[i] y[i]^T, for one trial, with y the `other` features of the same rows."""
        total = np.zeros((self.size, other.size))
        for (rows, block), (_, other_block) in zip(self.blocks(), other.blocks(), strict=True):
            other_block *= weights[rows].astype(np.float32)
            total += block @ other_block.T
        return total

    def bilinear(self, matrix: Floats, other: "Features") -> Floats:
        """x[i]^T M y[i], with y the `other` features of the same rows."""
        single = matrix.astype(np.float32)
        values = np.empty(len(self))
        for (rows, block), (_, other_block) in zip(self.blocks(), other.blocks(), strict=True):
            values[rows] = np.sum(block * (single @ other_block), axis=0)
        return values


def by_columns(table: Floats) -> Floats:
    """Laid out as an `Expansion` reads it. A table so large that it stays on disk is turned a block at a time."""
    return table if table.nbytes > spill_bytes() else np.asfortranarray(table)


def regularised(matrix: Floats, ridge: float = RIDGE) -> Floats:
    """A Gram matrix made positive definite, also against its rounding in single precision."""
    return matrix + np.diag(ridge + _ROUNDING * np.diag(matrix))
