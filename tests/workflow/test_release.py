"""The unbinned release gives a run's numbers, from its own folder alone."""

import json
import shutil
import warnings

import awkward as ak
import numpy as np
import pytest
import uproot
from support import toys
from support.numbers import assert_same_numbers

import jqexp
from jqexp.workflow.release.unfolded import NotAnInputWarning

INPUTS = ["girth", "mass", {"type": "zg", "z_cut": 0.1}]
OMNIFOLD = {"type": "omnifold", "to": "truth", "response": "mc", "classifier": "trees", "ensemble": 2, "inputs": INPUTS}
OMNIFOLD |= {"closure_samples": ["other"], "iterations": 4}
GIRTH = {"type": "spectrum", "views": ["reco"], "observable": "girth", "bins": [0, 0.06, 0.09, 0.4], "replicas": 24}
MASS = {"observable": "mass", "bins": [0, 7, 11, 40]}
ZG = {"observable": INPUTS[2], "bins": [0.1, 0.25, 0.5], "normalise": "jets"}
STUDIES = {
    "girth": GIRTH | {"correct": OMNIFOLD | {"export": True}},
    "mass": GIRTH | MASS | {"correct": OMNIFOLD, "normalise": "cross_section"},
    "zg": GIRTH | ZG | {"correct": OMNIFOLD},
    "roc": {"type": "roc", "views": ["reco"], "classifiers": ["mass"], "correct": OMNIFOLD, "replicas": 24},
    "bayes": GIRTH
    | {"pt": [80, 110, 140], "correct": {"type": "bayes", "to": "truth", "response": "mc", "export": True}},
}
SYSTEMATICS = {
    "tracking": {"samples.mc.steps.tracking.efficiency": 0.9, "one_sided": True, "group": "detector"},
    "generator": {"samples.mc.files": ["second.root"], "smooth": 1},
    "flat": {"relative": 0.02, "group": "detector"},
}


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    """The results, and a folder that holds nothing but a copy of the releases."""
    folder = tmp_path_factory.mktemp("release")
    config = toys.write_analysis(folder, 1500, studies=STUDIES, systematics=SYSTEMATICS)
    for seed, name in ((7, "other"), (8, "second")):
        toys.write_tree(folder / f"{name}.root", toys.branches(toys.sprays(1500, seed, 0.065)), seed=name)
    overrides = {
        "samples.aa.exposure": {"t_aa": 20, "error": 0.01},
        "samples.pp.exposure": {"luminosity": 3e4, "error": 0.02},
        "samples.other": {"like": "aa", "files": ["other.root"]},
    }
    results = jqexp.Analysis(config, overrides=overrides).run(folder / "out")
    alone = tmp_path_factory.mktemp("alone")
    shutil.copytree(folder / "out/unfolded", alone, dirs_exist_ok=True)
    shutil.rmtree(folder)
    return results, alone


def assert_same_spectra(released, run):
    for own, theirs in zip(released.windows, run.windows, strict=True):
        for name, points in theirs.named().items():
            assert_same_numbers(own.named()[name], points, but={"jets", "effective_jets"})
    assert [(each.name, each.passed) for each in released.tests] == [(each.name, each.passed) for each in run.tests]
    np.testing.assert_allclose([each.p_value for each in released.tests], [each.p_value for each in run.tests], 1e-3)


@pytest.mark.parametrize("study", ["girth", "mass", "zg"])
def test_every_input_has_the_values_and_the_errors_of_a_run(done, study):
    keys = {key: STUDIES[study][key] for key in ("observable", "bins", "normalise") if key in STUDIES[study]}
    with warnings.catch_warnings(action="error"):
        released = jqexp.load_unfolded(done[1], "girth").spectrum(**keys, pt=[80, 140])
    assert {"unseen: aa", "unfolding", "seeds", "non-closure", "generator", "detector"} < {*released.ratio.sources}
    assert {"unresolved", "unfolding: prior", "generator", "flat", "tracking"} < {*released.ratio.shifts}
    assert_same_spectra(released, done[0].studies[study])


def test_a_binned_method_gives_its_own_windows_again(done):
    released = jqexp.load_unfolded(done[1] / "bayes", "bayes").spectrum(
        "girth", np.array(GIRTH["bins"]), (80, 110, 140)
    )
    assert_same_spectra(released, done[0].studies["bayes"])


def test_a_roc_curve_has_the_values_and_the_errors_of_a_run(done):
    (released,) = jqexp.load_unfolded(done[1], "girth").roc("mass").curves
    (run,) = done[0].studies["roc"].curves
    assert released.sign == run.sign == -1
    for name in ("auc", "bits", "tpr"):
        assert_same_numbers(getattr(released, name), getattr(run, name))


def test_a_classifier_can_be_trained_on_a_release(done):
    unfolded = jqexp.load_unfolded(done[1], "girth")
    with pytest.warns(NotAnInputWarning):
        trained = unfolded.roc({"type": "trees", "observables": ["girth", "mass"]}).curves[0].auc
    assert trained.value == pytest.approx(unfolded.roc("girth").curves[0].auc.value, abs=0.03)


@pytest.mark.parametrize("observable", ["ptd", "zg", "fragmentation"])
def test_it_says_when_an_observable_was_no_input(done, observable):
    with pytest.warns(NotAnInputWarning, match=f"{observable} was not among the inputs"):
        result = jqexp.load_unfolded(done[1], "girth").spectrum(observable, [0.2, 0.35, 0.5])
    assert "not among the inputs" in result.remarks[0]
    assert max(result.classes["aa"].sources["unseen: aa"]) > 0


