"""No signal where there is none: small toy runs without quenching, against pp embedded in them.

    python benchmarks/false_signal.py [RUNS [FIRST_SEED]]

The runs go through rates from 0.2 to 1, with and without flow, and with and without an energy loss that leaves the
jets' shapes alone. Each is measured in the lowest window that has at most 25% of combinatorial jets. If that
holds enough jets, it is also measured in the next.
If the JEWEL reference samples lie beside the checkout, one more run with their medium jets must show the signal.
"""

import contextlib
import io
import sys
import tempfile
from dataclasses import replace
from itertools import count, cycle, product
from pathlib import Path

import awkward as ak
import common  # noqa: F401
import numpy as np
import uproot

import jqexp
from jqexp.core.particles import Particles
from jqexp.results.folder import OutputFolder
from jqexp.simulation.pythia import generate
from jqexp.workflow.toy_run import Scatterings, Sizes, write_collisions, writer

JEWEL = Path(__file__).parents[2] / "shared/data"
SIZES = Sizes(pbpb_files=5, pool_files=1, pp_files=0, events_in_a_pthat_bin=4000)
# The rate, v2 at 3 GeV, and the logarithmic energy loss.
CONDITIONS = [(rate, flow, loss) for loss, flow, rate in product((0, 0.2), (0, 0.06, 0.15), (0.2, 0.4, 0.7, 1.0))]
# They give about 90 pulls, and so the mean of those to 0.1.
RUNS = 2 * len(CONDITIONS)
CLASSIFIERS = ["girth", "leading_particle", "pfn"]
MOST_COMBINATORIAL = 0.25
# A window ends at this many times its start.
WIDTH = 1.35
# The next window has about a third as many jets, which must fill the folds.
JETS_FOR_A_NEXT_WINDOW = 200
TRACKS = {name: f"trk_{name}" for name in ("pt", "eta", "phi")}


def config(folder, sources, seed):
    facts = write_collisions(writer(OutputFolder(folder), folder, seed), sources, SIZES, np.random.default_rng(seed))
    reader = {"type": "jagged", "detector": TRACKS, "scalars": {"centrality": "centrality"}}
    steps = {
        "embed": {"type": "embed", "into": "minbias"},
        "tracking": {"type": "equal_tracking", "aa": 0.80, "pp": 0.84},
    }
    samples = {
        "aa": {"files": "pbpb/*.root", "reader": reader},
        "minbias": {"files": "minbias/*.root", "reader": reader},
        "pp": {"pthat_bins": facts["pthat_bins"], "reader": {"type": "jagged", "detector": TRACKS}, "steps": steps},
    }
    return {
        "data_dir": folder,
        "samples": samples,
        "jets": {"radius": 0.4, "max_eta": 0.5, "min_pt": 15},
        "views": {"reco": {"from": "detector", "subtract": {"type": "constituent", "max_distance": 0.25}}},
        "defaults": {"classes": ["aa", "pp"], "views": ["reco"], "replicas": 200},
    }


def measured(settings, ranges, classifiers):
    studies = {str(low): {"type": "roc", "pt": [low, high], "classifiers": classifiers} for low, high in ranges}
    with contextlib.redirect_stderr(io.StringIO()):
        analysis = jqexp.Analysis(settings | {"studies": studies}, cache=settings["data_dir"] / "cache")
        return list(analysis.run().studies.values())


def windows(settings):
    """Any other refusal than that of too many combinatorial jets ends the benchmark."""
    for start in count(20, 2):
        try:
            (study,) = measured(settings, [(start, WIDTH * start)], "girth")
        except jqexp.InputError as refusal:
            if "are combinatorial" not in str(refusal):
                raise
            continue
        if study.combinatorial[0].share.value <= MOST_COMBINATORIAL:
            edges = start * WIDTH ** np.array([0, 1, 3])
            has_next = study.curves[0].jets["aa"] >= JETS_FOR_A_NEXT_WINDOW
            return [edges[:2], edges[1:]] if has_next else [edges[:2]]
    raise AssertionError


def pulls_of(study):
    """An observable's own direction counts, and not the one in which its AUC is above a half."""
    pulls = [
        (curve.sign or 1) * (curve.auc.value - 0.5) / np.hypot(curve.auc.stat, curve.auc.syst) for curve in study.curves
    ]
    aucs = ", ".join(f"{curve.auc.value:.3f} ({pull:+.1f})" for curve, pull in zip(study.curves, pulls, strict=True))
    low, high = study.pt
    jets = study.curves[0].jets["aa"]
    print(f"  {low:.0f} to {high:.0f} GeV, {jets:,} jets, {study.combinatorial[0].share.value:.0%}: {aucs}", flush=True)
    return pulls


def without_quenching(runs, first_seed):
    vacuum = generate(10_000, seed=first_seed)
    pulls = []
    for seed, (rate, flow, loss) in zip(range(first_seed, first_seed + runs), cycle(CONDITIONS), strict=False):
        print(f"seed {seed}: rate {rate}, flow {flow}, loss {loss}")
        sources = replace(Scatterings.of(vacuum, vacuum, vacuum, loss, "toy"), rate=rate, flow=flow)
        with tempfile.TemporaryDirectory() as folder:
            settings = config(Path(folder), sources, seed)
            pulls += map(pulls_of, measured(settings, windows(settings), CLASSIFIERS))
    for name, column in zip(CLASSIFIERS, np.transpose(pulls), strict=True):
        print(f"{name}: {len(column)} pulls have the mean {column.mean():+.2f} and the width {column.std(ddof=1):.2f}")


def jewel(kind):
    branches = uproot.concatenate(f"{JEWEL}/jewel_{kind}_*.root:events", ["pt", "eta", "phi", "charge"], how=dict)
    return Particles.from_awkward(ak.zip(branches))


def with_quenching(seed):
    if not JEWEL.is_dir():
        print("The JEWEL reference samples are not beside this checkout, so the run with quenching is left out.")
        return
    print("JEWEL's medium jets: rate 1, flow 0.06, loss 0.2")
    vacuum = jewel("vac")
    sources = replace(Scatterings.of(jewel("pbpb"), vacuum, vacuum, 0.2, "toy"), flow=0.06)
    with tempfile.TemporaryDirectory() as folder:
        pulls_of(*measured(config(Path(folder), sources, seed), [(35, 60)], CLASSIFIERS))


if __name__ == "__main__":
    runs = int(sys.argv[1]) if sys.argv[1:] else RUNS
    first_seed = int(sys.argv[2]) if sys.argv[2:] else 1
    print(f"AUCs and their pulls, of {', '.join(CLASSIFIERS)}")
    without_quenching(runs, first_seed)
    with_quenching(first_seed)
