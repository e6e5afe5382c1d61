"""What a start from simulation gains on few jets. It needs the JEWEL reference samples beside the checkout.

    python benchmarks/few_jets.py

The data are JEWEL's 590 MeV medium against its vacuum. The simulation has the 300 MeV medium, against other vacuum
jets of JEWEL, or against PYTHIA 8. Each figure is the AUC less that of girth, on jets that no model learned from.
"""

from dataclasses import replace
from pathlib import Path

import awkward as ak
import common  # noqa: F401
import numpy as np
import uproot
from joblib import Parallel, delayed

from jqexp.core.compute import Here
from jqexp.core.jets import Jets
from jqexp.core.particles import Particles
from jqexp.core.streams import SLICES
from jqexp.learning.compute import inputs_for
from jqexp.learning.folds import Folds
from jqexp.learning.linear import EfpLinear
from jqexp.learning.particle_classifiers import PFN
from jqexp.observables.shapes import Girth
from jqexp.reconstruction.clustering import cluster
from jqexp.statistics.roc import Ranking
from jqexp.studies.references import FineTuned

SAMPLES = Path(__file__).parents[2] / "shared/data"
# Of each class. The other vacuum jets are the simulation's.
DATA_JETS = 7400
# The jets of a class, and how often so many are drawn.
SIZES = {800: 8, 5000: 4}


def jets_of(name):
    branches = uproot.concatenate(f"{SAMPLES}/{name}_*.root:events", ["pt", "eta", "phi"], how=dict)
    jets = Jets.of(cluster(Particles.from_awkward(ak.zip(branches)), 0.4, 100)[0])
    return jets.select((jets.pt < 125) & (np.abs(jets.eta) < 2))


def lesson(labels, rows, seed):
    """That of one of five folds, with the jets in `rows` alone."""
    slices = np.random.default_rng(seed).integers(SLICES, size=len(labels))
    whole = Folds(labels, np.ones(len(labels)), slices, 5, seed).lesson(0)
    training, validation = (np.intersect1d(each, rows) for each in (whole.training, whole.validation))
    return replace(whole, training=training, validation=validation)


def pretrained(first, second):
    labels = np.arange(len(first) + len(second)) < len(first)
    return PFN().fit(Jets.concatenate([first, second]), lesson(labels, np.arange(len(labels)), 0))


def gain(classifier, inputs, start, girth, size, seed):
    labels = np.arange(2 * DATA_JETS) < DATA_JETS
    drawn = np.random.default_rng(seed).permutation(DATA_JETS)[:size]
    taught = replace(lesson(labels, np.concatenate([drawn, DATA_JETS + drawn]), seed), start=start)
    fresh = np.setdiff1d(np.arange(len(labels)), np.concatenate([taught.training, taught.validation]))
    scores = classifier.score(classifier.fit(inputs, taught), inputs, fresh)
    learned, plain = (Ranking(each, labels[fresh]).auc(np.ones(len(fresh))) for each in (scores, -girth[fresh]))
    return learned - plain


def report():
    medium, vacuum, cooler, pythia = map(jets_of, ("jewel_pbpb", "jewel_vac", "jewel_cool", "pythia_pp"))
    data = Jets.concatenate([each.take(np.arange(DATA_JETS)) for each in (medium, vacuum)])
    other_vacuum = vacuum.take(np.arange(DATA_JETS, len(vacuum)))
    further = PFN(learning_rate=FineTuned(name="simulation").learning_rate)
    with Parallel(2) as parallel:
        related, unrelated = parallel(delayed(pretrained)(cooler, each) for each in (other_vacuum, pythia))
        learners = {
            "efp_linear": (EfpLinear(), inputs_for(Here(), EfpLinear(), data), None),
            "pfn": (PFN(), data, None),
            "fine_tuned, from JEWEL alone": (further, data, related),
            "fine_tuned, from JEWEL against PYTHIA": (further, data, unrelated),
        }
        for size, draws in SIZES.items():
            for name, learner in learners.items():
                gains = parallel(delayed(gain)(*learner, Girth()(data), size, seed) for seed in range(draws))
                print(f"{size} jets, {name}: {np.mean(gains):+.4f} +- {np.std(gains, ddof=1) / draws**0.5:.4f}")


if __name__ == "__main__":
    if SAMPLES.is_dir():
        report()
    else:
        print("The JEWEL reference samples are not beside this checkout.")
