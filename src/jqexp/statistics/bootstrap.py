"""The Poisson bootstrap over events.

An event's draw is a hash of its id, so any two quantities get the same draw for the events they share.
Their difference or ratio then has the right error without further bookkeeping.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.stats import poisson

from jqexp.core.arrays import Array, Floats, Ids
from jqexp.core.streams import key, mix
from jqexp.results.base import Estimate

# Poisson(1) at 2^16 evenly spaced quantiles: mean and variance are 1 to 1e-4.
_QUANTILES = poisson.ppf((np.arange(1 << 16) + 0.5) / (1 << 16), 1)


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


def spread(samples: Array) -> Floats:
    """The standard error of `samples[0]`, from the replicas that follow it."""
    return np.sqrt(np.diag(covariance(samples.reshape(len(samples), -1)))).reshape(samples.shape[1:])


def covariance(samples: Array) -> Floats:
    """The covariance of `samples[0]`. A replica that left a class empty, and so is NaN, does not count."""
    return np.atleast_2d(np.cov(samples[1:][np.isfinite(samples[1:]).all(axis=1)], rowvar=False))


def estimate(samples: Array) -> Estimate:
    return Estimate(value=samples[0], stat=float(spread(samples)))


def effective_size(weights: Floats) -> float:
    """The number of unweighted entries that would be as precise."""
    return float(weights.sum() ** 2 / (weights**2).sum())
