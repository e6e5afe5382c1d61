"""Small toy events and jets, and files and configs that hold them."""

from dataclasses import replace

import awkward as ak
import numpy as np
import uproot

from jqexp.config.document import to_yaml
from jqexp.core.arrays import wrap
from jqexp.core.events import Events
from jqexp.core.jets import Jets
from jqexp.core.particles import PION_MASS, Particles
from jqexp.readers.root import SEED_KEY
from jqexp.simulation.base import StepContext
from jqexp.simulation.thermal import Thermal

PARTICLE_FIELDS = ("pt", "eta", "phi", "mass", "pid", "charge")


def sprays(count, seed=0, width=0.08, multiplicity=15, max_eta=0.4, pt=(90, 140)):
    """One collimated spray of massless particles in each row."""
    random = np.random.default_rng(seed)
    counts = random.poisson(multiplicity, count) + 1
    row = np.repeat(np.arange(count), counts)
    share = random.exponential(size=len(row)) ** 2 + 0.01
    offset = np.clip(random.normal(size=(2, len(row))) * width * random.lognormal(0, 0.3, count)[row], -0.25, 0.25)
    charge = random.integers(-1, 2, len(row))
    return Particles.of(
        counts,
        pt=share / np.bincount(row, share)[row] * random.uniform(*pt, count)[row],
        eta=random.uniform(-max_eta, max_eta, count)[row] + offset[0],
        phi=wrap(random.uniform(-np.pi, np.pi, count)[row] + offset[1]),
        charge=charge,
        pid=np.where(charge == 0, 22, 211 * charge),
    )


def jets(count, **options):
    return Jets.of(sprays(count, **options))


def turned_to(particles, phi):
    """Each row with its axis at this azimuth."""
    return replace(particles, phi=wrap(Jets.of(particles).dphi + phi[particles.row]))


def varied_jets():
    """Pions, from one to over a hundred in a jet; every other jet lies on the phi seam."""
    particles = Particles.concatenate([sprays(12, seed=n, multiplicity=n, width=0.12) for n in (0, 2, 8, 30, 120)])
    phi = np.where(particles.row % 2, wrap(Jets.of(particles).dphi + np.pi), particles.phi)
    return replace(particles, phi=phi, mass=np.full(len(phi), PION_MASS))


def each(particles):
    return (particles.take(np.array([row])) for row in range(len(particles)))


def rows(*particle_lists):
    """Particles from lists of (pt, eta, phi)."""
    flat = np.array([each for row in particle_lists for each in row], float).reshape(-1, 3)
    counts = np.array([len(row) for row in particle_lists])
    return Particles.of(counts, pt=flat[:, 0], eta=flat[:, 1], phi=flat[:, 2])


def events(particles, **scalars):
    ids = np.arange(len(particles), dtype=np.uint64)
    return Events(ids, ids, np.ones(len(ids)), scalars, particles, particles)


def embedded(particles, seed=1, **thermal):
    return Thermal(**thermal)(events(particles), StepContext(seed, "toy", "embed"))


def branches(particles, **scalars):
    table = particles.to_awkward()
    return {name: table[name] for name in PARTICLE_FIELDS} | {"weight": np.ones(len(particles))} | scalars


def write_tree(path, columns, rntuple=False, seed=None):
    """Without a `seed`, the events' random numbers follow the file's bytes, which differ each time."""
    columns = {name: ak.Array(values) for name, values in columns.items()}
    with uproot.recreate(path) as file:
        if rntuple:
            file.mkrntuple("events", columns)
        else:
            tree = file.mktree("events", {name: values.type.content for name, values in columns.items()})
            if len(next(iter(columns.values()))):
                tree.extend(columns)
        if seed:
            file[SEED_KEY] = seed
    return path


READER = {
    "type": "jagged",
    "truth": {"pt": "pt", "eta": "eta", "phi": "phi", "mass": "mass"},
    "weight": "weight",
}


def write_analysis(folder, count=300, **sections):
    """Narrow `aa` sprays and wide `pp` and `mc` ones, in a thin background, with a config to match."""
    for seed, (name, width) in enumerate({"aa": 0.05, "pp": 0.08, "mc": 0.08}.items()):
        write_tree(folder / f"{name}.root", branches(sprays(count, seed, width)), seed=name)
    steps = {
        "tracking": {"type": "tracker", "efficiency": 0.95},
        "embed": {"type": "thermal", "dn_deta": 300},
    }
    config = {
        "samples": {
            "aa": {"files": ["aa.root"], "reader": READER, "steps": steps},
            "pp": {"like": "aa", "files": ["pp.root"]},
            "mc": {"like": "aa", "files": ["mc.root"]},
        },
        "jets": {"radius": 0.4, "max_eta": 0.5, "min_pt": 40},
        "views": {"truth": {"from": "truth"}, "reco": {"from": "detector", "subtract": "constituent"}},
        "defaults": {"classes": ["aa", "pp"], "pt": [80, 140], "replicas": 100},
        "studies": {"shape": {"type": "roc", "views": ["reco"], "classifiers": ["girth"]}},
    }
    path = folder / "analysis.yaml"
    path.write_text(to_yaml(config | sections), encoding="utf-8")
    return path
