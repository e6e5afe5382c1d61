"""The example package, installed as a collaboration would install its own."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import runs, toys

import jqexp

EXAMPLE = Path(__file__).parents[2] / "examples/plugin_package"


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plugins")
    install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-index", "--no-build-isolation"]
    subprocess.run([*install, "--target", folder / "site", shutil.copytree(EXAMPLE, folder / "package")], check=True)
    return folder / "site"


def command(site, folder, *arguments):
    paths = os.pathsep.join(filter(None, [str(site), os.environ.get("PYTHONPATH")]))
    program = Path(sys.executable).with_name("jqexp")
    return subprocess.check_output([program, *arguments], cwd=folder, env=os.environ | {"PYTHONPATH": paths}, text=True)


def test_an_installed_package_adds_plugins_and_an_edit_invalidates_their_cache(installed, tmp_path):
    site = shutil.copytree(installed, tmp_path / "site")
    particles = toys.sprays(100)
    columns = {"event": particles.row, "pt": particles.pt, "eta": particles.eta, "phi": particles.phi}
    pd.DataFrame(columns).to_csv(tmp_path / "a.csv")
    (tmp_path / "a.yaml").write_text(
        "samples: {a: {files: a.csv, reader: csv}}\nviews: {v: {from: truth, subtract: pt_cut}}\n"
        "studies: {s: {type: spectrum, classes: a, views: v, observable: core_fraction, bins: [0, 0.5, 1.1]}}\n"
    )

    def jets():
        command(site, tmp_path, "run", "a.yaml", "--workers", "1", "--chunk-size", "50")
        return jqexp.load_results(tmp_path / "results").studies["s"].classes["a"].jets

    assert "pt_cut: Drops every particle" in command(site, tmp_path, "plugins")
    before, source = jets(), site / "jqexp_example.py"
    source.write_text(source.read_text().replace("events.pt > self.min_pt", "events.pt > 10 * self.min_pt"))
    assert jets() < 90 < before


def test_a_study_and_a_correction_of_another_package_get_errors_tests_figures_and_tables(installed, tmp_path):
    girth = runs.GIRTH | {"classes": ["aa"], "views": ["truth"], "bins": [0, 0.05, 0.08, 0.4], "replicas": 30}
    studies = {
        "mean": {"type": "mean", "views": ["reco"], "observable": "multiplicity"},
        "true": girth,
        "own": girth | {"views": ["reco"], "correct": {"type": "tikhonov", "to": "truth", "response": "mc"}},
    }
    systematics = {"tracking": {"samples.aa.steps.tracking.efficiency": 0.72}}
    config = toys.write_analysis(tmp_path, 2500, studies=studies, systematics=systematics)
    settings = ["samples.aa.steps.embed=null", "views.reco.subtract=null", "samples.aa.steps.tracking.efficiency=0.8"]
    printed = command(installed, tmp_path, "run", config, "--workers=1", *(f"--set={each}" for each in settings))
    studies = jqexp.load_results(tmp_path / "results").studies

    mean = studies["mean"].means["aa"]
    assert mean["sources"]["tracking"] == pytest.approx(0.1 * mean["value"], rel=0.25)
    assert f"{mean['value']:.4f}±{mean['stat']:.4f}±{mean['syst']:.4f}" in printed
    assert (tmp_path / "results/figures/mean/means.png").exists()

    found, truth = studies["own"].classes["aa"], studies["true"].classes["aa"]
    assert np.all(np.abs(np.subtract(found.values, truth.values)) < 3 * np.hypot(found.stat, found.syst))
    assert found.sources.keys() >= {"unfolding", "tracking"}
    assert found.shifts.keys() >= {"unfolding: prior", "unfolding: pt_range", "unresolved", "tracking"}
    assert [test.passed for test in studies["own"].tests] == [True, True, True]
    assert (tmp_path / "results/figures/own/response_reco.png").exists()
