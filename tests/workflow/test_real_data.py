"""Triggers, prescales, everyday systematics, and a toy run from its files to R_AA."""

import json
from pathlib import Path

import numpy as np
import pytest
import yaml
from support import toys

import jqexp
from jqexp.core.jets import Jets
from jqexp.results.spectrum import BinnedPoints
from jqexp.statistics.uncertainty import grouped
from jqexp.workflow.systematics import smoothed
from jqexp.workflow.toy_run import write_toy_run

EVENTS = 3000
BINS = [60, 90, 120, 150]
SCALARS = {name: name for name in ("trig", "vz", "prescale", "tracks")}
PT = {"type": "spectrum", "classes": "pp", "views": "reco", "observable": "pt", "bins": BINS, "replicas": 20}
PT["normalise"] = "cross_section"
CORRECT = {"type": "bin_by_bin", "to": "truth", "response": "mc", "closure": False}


def sprays(seed):
    return toys.sprays(EVENTS, seed, width=0.03, pt=(50, 170))


@pytest.fixture(scope="module")
def config(tmp_path_factory):
    """The trigger fires on a particle above 30 GeV, which half of the soft jets lack."""
    folder = tmp_path_factory.mktemp("real")
    for seed, name in enumerate(["pp", "mc"]):
        particles = sprays(seed)
        scalars = {"trig": 1 + 2 * (particles.max(particles.pt) > 30), "tracks": particles.counts}
        scalars |= {"vz": np.random.default_rng(seed + 9).normal(0, 6, EVENTS), "prescale": 1 + np.arange(EVENTS) % 3}
        toys.write_tree(folder / f"{name}.root", toys.branches(particles, **scalars), seed=name)
    pp = {"files": "pp.root", "reader": toys.READER | {"scalars": SCALARS}, "exposure": {"luminosity": 1}}
    return {
        "data_dir": str(folder),
        "samples": {"pp": pp, "mc": {"like": "pp", "files": "mc.root"}},
        "jets": {"min_pt": 55},
        "views": {"truth": {"from": "truth"}, "reco": {"from": "detector"}},
        "studies": {"s": PT},
    }


def analysis(config, **overrides):
    return jqexp.Analysis(config, cache=Path(config["data_dir"]) / "cache", overrides=overrides)


def counts(spectrum):
    return np.array(spectrum.values) * np.diff(BINS)


def test_a_triggers_loss_is_corrected(config):
    changes = {"samples.pp.select.trigger": "bit(trig, 1)", "studies.s.correct": CORRECT}
    study = analysis(config, **changes).run().studies["s"]
    true = np.histogram(Jets.of(sprays(0)).pt, BINS)[0]
    assert counts(study.uncorrected["pp"])[0] < 0.5 * true[0]
    assert np.all(np.abs(counts(study.classes["pp"]) - true) < 3 * np.diff(BINS) * study.classes["pp"].stat)


@pytest.mark.parametrize("sample", ["pp", "mc"])
@pytest.mark.parametrize("cut", ["bit(trig, 1)", "abs(vz) < 10 and trig == 1"])
def test_a_cut_on_events_that_depends_on_the_jets_is_refused_before_any_work(config, sample, cut):
    with pytest.raises(
        jqexp.InputError, match=rf"the cut '.*trig.*' of '{sample}' depends on the jets.*select.trigger"
    ):
        analysis(config, **{f"samples.{sample}.select.events": cut, "studies.s.correct": CORRECT})


@pytest.mark.parametrize("cut", ["abs(vz) < 5", "tracks > 15"])
def test_cuts_on_the_vertex_and_on_the_multiplicity_are_not(config, cut):
    assert len(analysis(config, **{"samples.pp.select.events": cut, "studies.s.correct": CORRECT}).jets("pp", "reco"))


def test_a_weight_is_a_formula_of_scalars(config):
    found = analysis(config, **{"samples.pp.select.weight": "2 * prescale"}).run().studies["s"].classes["pp"]
    weights = 2 * (1 + np.arange(EVENTS) % 3)
    np.testing.assert_allclose(counts(found), np.histogram(Jets.of(sprays(0)).pt, BINS, weights=weights)[0])
    with pytest.raises(jqexp.InputError, match="is not finite in some event"):
        analysis(config, **{"samples.pp.select.weight": "1 / (prescale - 1)"}).run()
    with pytest.raises(jqexp.InputError, match="the reader gives no 'prescal'"):
        analysis(config, **{"samples.pp.select.weight": "prescal"})


