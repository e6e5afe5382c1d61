"""The Poisson bootstrap over events.

An event's draw is a hash of its id, so any two quantities get the same draw for the events they share.
Their difference or ratio then has the right error without further bookkeeping.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.stats import poisson

from jqexp.core.arrays import Array, Floats, Ids
from jqexp.core.streams import key, mix
from jqexp.results.base import Estimate

# Poisson(1) at 2^16 evenly spaced quantiles: mean and variance are 1 to 1e-4.
_QUANTILES = poisson.ppf((np.arange(1 << 16) + 0.5) / (1 << 16), 1)

Role = Literal["data", "simulation"]
_ROLES: dict[Role, int] = {"data": 1, "simulation": 0}


@dataclass(frozen=True)
class Bootstrap:
    seed: int = 1
    replicas: int = 500

    def weights(self, weights: Floats, groups: Ids) -> Iterator[Floats]:
        """The weights as given, then once for each replica."""
        yield weights
        for replica in range(self.replicas):
            hashed = mix(groups, key(self.seed, "bootstrap", replica))
            yield weights * _QUANTILES[(hashed >> np.uint64(48)).astype(np.int64)]


@dataclass(frozen=True)
class SplitBootstrap(Bootstrap):
    """Replicas that resample the data and the simulation in turn, which tells their errors apart."""

    def of(self, role: Role, weights: Floats, groups: Ids) -> Iterator[Floats]:
        for row, drawn in enumerate(self.weights(weights, groups)):
            yield drawn if row % 2 == _ROLES[role] else weights

    @staticmethod
    def joint(samples: Floats) -> Floats:
        """Replicas with the spread of both sources at once: each varies only one, so it counts double."""
        return samples[0] + np.sqrt(2) * (samples - samples[0])

    @staticmethod
    def errors(samples: Floats) -> dict[str, list[float]]:
        """The error from each source alone, given replicas that are not yet `joint`."""
        rows = np.arange(len(samples))
        return {role: spread(samples[(rows == 0) | (rows % 2 == odd)]).tolist() for role, odd in _ROLES.items()}


def spread(samples: Array) -> Floats:
    """The standard error of `samples[0]`, from the replicas that follow it."""
    return np.sqrt(np.diag(covariance(samples.reshape(len(samples), -1)))).reshape(samples.shape[1:])


def covariance(samples: Array) -> Floats:
    """The covariance of `samples[0]`. A replica that left a class empty, and so is NaN, does not count."""
    return np.atleast_2d(np.cov(samples[1:][np.isfinite(samples[1:]).all(axis=1)], rowvar=False))


def estimate(samples: Array) -> Estimate:
    return Estimate(value=samples[0], stat=float(spread(samples)))


def effective_size(weights: Floats) -> float:
    """The number of unweighted entries that would be as precise: (sum of w)^2 / (sum of w^2)."""
    return float(weights.sum() ** 2 / (weights**2).sum()) if weights.any() else 0.0


def is_carried_by_few(count: int, effective: float) -> bool:
    """Whether uneven weights leave so few effective entries that a bootstrap's error is itself 10% uncertain."""
    return effective < min(50, count / 4)
