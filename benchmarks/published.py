"""The configs in `analysis_configs/published` against their papers' tables.

    python benchmarks/published.py FOLDER

The folder holds the five records. If it has no PYTHIA 8 events, they are generated there.
"""

import sys
from pathlib import Path

import common  # noqa: F401
import numpy as np

import jqexp
from jqexp.core.jets import Jets
from jqexp.core.particles import Particles
from jqexp.observables.jet_parts import Subjets
from jqexp.reconstruction.clustering import cluster
from jqexp.workflow.pp_sample import write_pp_sample

CONFIGS = Path(__file__).parents[1] / "analysis_configs/published"
# ALICE's, roughly.
EFFICIENCY = 0.82
LEAST_TRACK_PT = 0.15


def without_lost_subjets(analysis, study, radius):
    """The diagonal chi-square if only the subjets count of which a tracker finds a particle."""
    (table,) = study.overlays
    stored = analysis.jets("pp", "charged", study.pt)
    jets = Jets.of(Particles.from_awkward(stored.constituents))
    constituents, _ = cluster(jets.particles, radius, 0.0)
    is_seen = 1 - (1 - EFFICIENCY) ** constituents.sum(constituents.pt > LEAST_TRACK_PT)
    subjets = Subjets(radius=radius).parts(jets)
    weights = stored.weight.to_numpy()
    found, edges = np.histogram(np.minimum(subjets.x, 1), study.edges, weights=weights[subjets.jet] * is_seen)
    density = found / weights.sum() / np.diff(edges)
    return np.sum((density - table.values) ** 2 / np.hypot(table.errors, table.own_errors) ** 2)


def main(folder):
    if not list(folder.glob("pythia_*.root")):
        write_pp_sample(folder, 30_000, seed=1, workers=None)
    for config in sorted(set(CONFIGS.glob("*.yaml")) - {CONFIGS / "pythia.yaml"}):
        analysis = jqexp.Analysis(config, overrides={"data_dir": str(folder)}, cache=folder / "cache")
        for name, study in analysis.run().studies.items():
            (table,) = study.overlays
            line = f"{config.stem}, {name}: diagonal chi2 {table.diagonal_chi2:.1f} for {len(table.values)} bins"
            if name.startswith("inclusive"):
                radius = study.definition["observable"]["radius"]
                line += f"; without lost subjets {without_lost_subjets(analysis, study, radius):.1f}"
            print(line)


if __name__ == "__main__":
    if len(sys.argv) == 2:
        main(Path(sys.argv[1]).absolute())
    else:
        print("Skipped: name a folder that holds the five HEPData records")
