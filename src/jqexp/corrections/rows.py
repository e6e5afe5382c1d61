"""An unfolding as arrays: features and weights of rows, and their weighted moments."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from jqexp.core.arrays import Floats, Ids, Mask
from jqexp.statistics.bootstrap import SplitBootstrap

RIDGE = 3.0
"""In effective events. It only keeps directions without data from moving."""


@dataclass(frozen=True)
class Fit:
    """A log-ratio's coefficients, and the Cholesky factor of their Hessian."""

    coefficients: Floats
    hessian: tuple[Floats, bool]


@dataclass(frozen=True)
class Features:
    """Bounded features with a constant first column: of the data, and of each simulated row at both levels.

    `smooth` holds the few truth-level features of the warm start, if there is to be one. `nominal_ratio`, of the
    data to the simulation, only speeds up the same fit with other weights.
    """

    data: Floats
    reco: Floats
    truth: Floats
    smooth: Floats | None = None
    nominal_ratio: Fit | None = None


@dataclass(frozen=True)
class Weights:
    """The data's weights, the simulated rows' prior, and the levels at which each row exists."""

    data: Floats
    prior: Floats
    pass_reco: Mask
    pass_truth: Mask

    def select(self, data: Mask, rows: Mask) -> "Weights":
        return Weights(self.data[data], self.prior[rows], self.pass_reco[rows], self.pass_truth[rows])

    def replicas(self, bootstrap: SplitBootstrap, data_groups: Ids, groups: Ids) -> Iterator["Weights"]:
        draws = bootstrap.of("data", self.data, data_groups), bootstrap.of("simulation", self.prior, groups)
        return (replace(self, data=data, prior=prior) for data, prior in zip(*draws, strict=True))

    def normalised(self) -> tuple[Floats, Floats]:
        """The weights of the data and of the seen rows, each summing to the number of those rows."""
        prior = self.prior[self.pass_reco]
        return self.data * (len(prior) / self.data.sum()), prior * (len(prior) / prior.sum())


def times(rows: Floats, coefficients: Floats) -> Floats:
    return (rows @ coefficients.astype(rows.dtype)).astype(np.float64)


def sums(rows: Floats, weights: Floats) -> Floats:
    return (weights.astype(rows.dtype) @ rows).astype(np.float64)


def products(first: Floats, second: Floats, weights: Floats) -> Floats:
    """The weighted sum of the outer products of each row's two vectors."""
    return (first.T @ (second * weights.astype(second.dtype)[:, None])).astype(np.float64)


def gram(rows: Floats, weights: Floats) -> Floats:
    """With absolute weights, so that negative ones slow a step and leave its fixed point as it is."""
    scaled = rows * np.sqrt(np.abs(weights)).astype(rows.dtype)[:, None]
    return (scaled.T @ scaled).astype(np.float64)


def regularised(matrix: Floats, ridge: float = RIDGE) -> Floats:
    """A Gram matrix made positive definite, also against its rounding in single precision."""
    return matrix + np.diag(ridge + 1e-6 * np.diag(matrix))
