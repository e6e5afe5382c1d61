import numpy as np
import pytest
import uproot
from support import toys
from typer.testing import CliRunner

import jqexp
from jqexp.cli import app
from jqexp.learning.trees import TableTrees

BINS = [0, 0.05, 0.07, 0.09, 0.12, 0.4]
UNFOLD = {"type": "omnifold", "to": "truth", "response": "mc", "classifier": "trees", "ensemble": 2, "replicas": 20}
UNFOLD["inputs"] = ["girth", "ptd", "multiplicity"]
BAYES = {"type": "bayes", "to": "truth", "response": "mc"}
TREES = {"type": "trees", "observables": ["girth", "multiplicity"]}
STUDIES = {
    "true": {"type": "spectrum", "views": ["truth"], "observable": "girth", "bins": BINS},
    "omnifold": {"like": "true", "views": ["reco"], "correct": UNFOLD | {"export": True, "replicas": 200}},
    "bayes": {"like": "omnifold", "correct": BAYES},
    "true_roc": {"type": "roc", "views": ["truth"], "classifiers": ["girth"]},
    "roc": {"type": "roc", "views": ["reco"], "classifiers": [TREES], "correct": UNFOLD},
    "bayes_roc": {"like": "roc", "classifiers": ["girth"], "correct": BAYES},
    "halves": {"like": "roc", "classes": ["pp.even", "pp.odd"], "expect": 0.5, "correct.closure": False},
}


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corrected")
    config = toys.write_analysis(folder, 4000, studies=STUDIES)
    return config, jqexp.run(config, folder, overrides=["samples.aa.steps.embed.dn_deta=1500"])


def rerun(done, studies, **overrides):
    settings = {"samples.aa.steps.embed.dn_deta": 1500, "studies": studies} | overrides
    return jqexp.Analysis(done[0], cache=done[0].parent / "cache", overrides=settings).run()


def misplaced(spectrum, truth):
    return np.abs(np.subtract(spectrum.values, truth.values)) @ np.diff(BINS) / 2


@pytest.mark.parametrize("method", ["omnifold", "bayes"])
def test_unfolded_spectra_close_within_their_errors(done, method):
    result, truth = done[1].studies[method], done[1].studies["true"].classes["aa"]
    found = result.classes["aa"]
    assert misplaced(found, truth) < misplaced(result.uncorrected["aa"], truth) / 3
    assert np.all(np.abs(np.subtract(found.values, truth.values)) < 3 * np.hypot(found.stat, found.syst))
    np.testing.assert_allclose(np.linalg.norm([*found.sources.values()], axis=0), found.syst)
    np.testing.assert_allclose(np.linalg.norm([*found.stat_sources.values()], axis=0), found.stat)
    assert result.passed and len(result.tests) == 8


@pytest.mark.parametrize("method", ["omnifold", "bayes"])
def test_errors_cover_without_any_closure_test(done, method):
    correct = STUDIES[method]["correct"] | {"closure": False}
    result = rerun(done, {"s": STUDIES["true"] | {"views": ["reco"], "correct": correct}}).studies["s"]
    for name, found in result.classes.items():
        deviations = np.subtract(found.values, done[1].studies["true"].classes[name].values)
        assert np.all(np.abs(deviations) < 3 * np.hypot(found.stat, found.syst))


def test_only_a_class_that_differs_from_its_response_has_much_to_resolve(done):
    """The pp sample is the response's twin. Its excess chi-square is noise, so several detector seeds are averaged."""
    quick = {"closure": False, "ensemble": 1, "replicas": 4}
    study = STUDIES["true"] | {"views": ["reco"], "replicas": 20}
    studies = {"o": study | {"correct": UNFOLD | quick}, "b": study | {"correct": BAYES | {"closure": False}}}
    results = [rerun(done, studies, seed=seed).studies for seed in (1, 2, 3)]
    for name in studies:
        draws = [[each[name].classes[sample].shifts["unresolved"] for each in results] for sample in ("aa", "pp")]
        aa, pp = np.mean(np.sqrt(np.mean(np.square(draws), axis=2)) @ np.diff(BINS), axis=1)
        assert aa > 2 * pp


def test_without_the_warm_start_one_iteration_stays_nearer_the_simulation(done):
    study = STUDIES["true"] | {"views": ["reco"], "classes": ["aa"], "correct": UNFOLD | {"iterations": 1}}
    study["correct"] |= {"closure": False, "ensemble": 1, "replicas": 4}
    results = rerun(done, {"warm": study, "cold": {"like": "warm", "correct.warm_start": False}}).studies
    warm, cold = (misplaced(each.classes["aa"], done[1].studies["true"].classes["aa"]) for each in results.values())
    assert warm < cold


