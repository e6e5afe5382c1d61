"""Toy jets whose likelihood ratio is known, with a part that is IRC safe and one that is not.

A jet has four prongs, at Gaussian places around a random centre. Their summed squared distance from their mean is
width^2 times a chi-square of six degrees of freedom, and is all that the width changes. Each prong is then split
exactly collinearly, a Poisson number of times. No IRC-safe observable can see that.
"""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from jqexp.core.arrays import wrap
from jqexp.core.jets import Jets
from jqexp.core.particles import Particles
from support.context import MemoryContext, from_sample

PRONGS = 4


@dataclass(frozen=True)
class Model:
    width: float = 0.08
    splits: float = 8.0

    def jets(self, count, random):
        pieces = 1 + random.poisson(self.splits / PRONGS, (count, PRONGS))
        prong = np.repeat(np.arange(pieces.size), pieces.ravel())
        prong_pt = random.dirichlet(np.full(PRONGS, 10), count) * random.uniform(100, 125, (count, 1))
        eta = random.normal(random.uniform(-1, 1, (count, 1)), self.width, (count, PRONGS))
        phi = random.normal(random.uniform(-np.pi, np.pi, (count, 1)), self.width, (count, PRONGS))
        share = random.exponential(size=len(prong))
        pt = prong_pt.ravel()[prong] * share / np.bincount(prong, share)[prong]
        return Jets.of(Particles.of(pieces.sum(axis=1), pt=pt, eta=eta.ravel()[prong], phi=wrap(phi.ravel()[prong])))

    def densities(self, spread, splits):
        """Of the prongs' summed squared distance, by the number of splits."""
        of_spread = stats.chi2.pdf(spread, 2 * (PRONGS - 1), scale=self.width**2)
        return np.outer(of_spread, stats.poisson.pmf(splits, self.splits))


def true_bits(first, second):
    """The Jensen-Shannon divergence, by integration."""
    spread, step = np.linspace(1e-6, 60 * max(first.width, second.width) ** 2, 20_000, retstep=True)
    p, q = (model.densities(spread, np.arange(80)) * step for model in (first, second))
    mean = (p + q) / 2
    return float(stats.entropy(p.ravel(), mean.ravel(), base=2) + stats.entropy(q.ravel(), mean.ravel(), base=2)) / 2


def context(first, second, count, seed=1, planted=0.0):
    """`aa` and `pp` in the view `v`. The `planted` share of `aa` is from the first model, if there is one."""
    random = np.random.default_rng(seed)
    of_first = random.binomial(count, planted) if planted else count
    parts = [first.jets(of_first, random)]
    if of_first < count:
        parts.append(second.jets(count - of_first, random))
    classes = {"aa": Jets.concatenate(parts), "pp": second.jets(count, random)}
    return MemoryContext({(name, "v"): from_sample(jets, name, seed) for name, jets in classes.items()}, seed=seed)
