"""Toys of minimum-bias events: their tracks, and for quick studies the jets that are found in them."""

from dataclasses import replace

import numpy as np

from jqexp.core.jets import Jets
from jqexp.core.particles import Particles
from jqexp.reconstruction.ownership import IS_OWN, PT_BEFORE_EMBEDDING, with_origin
from jqexp.reconstruction.views import View
from support import toys
from support.context import MemoryContext, from_sample


def soft_tracks(count, seed, flow=0.0, tracks=300):
    """Their v2 is `flow` times min(pT, 3 GeV), about a random plane. Returns them and the planes."""
    random = np.random.default_rng(seed)
    counts = random.poisson(tracks, count)
    total = counts.sum()
    planes = random.uniform(0, np.pi, count)
    pt = random.gamma(1.6, 0.7, total)
    phi = random.uniform(-np.pi, np.pi, total)
    phi -= flow * np.minimum(pt, 3) * np.sin(2 * (phi - np.repeat(planes, counts)))
    return Particles.of(counts, pt=pt, eta=random.uniform(-0.9, 0.9, total), phi=phi), planes


def soft_jets(count, seed):
    """One in each event, of 10 to 25 GeV. Their tracks have the `pid` 1."""
    sprays = toys.sprays(count, seed, width=0.05, multiplicity=6, max_eta=0.6, pt=(10, 25))
    return replace(sprays, pid=np.ones(len(sprays.pt), np.int32))


WIDTH = 6.0
STORED_FROM = 18.0
_SOFT = 8


def _jets(random, hard, rho):
    """A narrow core of this pT on a wide fluctuation, whose width follows rho."""
    fluctuation = random.gamma(4, WIDTH / 2 * np.sqrt(rho / 60)) - 2 * WIDTH * np.sqrt(rho / 60)
    is_stored = hard + fluctuation >= STORED_FROM
    hard, rho, pt = hard[is_stored], rho[is_stored], (hard + fluctuation)[is_stored]
    count = len(pt)
    core = np.minimum(hard, 0.8 * pt)
    momenta = np.hstack(
        [
            core[:, None] * random.dirichlet([2, 2], count) + 1e-3,
            (pt - core)[:, None] * random.dirichlet(np.full(_SOFT, 12), count),
        ]
    )
    distance = np.hstack([random.uniform(0, 0.1, (count, 2)), random.uniform(0.1, 0.35, (count, _SOFT))])
    place = distance * np.exp(2j * np.pi * random.random(distance.shape))
    eta = place.real + random.uniform(-0.5, 0.5, (count, 1))
    particles = Particles.of(np.full(count, 2 + _SOFT), pt=momenta.ravel(), eta=eta.ravel(), phi=place.imag.ravel())
    return with_origin(replace(Jets.of(particles), pt=pt, anchor_pt=pt, rho=rho)), hard


def _scatterings(random, count, power, softest=10.0):
    return softest * random.random(count) ** (-1 / (power - 1))


def _scaled(jets, scale):
    particles = replace(jets.particles, pt=scale * jets.particles.pt)
    scalars = {name: each * scale if "pt" in name else each for name, each in jets.scalars.items()}
    return replace(jets, particles=particles, pt=scale * jets.pt, anchor_pt=scale * jets.pt, scalars=scalars)


def context(seed, events=40_000, power=4.0, overshoot=1.4, busier=0.0, softest=10.0, scale=1.0, **more):
    """`aa` has hard jets that fall with this `power` and combinatorial ones. `pp` is embedded, and falls as pT^-4.

    Its mixed events have `overshoot` times too many jets. Its hard jets have a rho that is `busier` GeV higher.
    All momenta are then multiplied by `scale`.
    """
    random = np.random.default_rng(seed)

    def rho(count, mean=60.0):
        return random.normal(mean, 8, count).clip(20)

    hard = events // 4
    measured, _ = _jets(
        random,
        np.append(_scatterings(random, hard, power), np.zeros(4 * events)),
        np.append(rho(hard, 60 + busier), rho(4 * events)),
    )
    mixed, _ = _jets(random, np.zeros(4 * events), rho(4 * events))
    embedded, before = _jets(random, _scatterings(random, 2 * hard, 4.0, softest), rho(2 * hard))
    # The pool's own jets, which no study may count.
    is_own = random.random(len(embedded)) < 0.8
    wide = replace(embedded.particles, phi=embedded.particles.phi * np.where(is_own, 1, 3)[embedded.particles.row])
    scalars = embedded.scalars | {PT_BEFORE_EMBEDDING: before, IS_OWN: is_own}
    stored = {
        ("aa", "reco"): from_sample(measured, "aa"),
        ("aa", "reco (mixed)"): replace(from_sample(mixed, "mixed"), weight=np.full(len(mixed), overshoot)),
        ("pp", "reco"): replace(from_sample(embedded, "pp"), particles=wide, scalars=scalars),
    }
    stored = {name: _scaled(jets, scale) for name, jets in stored.items()}
    found = MemoryContext(stored, embedded=("pp",), views={"reco": View(source="detector")}, **more)
    found.definition = found.definition.model_copy(update={"min_pt": scale * STORED_FROM})
    return found