@pytest.mark.parametrize("study", ["roc", "bayes_roc"])
def test_the_corrected_auc_moves_to_the_truth(done, study):
    curve, truth = done[1].studies[study].curves[0], done[1].studies["true_roc"].curves[0].auc.value
    assert abs(curve.auc.value - truth) < abs(curve.detector_level.auc.value - truth)
    assert curve.auc.value == pytest.approx(truth, abs=3 * np.hypot(curve.auc.stat, curve.auc.syst))


def test_check_counts_the_trainings_that_a_run_makes(tmp_path, monkeypatch):
    correct = UNFOLD | {"inputs": None, "ensemble": 1, "replicas": 4, "iterations": 1}
    girth = STUDIES["true"] | {"views": ["reco"], "classes": ["aa"], "correct": correct}
    other = {"like": "girth", "correct.closure": False}
    studies = {
        "girth": girth,
        "shares": other | {"observable": "thrust"},
    }
    studies["own"] = other | {"observable": {"type": "angularity", "alpha": 1.5}}
    config, fits, fit = toys.write_analysis(tmp_path, 700, studies=studies), [], TableTrees.fit
    monkeypatch.setattr(TableTrees, "fit", lambda *arguments: fits.append(1) or fit(*arguments))
    jqexp.run(config, tmp_path / "out")
    assert f"up to {len(fits)} trainings" in CliRunner().invoke(app, ["check", str(config)]).stdout


def test_unfolded_halves_are_alike(done):
    assert done[1].studies["halves"].passed


def test_exported_weights_give_the_spectrum_and_its_errors(done):
    result = done[1].studies["omnifold"]
    jets = uproot.open(done[0].parent / result.unfolding["aa"].export)["jets"].arrays()
    dphi = (jets.constituent_phi - jets.phi + np.pi) % (2 * np.pi) - np.pi
    girth = np.sum(jets.constituent_pt * np.hypot(jets.constituent_eta - jets.rapidity, dphi), axis=1) / jets.pt
    weights = np.column_stack([jets.weight.to_numpy(), jets.replica_weights.to_numpy()])
    spectra = np.array([np.histogram(girth.to_numpy(), BINS, weights=each, density=True)[0] for each in weights.T])
    np.testing.assert_allclose(spectra[0], result.classes["aa"].values, rtol=1e-3)
    np.testing.assert_allclose(spectra[1:].std(axis=0, ddof=1), result.classes["aa"].stat, rtol=0.01)
    assert weights.min() >= 0 and weights.shape[1] == 1 + 200


def test_a_wrong_response_fails_its_closure(done):
    study = STUDIES["true"] | {"views": ["reco"], "classes": ["pp"], "correct": BAYES | {"closure_samples": ["aa"]}}
    results = rerun(done, {"s": study}, **{"samples.mc.steps.embed.dn_deta": 100})
    assert not results.passed
    assert "reco: closure on aa" in [test.name for test in results.studies["s"].tests if not test.passed]


def test_systematics_are_the_shifts_of_separate_runs(done):
    study = {
        "s": STUDIES["true"] | {"views": ["reco"], "correct": BAYES | {"closure": False, "iterations": 8}},
        "t": STUDIES["true"],
    }
    patches = [{"samples.mc.steps.tracking.efficiency": value} for value in (0.85, 0.9)]
    systematics = {"tracking": patches, "a": {"patches": patches[0], "group": "g"}, "b": patches[1] | {"group": "g"}}
    results = rerun(done, study, systematics=systematics, systematic_groups={"g": "rms"}).studies
    nominal = results["s"].classes["aa"]
    shifts = np.array(
        [np.subtract(rerun(done, study, **each).studies["s"].classes["aa"].values, nominal.values) for each in patches]
    )
    np.testing.assert_allclose(nominal.sources["tracking"], np.abs(shifts).max(axis=0))
    np.testing.assert_allclose(nominal.sources["g"], np.sqrt(np.mean(shifts**2, axis=0)))
    np.testing.assert_allclose(nominal.shifts["tracking"], shifts)
    np.testing.assert_allclose(nominal.shifts["a"] + nominal.shifts["b"], shifts)
    assert "tracking" in results["s"].ratio.sources and not results["t"].classes["aa"].sources


def test_a_designed_observable_and_a_correlator_can_be_corrected(done):
    lasso = {
        "type": "lasso",
        "views": ["reco"],
        "basis": {"type": "efp", "degree": 2},
        "max_terms": 1,
        "traditional": [],
    }
    eec = {
        "type": "spectrum",
        "views": ["reco"],
        "observable": "eec",
        "bins": [0.02, 0.08, 0.2, 0.4],
        "classes": ["aa"],
    }
    studies = {
        "lasso": lasso | {"correct": BAYES | {"closure": False}},
        "eec": eec | {"correct": UNFOLD | {"inputs": None, "ensemble": 1, "closure": False}},
        "true": eec | {"views": ["truth"]},
    }
    results = rerun(done, studies).studies
    assert results["lasso"].observables[0].auc.value > results["lasso"].observables[0].detector_level.auc.value
    found, truth = results["eec"], results["true"].classes["aa"].values
    assert (
        np.abs(np.divide(found.classes["aa"].values, truth) - 1).max()
        < np.abs(np.divide(found.uncorrected["aa"].values, truth) - 1).max() / 3
    )