def test_uproot_alone_gives_the_value_the_statistical_error_and_a_systematic(done):
    folder = done[1] / "girth"
    described = json.loads((folder / "release.json").read_text())["unfoldings"][0]["classes"]["aa"]
    jets = uproot.open(folder / described["file"])["jets"].arrays()
    turn = np.angle(np.exp(1j * ak.to_numpy(ak.flatten(jets.constituent_phi - jets.phi))))
    # The toy's particles are massless.
    distance = np.hypot(ak.unflatten(turn, jets.nconstituent), jets.constituent_eta - jets.rapidity)
    summed = np.hypot(*(ak.sum(jets.constituent_pt * wave(jets.constituent_phi), axis=1) for wave in (np.cos, np.sin)))
    girth = ak.to_numpy(ak.sum(jets.constituent_pt * distance, axis=1) / summed)

    def density(weights):
        return np.histogram(girth, GIRTH["bins"], weights=np.asarray(weights, float), density=True)[0]

    run = done[0].studies["girth"].classes["aa"]
    np.testing.assert_allclose(density(jets.weight), run.values, 1e-6)
    np.testing.assert_allclose(np.std([*map(density, jets.replica_weights.to_numpy().T)], 0, ddof=1), run.stat, 1e-4)
    (tracking,), (generator,) = (described["systematics"][name] for name in ("tracking", "generator"))
    assert tracking["file"] == described["file"] != generator["file"]
    shift = density(jets[tracking["branches"]["nominal"]]) - run.values
    np.testing.assert_allclose([shift], run.shifts["tracking"], atol=1e-5 * max(run.values))


def test_the_description_has_the_phase_space_and_each_inputs_closure(done):
    unfolded = jqexp.load_unfolded(done[1], "girth")
    space = unfolded.description.phase_space
    assert (space.pt, space.jets["radius"], space.jets["max_eta"]) == ((80, 140), 0.4, 0.5)
    assert unfolded.inputs == ["pt", "girth", "mass", "zg(z_cut=0.1)"]
    for each in unfolded.description.observables:
        again = unfolded.spectrum(each.definition, each.bins, [80, 140])
        verdicts = [test.passed for test in again.tests[-len(each.tests) :]]
        assert [test.passed for test in each.tests] == verdicts and len(verdicts) == 5
        assert (each.name in unfolded.validated) == (all(verdicts) and again.passed)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"pt": [60, 100]}, "not all in the release's phase space, which is 80 to 140"),
        ({"observable": "pt", "bins": [100, 200]}, "not all in the release's phase space"),
        ({"against": {"observable": "pt", "bins": [60, 100, 140]}}, "would lack jets"),
        ({"observable": "jet_charge"}, "needs the particles' charge"),
        ({"observable": "grith"}, "unknown observable"),
        ({"observable": "balance"}, "needs the scalar"),
        ({"normalise": "tags"}, "cannot be normalised to tags"),
        ({"bins": [1, 0]}, "bins"),
    ],
)
def test_what_a_release_cannot_give_is_refused(done, keys, message):
    with pytest.raises(jqexp.InputError, match=message), warnings.catch_warnings(action="ignore"):
        jqexp.load_unfolded(done[1], "girth").spectrum(**{"observable": "girth", "bins": [0, 1]} | keys)


@pytest.mark.parametrize("damage", ["missing", "cut", "newer", "other study"])
def test_a_damaged_release_gives_a_message(done, tmp_path, damage):
    shutil.copytree(done[1] / "bayes", tmp_path, dirs_exist_ok=True)
    file = tmp_path / "reco_pp_closure_shape_true.root"
    if damage == "missing":
        file.unlink()
    if damage == "cut":
        file.write_bytes(file.read_bytes()[:20_000])
    if damage == "newer":
        (tmp_path / "release.json").write_text('{"schema": 99}')
    with pytest.raises(jqexp.InputError, match=r"missing|damaged|newer jqexp|not of 'x'"):
        jqexp.load_unfolded(tmp_path, "x" if damage == "other study" else "bayes").spectrum("girth", [0, 0.1, 1])


def test_entries_slices_and_the_curves_of_a_roc_study_come_back_too(tmp_path):
    correct = OMNIFOLD | {"export": True, "closure": False, "ensemble": 1, "inputs": ["girth"], "closure_samples": []}
    asked = {
        "entries": {"observable": "radial_profile", "bins": [0, 0.08, 0.4]},
        "slices": {
            "observable": "girth",
            "bins": [0, 0.08, 0.4],
            "against": {"observable": "ptd", "bins": [0, 0.5, 1]},
        },
    }
    studies = {name: GIRTH | keys | {"correct": correct} for name, keys in asked.items()}
    studies["roc"] = STUDIES["roc"] | {"classifiers": ["mass", "girth"], "correct": correct, "balance": []}
    run = jqexp.Analysis(toys.write_analysis(tmp_path, 600, studies=studies)).run(tmp_path / "out").studies
    for name, keys in asked.items():
        with pytest.warns(NotAnInputWarning):
            assert_same_spectra(jqexp.load_unfolded(tmp_path / "out", name).spectrum(**keys), run[name])
    (curve,) = jqexp.load_unfolded(tmp_path / "out", "roc", classifier="girth").roc("girth").curves
    assert_same_numbers(curve.auc, run["roc"].curves[1].auc)