def test_a_jet_energy_scale_and_resolution_move_the_detector_level_alone(config):
    true = Jets.of(sprays(0)).pt
    scaled = analysis(config, **{"samples.pp.jet_energy": {"scale": 1.1}})
    # Jets from below min_pt come in.
    np.testing.assert_allclose(scaled.jets("pp", "reco").pt, 1.1 * true[1.1 * true >= 55], rtol=1e-5)
    np.testing.assert_allclose(scaled.jets("pp", "truth").pt, true[true >= 55], rtol=1e-5)
    smeared = analysis(config, **{"samples.pp.jet_energy": {"resolution": 0.05}, "jets.min_pt": 30}).jets("pp", "reco")
    factors = np.array(smeared.pt) / true
    assert (factors.mean(), factors.std()) == pytest.approx((1, 0.05), abs=0.003)


def test_flat_and_smoothed_systematics_survive_the_resolved_config(config, tmp_path):
    systematics = {
        "flat": {"relative": 0.03},
        "other": {"relative": 0.5, "studies": "t"},
        "scale": {"samples.pp.jet_energy": {"scale": 1.02}, "smooth": 0},
    }
    changed = config | {"systematics": systematics, "studies": {"s": PT, "t": PT}}
    found = analysis(changed).run(out=tmp_path / "first").studies["s"].classes["pp"]
    assert set(found.sources) == {"flat", "scale"}
    np.testing.assert_allclose(np.divide(found.sources["flat"], found.values), 0.03)
    assert np.ptp(np.divide(found.sources["scale"], found.values)) < 1e-12 < max(found.sources["scale"])
    assert jqexp.Analysis(tmp_path / "first/resolved_config.yaml").run().studies["s"].classes["pp"] == found


@pytest.mark.parametrize(("factor", "group"), [(1.1, None), (0.9, "g")])
def test_a_one_sided_systematic_lies_on_the_side_of_its_shift(config, tmp_path, factor, group):
    shift = {"samples.pp.select.weight": str(factor), "one_sided": True, "group": group}
    analysis(config | {"systematics": {"flat": {"relative": 0.03}, "shift": shift}}).run(out=tmp_path)
    found = jqexp.load_results(tmp_path).studies["s"].classes["pp"]
    expected = [0.03, np.hypot(0.03, 0.1)] if factor > 1 else [np.hypot(0.03, 0.1), 0.03]
    np.testing.assert_allclose(found.to_frame()[["syst down", "syst up"]], np.outer(found.values, expected), rtol=1e-5)
    table = yaml.safe_load((tmp_path / "hepdata/table_1.yaml").read_text())
    sides = table["dependent_variables"][0]["values"][0]["errors"][-1]["asymerror"]
    assert sides == {"plus": float(f"{(factor - 1) * found.values[0]:.3g}"), "minus": pytest.approx(0, abs=1e-5)}


def test_smoothing_keeps_a_trend_and_drops_most_of_the_noise():
    values = np.geomspace(100, 1, 30)
    empty = {"covariance": [], "syst": [], "syst_covariance": [], "edges": []}
    spectrum = BinnedPoints(values=values, stat=0.1 * values, **empty)
    trend = values * np.linspace(-0.02, 0.05, 30)
    noise = values * np.random.default_rng(1).normal(0, 0.03, 30)
    np.testing.assert_allclose(smoothed(trend, spectrum, 1), trend, atol=1e-12)
    assert np.std(smoothed(noise, spectrum, 1) / values) < np.std(noise / values) / 2


@pytest.mark.parametrize("rule", ["max", "rms", "quadrature"])
def test_a_groups_error_does_not_fall_when_a_null_variation_joins_it(rule):
    members = [np.array([[2.0, -1.0]]), np.array([[1.0, 3.0]])]
    expected = {"max": [4, 9], "rms": [2.5, 5], "quadrature": [5, 10]}[rule]
    for listed in (members, [*members, np.zeros((1, 2))]):
        np.testing.assert_allclose(np.sum(grouped(listed, rule) ** 2, axis=0), expected)