def test_a_bin_by_bin_roc_needs_a_response_for_each_class(done):
    correct = {"type": "bin_by_bin", "to": "truth", "response": "mc", "closure": False}
    study = {
        "type": "roc",
        "views": ["reco"],
        "classes": ["aa.even", "pp"],
        "classifiers": ["girth"],
        "correct": correct,
    }
    with pytest.raises(jqexp.InputError, match="a response for each class"):
        rerun(done, {"s": study})
    results = rerun(done, {"s": study}, **{"studies.s.correct.response": {"aa.even": "aa.odd", "pp": "mc"}})
    auc = results.studies["s"].curves[0].auc
    assert auc.value == pytest.approx(done[1].studies["true_roc"].curves[0].auc.value, abs=3 * auc.stat)


@pytest.mark.parametrize("inputs", [None, "particles"])
def test_the_default_network_unfolds_inside_a_study_with_the_studys_replicas(done, tmp_path, inputs):
    correct = {"type": "omnifold", "to": "truth", "response": "mc", "inputs": inputs}
    correct |= {"ensemble": 1, "closure": False, "export": True}
    study = STUDIES["true"] | {"views": ["reco"], "classes": ["aa"], "replicas": 30, "correct": correct}
    overrides = {"samples.aa.steps.embed.dn_deta": 1500, "studies": {"s": study}}
    result = jqexp.run(done[0], tmp_path, cache=done[0].parent / "cache", overrides=overrides).studies["s"]
    found, truth = result.classes["aa"], done[1].studies["true"].classes["aa"]
    assert misplaced(found, truth) < misplaced(result.uncorrected["aa"], truth) / 3
    assert np.all(np.abs(np.subtract(found.values, truth.values)) < 3 * np.hypot(found.stat, found.syst))
    assert (
        uproot.open(tmp_path / result.unfolding["aa"].export)["jets/replica_weights"].array(library="np").shape[1] == 30
    )


def test_a_corrected_difference_has_the_sources_of_its_curves_and_cancels_what_they_share(done):
    views = {"views.twin": {"like": "reco"}, "views.hard": {"like": "reco", "min_constituent_pt": 3}}
    study = STUDIES["bayes_roc"] | {"like": None, "type": "roc", "views": ["reco", "twin", "hard"], "replicas": 20}
    result = rerun(done, {"s": study | {"correct": BAYES | {"closure": False}}}, **views).studies["s"]
    differences = {(each.first, each.second): each.auc for each in result.differences}
    assert differences[0, 1].syst == differences[0, 1].stat == 0
    aucs = differences[0, 2], result.curves[0].auc, result.curves[2].auc
    for name, shifts in aucs[0].shifts.items():
        np.testing.assert_allclose(shifts, np.subtract(aucs[1].shifts[name], aucs[2].shifts[name]), atol=1e-12)
    for source in ("unfolding", "unseen: aa", "unseen: pp"):
        size, one, other = (auc.sources[source] for auc in aucs)
        assert size > 0
        assert abs(one - other) - 1e-12 <= size <= one + other + 1e-12
    assert differences[0, 2].sources.keys() == result.curves[0].auc.sources.keys() and differences[0, 2].syst > 0


def test_omnifold_takes_a_response_for_each_class_unless_their_truths_differ(done):
    correct = UNFOLD | {"ensemble": 1, "closure": False, "response": {"aa": "mc.even", "pp": "mc.odd"}}
    study = STUDIES["true"] | {"views": [{"aa": "reco", "pp": "truth"}], "correct": correct}
    result = rerun(done, {"s": study}).studies["s"]
    for name, found in result.classes.items():
        deviations = np.subtract(found.values, done[1].studies["true"].classes[name].values)
        assert np.all(np.abs(deviations) < 3 * np.hypot(found.stat, found.syst))
    responses = result.windows[0].responses
    assert min(responses["pp"].purity) == 1 and max(responses["aa"].purity) < 0.9
    two_priors = {"studies.s.classes": ["aa.even", "pp"], "studies.s.views": ["reco"]}
    with pytest.raises(jqexp.InputError, match=r"'aa\.odd' and 'mc' differ at truth level"):
        rerun(done, {"s": study}, **two_priors, **{"studies.s.correct.response": {"aa.even": "aa.odd", "pp": "mc"}})
