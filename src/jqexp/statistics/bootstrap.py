"""The Poisson bootstrap over events.

An event's draw is a hash of its id, so any two quantities get the same draw for the events they share.
Their difference or ratio then has the right error without further bookkeeping.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from jqexp.core.arrays import Array, Floats, Ids
from jqexp.core.streams import key, mix
from jqexp.results.base import Estimate

# The bootstrap holds a trained model fixed. But each fold's noise also trains the other folds' models, which doubles
# the variance where there is only noise to learn. This is the factor on the error.
SHARED_NOISE = math.sqrt(2)

_BITS = 16
_CUMULATIVE = np.cumsum([math.exp(-1) / math.factorial(count) for count in range(20)])
# Poisson(1) at 2^16 evenly spaced quantiles: mean and variance are 1 to 1e-4.
_QUANTILES = np.searchsorted(_CUMULATIVE, (np.arange(2**_BITS) + 0.5) / 2**_BITS).astype(np.uint8)


@dataclass(frozen=True)
class Bootstrap:
    seed: int = 1
    replicas: int = 500

    def draws(self, groups: Ids, replica: int) -> Array:
        """How many times each event is in this replica."""
        hashed = mix(groups, key(self.seed, "bootstrap", replica))
        return _QUANTILES[(hashed >> np.uint64(64 - _BITS)).view(np.int64)]

    def weights(self, weights: Floats, groups: Ids) -> Iterator[Floats]:
        """The weights as given, then once for each replica."""
        yield weights
        for replica in range(self.replicas):
            yield weights * self.draws(groups, replica)


def spread(samples: Array) -> Floats:
    """The standard error of `samples[0]`, from the replicas that follow it."""
    return np.sqrt(np.diag(covariance(samples[1:].reshape(len(samples) - 1, -1)))).reshape(samples.shape[1:])


def with_shared_noise(value: Floats, replicas: Floats) -> Floats:
    """The replicas of a value that depends on what a cross-fitted model has learned from noise."""
    return value + SHARED_NOISE * (replicas - value)


def covariance(replicas: Array) -> Floats:
    """Of the columns. A replica that left a class empty, and so is NaN, does not count. Without replicas it is 0."""
    finite = replicas[np.isfinite(replicas).all(axis=1)]
    if len(finite) < 2:
        return np.zeros((replicas.shape[1], replicas.shape[1]))
    return np.atleast_2d(np.cov(finite, rowvar=False))


def estimate(samples: Array) -> Estimate:
    return Estimate(value=samples[0], stat=float(spread(samples)))


def effective_size(weights: Floats) -> float:
    """The number of unweighted entries that would be as precise: (sum of w)^2 / (sum of w^2)."""
    return effective_from_sums(float(weights.sum()), float((weights**2).sum()))


def effective_from_sums(total: float, squares: float) -> float:
    """The same, from the sum of the weights and the sum of their squares."""
    return total**2 / squares if squares else 0.0


def is_carried_by_few(count: int, effective: float) -> bool:
    """Whether uneven weights leave so few effective entries that a bootstrap's error is itself 10% uncertain."""
    return effective < min(50, count / 4)
