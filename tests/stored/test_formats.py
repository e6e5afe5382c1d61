"""Files that a release wrote. They are never written again: every later release must still open them."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import uproot
import yaml
from support import toys
from support.numbers import assert_same_numbers
from typer.testing import CliRunner

import jqexp
from jqexp.cli import app
from jqexp.core.compute import Here
from jqexp.core.jets import Jets
from jqexp.core.particles import Particles
from jqexp.learning.compute import apply_model
from jqexp.learning.saved import TrainedModel
from jqexp.report.hepdata import write_hepdata

RELEASES = sorted(Path(__file__).parent.glob("format_*"))
DISCOVERY = Path(__file__).parent / "discovery_format_1"
UNBINNED = Path(__file__).parent / "unbinned_format_1"
each_release = pytest.mark.parametrize("folder", RELEASES, ids=lambda folder: folder.name)


def within(old, new):
    if isinstance(old, dict):
        return all(key in new and within(value, new[key]) for key, value in old.items())
    return len(old) == len(new) and all(map(within, old, new)) if isinstance(old, list) else old == new


@pytest.mark.parametrize("folder", [*RELEASES, DISCOVERY, UNBINNED], ids=lambda folder: folder.name)
@pytest.mark.draws
def test_results_open_whole_and_can_be_drawn(folder, tmp_path):
    shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
    assert within(
        json.loads((folder / "results.json").read_text()), jqexp.load_results(tmp_path).model_dump(mode="json")
    )
    assert CliRunner().invoke(app, ["report", str(tmp_path)]).exit_code == 0


@each_release
def test_models_give_the_scores_that_were_exported(folder):
    stored = uproot.open(folder / "jets.root")["jets"].arrays()
    constituents = {
        name: np.concatenate(stored[f"constituent_{name}"].to_list()) for name in ("pt", "eta", "phi", "mass")
    }
    columns = {name: stored[name].to_numpy() for name in stored.fields if name in Jets.__dataclass_fields__}
    jets = Jets(
        Particles.of(stored.nconstituent.to_numpy(), **constituents), removed_pt=np.zeros(len(stored)), **columns
    )
    curves = jqexp.load_results(folder).studies["roc"].curves
    for curve, branch in zip(curves, [name for name in stored.fields if name.startswith("score_")], strict=True):
        np.testing.assert_allclose(
            apply_model(Here(), TrainedModel.load(folder / curve.model), jets), stored[branch], atol=1e-4
        )


@each_release
def test_a_model_keeps_the_z_that_it_learned_with(folder, tmp_path):
    jets = toys.jets(300).above(5)
    curves = {curve.classifier: curve for curve in jqexp.load_results(folder).studies["roc"].curves}
    trees = TrainedModel.load(folder / curves["trees"].model)
    scores = []
    for model in (trees, replace(trees, has_kept_z=False)):
        model.save(tmp_path / "again.npz")
        scores.append(apply_model(Here(), TrainedModel.load(tmp_path / "again.npz"), jets))
    np.testing.assert_allclose(scores[0], apply_model(Here(), trees, replace(jets, removed_pt=np.zeros(300))))
    assert not np.allclose(*scores)


def test_a_release_gives_the_numbers_that_its_run_had():
    run = jqexp.load_results(UNBINNED).studies["girth"]
    released = jqexp.load_unfolded(UNBINNED, "girth").spectrum("girth", run.edges)
    own, stored = released.classes["aa"], run.classes["aa"]
    assert_same_numbers(own, stored, but={"jets", "effective_jets", "sources", "signed", "shifts"})
    # The run shared the regularisation's error out among its estimates.
    shares = [errors for name, errors in stored.sources.items() if name.startswith(("unfolding", "unresolved"))]
    np.testing.assert_allclose(own.sources["unfolding"], np.linalg.norm(shares, axis=0), 1e-4)
    assert own.sources.keys() == {"unfolding", "unseen: aa", "tracking"}
    for name in ("unseen: aa", "tracking"):
        np.testing.assert_allclose(own.sources[name], stored.sources[name], 1e-4)
        np.testing.assert_allclose(own.signed[name], stored.signed[name], 1e-4)
    np.testing.assert_allclose(own.shifts["tracking"], [stored.signed["tracking"]], 1e-4)


def test_stored_shares_of_a_groups_error_reach_hepdata_as_their_sum(tmp_path):
    results = jqexp.load_results(UNBINNED)
    write_hepdata(results, tmp_path)
    point = yaml.safe_load((tmp_path / "table_1.yaml").read_text())["dependent_variables"][0]["values"][0]
    errors = {each["label"]: each for each in point["errors"]}
    assert errors.keys() == {"stat", "sys,unfolding", "sys,unseen: aa", "sys,tracking"}
    assert errors["sys,unfolding"]["symerror"] == pytest.approx(np.linalg.norm([0.161, 0.0756, 0.156, 0.342]), 5e-3)
