"""No signal on a generator without a medium: O-O events from PYTHIA's Angantyr, against pp events embedded in them.

    python benchmarks/angantyr.py [FOLDER]

Generating takes half an hour. A folder keeps the events, and is used again.
"""

import json
import sys
import tempfile
from itertools import pairwise
from pathlib import Path

import common  # noqa: F401
import numpy as np

import jqexp
from jqexp.simulation.pythia import LONG_LIVED_ARE_STABLE, next_events, pythia_seed, started, whole_events
from jqexp.workflow.generated import write_events

OXYGEN = ("Beams:idA = 1000080160", "Beams:idB = 1000080160", "HeavyIon:SigFitPrint = off")
FILES = {"oo": 16, "minbias": 4}
EVENTS_IN_A_FILE = 5000
PTHAT_EDGES = (4, 8, 14, 24, 45, 200)
EVENTS_IN_A_BIN = 20_000
# Under 15 GeV, only jets with a track of 5 GeV can be compared: the others can be overlaps of minijets.
WINDOWS = ((10, 15, "led"), (15, 25, "reco"), (25, 60, "reco"))


def tracks(particles):
    return particles.select((particles.charge != 0) & (particles.pt > 0.15) & (np.abs(particles.eta) < 0.9))


def generate(folder):
    pythia = started(pythia_seed("O-O"), *OXYGEN, *LONG_LIVED_ARE_STABLE)
    for name in (f"{sample}_{number:02}.root" for sample, count in FILES.items() for number in range(count)):
        particles, weights = next_events(pythia, EVENTS_IN_A_FILE)
        write_events(folder / name, tracks(particles), weights, name)
    bins = []
    for low, high in pairwise(PTHAT_EDGES):
        name = f"pp_{low}.root"
        particles, cross_section = whole_events(EVENTS_IN_A_BIN, pythia_seed(name), (low, high))
        write_events(folder / name, tracks(particles), 1.0, name)
        bins.append({"files": name, "cross_section": cross_section})
    (folder / "bins.json").write_text(json.dumps(bins))


def config(folder):
    reader = {"type": "jagged", "detector": {name: name for name in ("pt", "eta", "phi")}, "weight": "weight"}
    embedding = {"embed": {"type": "embed", "into": "minbias"}}
    samples = {name: {"files": f"{name}_*.root", "reader": reader} for name in FILES}
    samples["pp"] = {"pthat_bins": json.loads((folder / "bins.json").read_text()), "reader": reader, "steps": embedding}
    study = {"type": "roc", "classifiers": ["girth", "leading_particle", "multiplicity", "pfn"], "expect": 0.5}
    return {
        "data_dir": folder,
        "samples": samples,
        "jets": {"radius": 0.4, "max_eta": 0.5, "min_pt": 7},
        "views": {
            "reco": {"from": "detector", "subtract": {"type": "constituent", "max_distance": 0.25}},
            "led": {"like": "reco", "leading_track": 5},
        },
        "defaults": {"classes": ["oo", "pp"], "replicas": 200},
        "studies": {
            f"{low} to {high} GeV, {view}": study | {"pt": [low, high], "views": view} for low, high, view in WINDOWS
        },
    }


def report(folder):
    if not (folder / "bins.json").exists():
        folder.mkdir(parents=True, exist_ok=True)
        generate(folder)
    for name, study in jqexp.Analysis(config(folder), cache=folder / "cache").run().studies.items():
        share = study.combinatorial[0].share.value
        print(f"{name}: {study.curves[0].jets['oo']:,} jets, {share:.1%} combinatorial")
        for curve, test in zip(study.curves, study.tests, strict=True):
            auc = 0.5 + (curve.sign or 1) * (curve.auc.value - 0.5)
            error = np.hypot(curve.auc.stat, curve.auc.syst)
            print(f"  {curve.label:<18} AUC {auc:.3f} +- {error:.3f}, p = {test.p_value:.2g}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        report(Path(sys.argv[1] if sys.argv[1:] else temporary).absolute())
