"""Whether the errors of corrected results cover the truth, in toys whose truths are drawn around the simulation.

    python benchmarks/coverage.py [--toys N] [--methods bayes omnifold]

Each class's jets are up to 30% wider or narrower than the simulation's, its spectrum differs by up to one power of
pT, and in a third of the toys its girth has a step. The detector loses a tenth of the particles, and adds soft ones.
A pull is a number's distance from the truth over its total error.
"""

import argparse
from dataclasses import replace

import common  # noqa: F401
import numpy as np
from joblib import Parallel, delayed

JETS = 4000
TRUE_JETS = 100_000
BINS = [0, 0.045, 0.065, 0.09, 0.12, 0.35]
WIDTH = 0.08
POWER = 3
METHODS = {
    "bayes": {"type": "bayes"},
    "omnifold": {"type": "omnifold", "classifier": "trees", "inputs": ["girth", "ptd", "multiplicity"], "ensemble": 1},
}


def true_jets(name, count, random, width=WIDTH, power=POWER, step=1.0):
    """From 60 to 200 GeV. Jets with a girth above 0.075 are `step` times as frequent as they would be."""
    from support import toys
    from support.context import from_sample

    from jqexp.core.jets import Jets
    from jqexp.observables.shapes import Girth

    particles = toys.sprays(count, random.integers(2**31), width, multiplicity=9, pt=(1, 1))
    pt = random.uniform(200.0 ** (1 - power), 60.0 ** (1 - power), count) ** (1 / (1 - power))
    jets = from_sample(Jets.of(replace(particles, pt=particles.pt * pt[particles.row])), name)
    chance = np.where(Girth()(jets) > 0.075, step, 1) / max(step, 1)
    return jets.select(random.random(count) < chance)


def measured(truth, random):
    from jqexp.core.jets import Jets
    from jqexp.core.particles import Particles

    counts = random.poisson(5, len(truth))
    row = np.repeat(np.arange(len(truth)), counts)
    offsets = 0.4 * np.sqrt(random.random(len(row))) * np.exp(2j * np.pi * random.random(len(row)))
    eta, phi = truth.eta[row] + offsets.real, truth.phi[row] + offsets.imag
    soft = Particles.of(counts, pt=random.exponential(1.2, len(row)), eta=eta, phi=phi)
    found = truth.particles.select(random.random(len(truth.particles.pt)) < 0.9)
    jets = replace(Jets.of(found.overlay(soft)), id=truth.id, event=truth.event, group=truth.group)
    return jets.select(jets.pt > 60)


def one_toy(method, seed):
    """The pulls of the spectra, of the ratio and of the AUC; the refoldings' p; and whether a test failed."""
    from support.context import MemoryContext

    from jqexp.studies.roc import Roc
    from jqexp.studies.spectrum import Spectrum

    random = np.random.default_rng(seed)
    stored = {("mc", "truth"): true_jets("mc", 2 * JETS, random)}
    for name in ("aa", "pp"):
        step = random.uniform(0.6, 1.6) if seed % 3 == 0 else 1.0
        model = WIDTH * random.uniform(0.7, 1.3), POWER + random.uniform(-1, 1), step
        stored[name, "truth"] = true_jets(name, JETS, random, *model)
        stored[name, "many"] = true_jets(f"true {name}", TRUE_JETS, random, *model)
    stored |= {(name, "reco"): measured(stored[name, "truth"], random) for name in ("aa", "pp", "mc")}
    context = MemoryContext(stored, seed=seed)

    def both(study, closure, **settings):
        shared = {"classes": ["aa", "pp"], "pt": (80, 120)} | settings
        correct = METHODS[method] | {"to": "truth", "response": "mc", "closure": closure}
        found = study(views="reco", correct=correct, replicas=50, **shared).run(context)
        return found, study(views="many", replicas=20, **shared).run(context)

    def pulls(found, true):
        return np.subtract(found.values, true.values) / np.hypot(found.stat, found.syst)

    found, true = both(Spectrum, closure=True, observable="girth", bins=BINS)
    auc, true_auc = (each.curves[0].auc for each in both(Roc, closure=False, classifiers="girth"))
    return {
        "spectra": np.concatenate([pulls(found.classes[name], true.classes[name]) for name in found.classes]),
        "ratio": pulls(found.ratio, true.ratio),
        "AUC": [(auc.value - true_auc.value) / np.hypot(auc.stat, auc.syst)],
        "refolding": [test.p_value for test in found.tests if "refolding" in test.name],
        "failed": [found.passed is False],
    }


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--toys", type=int, default=100)
    parser.add_argument("--methods", nargs="+", default=list(METHODS))
    given = parser.parse_args()
    for method in given.methods:
        toys = Parallel(n_jobs=2, backend="multiprocessing")(delayed(one_toy)(method, n) for n in range(given.toys))
        joined = {name: np.concatenate([toy[name] for toy in toys]) for name in toys[0]}
        print(f"{method}, {given.toys} toys: {joined['failed'].sum()} with a failed test")
        for name in ("spectra", "ratio", "AUC"):
            print(f"  {name}: pulls have mean {joined[name].mean():.2f}, width {joined[name].std():.2f}")
        p_values = joined["refolding"]
        print(f"  refolding: p < 0.05 in {np.mean(p_values < 0.05):.0%}, p > 0.95 in {np.mean(p_values > 0.95):.0%}")


if __name__ == "__main__":
    main()