@pytest.fixture(scope="module")
def toy_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("toy_run")
    write_toy_run(folder, seed=1, loss=0, size=0.15)
    return folder


def test_a_small_toy_run_gives_photons_the_same_jets_in_both_systems_without_quenching(toy_run):
    overrides = dict.fromkeys(f"studies.{name}" for name in ("correlator", "fragmentation", "profile", "recoil"))
    overrides |= {"data_dir": str(toy_run), "systematics": None, "defaults.replicas": 200}
    overrides |= {"studies.balance.bins": [0.2, 0.75, 1.6], "studies.balance.correct.closure": False}
    path = Path(__file__).parents[2] / "analysis_configs/recoil_run.yaml"
    ratio = jqexp.Analysis(path, overrides=overrides).run().studies["balance"].ratio
    assert ratio.values == pytest.approx([1, 1], abs=3 * max(ratio.stat))
    assert max(ratio.stat) < 0.2


def test_a_small_toy_run_gives_an_r_aa_of_one_without_quenching(toy_run):
    luminosity = json.loads((toy_run / "run.json").read_text())["pp_luminosity"]
    overrides = dict.fromkeys(f"studies.{name}" for name in ("girth", "wide_girth", "information"))
    overrides |= dict.fromkeys(["studies.raa_omnifold", "studies.girth_omnifold", "systematics"])
    overrides |= {"data_dir": str(toy_run), "samples.pp.exposure.luminosity": luminosity, "defaults.replicas": 100}
    overrides |= {"studies.raa.bins": [40, 150], "studies.raa.correct.closure": False}
    path = Path(__file__).parents[2] / "analysis_configs/minimum_bias_run.yaml"
    results = jqexp.Analysis(path, overrides=overrides).run()
    ratio = results.studies["raa"].ratio
    assert abs(ratio.values[0] - 1) < 3 * ratio.stat[0] < 0.5
    report = results.studies["raa"].unfolding["pbpb"]
    assert 24 < report.detector_min_pt < 36
    assert 0 < report.combinatorial < 0.1
    assert results.samples["pbpb"].notes == ["toy quenching, energy loss 0"]


@pytest.fixture(scope="module")
def on_data(toy_run):
    """The guide's classes, with quick classifiers."""
    dropped = ["measured", "inclusive", "halves", "background", "corrected", "design", "designed"]
    overrides = dict.fromkeys(f"studies.{name}" for name in dropped)
    overrides |= {
        "data_dir": str(toy_run),
        "defaults.replicas": 50,
        "defaults.pt": [23, 60],
        "samples.pbpb.files": "pbpb/0*.root",
        "samples.pp.files": "pp/0[01].root",
        "studies.loss.views": "constituent",
    }
    overrides["studies.loss.classifiers"] = [{"type": "efp_linear", "degree": 1}]
    overrides["studies.tuning"] = {"type": "tuning", "views": ["constituent"], "classifier": "girth"}
    overrides["studies.tuning"]["parameters"] = {"max_distance": [0.05, 0.5]}
    return Path(__file__).parents[2] / "analysis_configs/classifier_run.yaml", overrides


@pytest.mark.draws
def test_loss_and_tuning_need_no_truth_and_find_no_quenching_where_there_is_none(on_data, tmp_path):
    path, overrides = on_data
    studies = jqexp.Analysis(path, overrides=overrides).run(tmp_path).studies
    loss, tuning = studies["loss"], studies["tuning"]
    assert [curve.view for curve in loss.curves] == ["raw", "constituent"]
    for auc in [curve.auc for curve in loss.curves] + [tuning.confirmed.auc]:
        assert abs(auc.value - 0.5) < 3 * np.hypot(auc.stat, auc.syst) < 0.15
    assert loss.losses[0].noise is None
    resolution = {(each.sample, each.view): each.resolution for each in loss.performance}
    assert resolution["pbpb", "constituent"] is None
    assert 0.1 < resolution["pp_embedded", "constituent"].value < 0.6
    assert tuning.points[0].scale.value > tuning.points[1].scale.value
    assert (tmp_path / "figures/loss/loss_1.png").exists()
