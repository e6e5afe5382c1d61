"""The results of `analysis_configs/recoil_run.yaml` against the truth that a toy run keeps apart.

    python benchmarks/recoil.py [RUN_FOLDER RESULTS_FOLDER]

Without folders, it writes a run and analyses it first.
"""

from pathlib import Path

import numpy as np
import yaml
from minimum_bias import READER, compare, main, print_doubts

import jqexp

PATH = Path(__file__).parents[1] / "analysis_configs/recoil_run.yaml"
PHOTON = {f"gen_photon_{name}": f"gen_photon_{name}" for name in ("pt", "eta", "phi")}


def true_studies(run, results):
    """Each study of a run again, in the view that it corrects to, on the scatterings behind the data."""
    config = yaml.safe_load(jqexp.load_results(results).provenance["config"])
    samples = {name: {"files": f"truth/{name}_*.root", "reader": READER} for name in ("pbpb", "pp")}
    for name in ("photon_pbpb", "photon_pp"):
        samples[name] = {"files": f"truth/{name}.root", "reader": READER | {"scalars": PHOTON}}
    views = {name: view for name, view in config["views"].items() if view["from"] == "truth"}
    studies = {
        name: each | {"views": each["correct"]["to"], "correct": None} for name, each in config["studies"].items()
    }
    truth = {"data_dir": run, "samples": samples, "jets": config["jets"], "views": views, "studies": studies}
    return jqexp.Analysis(truth, cache=results / "cache").run().studies


def report(run, results):
    np.set_printoptions(precision=2, suppress=True, linewidth=200)
    truths = true_studies(run, results)
    for name, study in jqexp.load_results(results).studies.items():
        print(name)
        for sample, found in study.windows[0].named().items():
            true = truths[name].windows[0].named()[sample]
            compare(sample, found, true)
            if sample in study.uncorrected:
                print(f"    uncorrected over the truth {np.divide(study.uncorrected[sample].values, true.values)}")
        print_doubts(study)


if __name__ == "__main__":
    main(PATH, report)
