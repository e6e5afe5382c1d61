"""From files to spectra whose background is measured in other cones, and the scalars and masses that they need."""

from pathlib import Path

import numpy as np
import pytest
import uproot
from support import runs, toys

import jqexp
from jqexp import InputError
from jqexp.core.particles import PION_MASS
from jqexp.workflow import pp_sample

THERMAL = {"thermal": {"type": "thermal", "dn_deta": 250, "max_eta": 0.9}}
CONE = {"from": "detector", "cone": {"around": "truth"}, "min_constituent_pt": 0.5}
VIEWS = {
    "truth": {"from": "truth"},
    "hard": CONE | {"from": "truth"},
    "raw": CONE,
    "turned": CONE | {"background_from": "turned_cones"},
    "mixed": CONE | {"background_from": "mixed_events"},
}


@pytest.fixture(scope="module")
def config(tmp_path_factory):
    folder = tmp_path_factory.mktemp("backgrounds")
    toys.write_tree(folder / "a.root", toys.branches(toys.sprays(500)), seed="a")
    toys.write_tree(folder / "pool.root", toys.branches(toys.sprays(1500, 1, multiplicity=0, pt=(1, 1))), seed="pool")
    samples = {
        "a": {"files": "a.root", "reader": toys.READER, "steps": THERMAL | {"mix": {"type": "mix", "with": "pool"}}},
        "pool": {"like": "a", "files": "pool.root", "steps": THERMAL},
    }
    return {"data_dir": folder, "samples": samples, "views": VIEWS, "jets": {"max_eta": 0.5}}


def run(config, **keys):
    study = runs.GIRTH | {"replicas": 100, "bins": [0.02, 0.15, 0.3, 0.4]} | keys
    return jqexp.Analysis(config | {"studies": {"s": study}}, cache=config["data_dir"] / "cache").run().studies["s"]


@pytest.mark.parametrize("observable", ["radial_profile", {"type": "eec", "z_over": "jet"}], ids=["single", "pairs"])
def test_turned_cones_and_mixed_events_give_back_the_hard_jet(config, observable):
    result = run(config, observable=observable, views=["hard", "raw", "turned", "mixed"])
    hard, raw, *subtracted = (view.classes["a"] for view in result.views())
    assert raw.values[-1] > hard.values[-1] + 10 * raw.stat[-1]
    for each in subtracted:
        assert np.all(np.abs(np.subtract(each.values, hard.values)) < 3 * np.array(each.stat))


def test_subjets_are_not_left_unsubtracted_without_a_word(config):
    with pytest.raises(InputError, match="no background can be taken from subjets"):
        run(config, observable="subjets", views="turned")


def test_truth_jets_get_the_event_plane_of_a_step(config):
    result = run(config, observable="plane_angle", views=["truth", "raw"], bins=[0, 0.5, 1.6])
    assert result.classes["a"].values == pytest.approx(result.other_views[0].classes["a"].values)


def test_a_mass_hypothesis_keeps_the_momenta_and_moves_the_rapidity(config):
    sample = {"files": "a.root", "reader": toys.READER, "select": {"mass": "pion", "particles": "abs(rapidity) < 0.3"}}
    analysis = jqexp.Analysis(config | {"samples": {"a": sample}, "studies": {"s": runs.GIRTH | {"views": "truth"}}})
    pt, eta, mass = (
        np.concatenate(analysis.jets("a", "truth").constituents[name].to_list()) for name in ("pt", "eta", "mass")
    )
    assert mass == pytest.approx(PION_MASS)
    assert np.abs(eta).max() > 0.4
    assert np.abs(np.arcsinh(pt * np.sinh(eta) / np.hypot(pt, PION_MASS))).max() == pytest.approx(0.3, abs=0.001)


def test_the_weights_of_generated_events_are_their_cross_section(tmp_path, monkeypatch):
    monkeypatch.setattr(pp_sample, "_PTHAT_EDGES", (60.0, 120.0, 240.0))
    runs.command("pythia", tmp_path, "--events", 100)
    low, high = (
        uproot.open(path)["events"]["weight"].array().to_numpy().sum() for path in sorted(tmp_path.glob("*.root"))
    )
    # A few microbarn, falling with about the fourth power.
    assert 1e-3 < low < 4e-3
    assert 12 < low / high < 50


def test_a_published_config_runs_on_its_record(reference_data):
    config = Path(__file__).parents[2] / "analysis_configs/published/cms_correlator.yaml"
    changes = {"data_dir": str(reference_data / "published"), "samples.pp.files": "../pythia_default_00.root"}
    (table,) = jqexp.Analysis(config, overrides=changes).run().studies["eec"].overlays
    assert len(table.values) == 23
    assert table.diagonal_chi2 < 4 * 23
