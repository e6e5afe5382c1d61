"""The results of `analysis_configs/minimum_bias_run.yaml` against the truth that a toy run keeps apart.

    python benchmarks/minimum_bias.py [RUN_FOLDER RESULTS_FOLDER]

Without folders, it writes a run and analyses it first.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import common  # noqa: F401
import numpy as np
import yaml

import jqexp

PATH = Path(__file__).parents[1] / "analysis_configs/minimum_bias_run.yaml"
CONFIG = yaml.safe_load(PATH.read_text())
READER = {"type": "jagged", "truth": {name: f"gen_{name}" for name in ("pt", "eta", "phi")}}


def true_studies(run, results):
    """Each study again, on the scatterings behind the data."""
    facts = json.loads((run / "run.json").read_text())
    exposures = {"pbpb": facts["t_aa"] * facts["pbpb_events"], "pp": facts["pp_luminosity"]}
    samples = {
        name: {"files": f"truth/{name}_*.root", "reader": READER, "exposure": {"luminosity": exposure}}
        for name, exposure in exposures.items()
    }
    views = {"truth": {"from": "truth"}, "small": {"from": "truth", "jets": {"radius": 0.2, "max_eta": 0.7}}}
    studies = {}
    for name, view in (("raa", "truth"), ("girth", "small"), ("wide_girth", "truth"), ("information", "small")):
        studies[name] = CONFIG["studies"]["girth"] if name == "wide_girth" else {}
        studies[name] = studies[name] | CONFIG["studies"][name] | {"views": view, "classes": list(samples)}
        studies[name] = {key: value for key, value in studies[name].items() if key != "like" and "correct" not in key}
    jets = CONFIG["jets"] | {"min_pt": 40}
    config = {"data_dir": run, "samples": samples, "jets": jets, "views": views, "studies": studies}
    return jqexp.Analysis(config, cache=results / "cache").run().studies


def compare(title, found, true):
    values, expected = np.array(found.values), np.array(true.values)
    error = np.hypot(found.stat, found.syst)
    print(f"  {title}: over the truth {values / expected}, error {error / values}, pull {(values - expected) / error}")


def report(run, results):
    np.set_printoptions(precision=2, suppress=True, linewidth=200)
    truths = true_studies(run, results)
    for name, study in jqexp.load_results(results).studies.items():
        true = truths[name.removesuffix("_omnifold")]
        print(name)
        if study.type == "roc":
            auc = study.curves[0].auc
            print(f"  AUC {auc.value:.3f} +- {np.hypot(auc.stat, auc.syst):.3f}, true {true.curves[0].auc.value:.3f}")
        else:
            for sample, found in study.classes.items():
                compare(sample, found, true.classes[sample])
                if study.normalise == "bins":
                    deviations = np.subtract(found.values, true.classes[sample].values)
                    print(f"    {np.abs(deviations) @ np.diff(found.edges) / 2:.1%} in the wrong bin")
            compare("ratio", study.ratio, true.ratio)
        print_doubts(study)


def print_doubts(study):
    for test in study.tests:
        if not test.passed:
            print(f"  {'inconclusive' if test.passed is None else 'FAILED'}: {test.name}: {test.summary}")


def main(config, report):
    if sys.argv[1:]:
        return report(*(Path(each).absolute() for each in sys.argv[1:]))
    with tempfile.TemporaryDirectory() as folder:
        run, results = Path(folder, "run"), Path(folder, "results")
        subprocess.run([Path(sys.executable).with_name("jqexp"), "toy-run", run], check=True)
        jqexp.run(config, results, overrides={"data_dir": str(run)})
        return report(run, results)


if __name__ == "__main__":
    main(PATH, report)
