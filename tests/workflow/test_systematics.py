"""Systematics find their numbers by name, leave the nominal choices alone, and come before the verdicts."""

import numpy as np
import pytest
from support import toys

import jqexp

COMMON = {"classes": ["aa", "pp"], "views": ["v"], "replicas": 50, "balance": []}
ROC = COMMON | {"type": "roc", "classifiers": ["girth"]}
SCAN = COMMON | {"type": "scan", "classifier": "girth", "over": "min_constituent_pt", "values": [0]}
WIDTHS = {"aa": 0.08, "pp": 0.07, "twin": 0.08, "wide": 0.092}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("systematics")
    for seed, (name, width) in enumerate(WIDTHS.items()):
        toys.write_tree(folder / f"{name}.root", toys.branches(toys.sprays(2000, seed, width)), seed=name)
    config = {
        "data_dir": folder,
        "samples": {name: {"files": f"{name}.root", "reader": toys.READER} for name in ("aa", "pp")},
        "views": {"v": {"from": "truth"}, "hard": {"from": "truth", "min_constituent_pt": 10}},
    }

    def run(study, patch=None, **overrides):
        whole = config | {"studies": {"s": study}, "systematics": {"x": patch} if patch else {}}
        return jqexp.Analysis(whole, cache=folder / "cache", overrides=overrides).run().studies["s"]

    return run


def test_a_null_test_is_judged_with_its_systematics(run):
    alone = run(ROC | {"expect": 0.5})
    varied = run(ROC | {"expect": 0.5}, {"samples.pp.files": "twin.root"})
    assert alone.passed is False and varied.passed is True
    auc = varied.curves[0].auc
    assert varied.curves[0].upper_limit == pytest.approx(auc.value - 0.5 + 1.645 * np.hypot(auc.stat, auc.syst), 1e-3)


@pytest.mark.parametrize("study", [ROC, SCAN], ids=["roc", "scan"])
def test_an_observable_keeps_its_sign(run, study):
    patch = {"samples.pp.files": "wide.root"}
    (curve,), (flipped,) = run(study, patch).curves, run(study, **patch).curves
    assert curve.sign == -flipped.sign
    assert curve.auc.syst == pytest.approx(curve.auc.value - (1 - flipped.auc.value))


def test_a_discovery_keeps_its_formulas_and_its_calibration(run):
    """The patch moves `pp` about half the way to `aa`."""
    study = COMMON | {"type": "discovery", "inputs": ["girth", "thrust"], "jets_per_experiment": 20}
    study |= {"strengths": [1e-3], "network": {"steps": 200, "observables": 4}}
    study |= {"baseline": {"type": "efp_linear", "degree": 1}}
    study |= {"parameter": {"name": "width", "values": {"aa": WIDTHS["wide"], "pp": WIDTHS["pp"]}}}
    found = run(study, {"samples.pp.files": "twin.root"}, **{"samples.aa.files": "wide.root"})
    for accuracy in (found.accuracy, found.formula_accuracy):
        assert accuracy.value > 0.8
        assert 0.05 < accuracy.syst < accuracy.value - 0.5
    unmoved, moved = (each.estimate for each in found.parameter.estimates)
    assert unmoved.syst < 0.0005
    assert moved.syst == pytest.approx(WIDTHS["twin"] - WIDTHS["pp"], rel=0.3)


def test_a_lasso_keeps_its_formulas(run):
    lasso = COMMON | {"type": "lasso", "traditional": []}
    lasso |= {"basis": {"type": "efp", "degree": 2}, "max_terms": 2, "stability_replicas": 2}
    # Designed anew, they would turn round and score as well as before.
    for each in run(lasso, {"samples.pp.files": "wide.root"}).observables:
        assert each.auc.syst > 1.5 * (each.auc.value - 0.5) > 0.05


@pytest.mark.parametrize(
    "change",
    [
        {"studies.s.classifiers": ["mass", "girth", "thrust"]},
        {"studies.s.classifiers": ["thrust", "girth"]},
        {"studies.s.views": ["hard", "v"]},
    ],
    ids=["longer", "turned round", "views turned round"],
)
def test_changing_a_list_moves_no_systematic(run, change):
    study = ROC | {"classifiers": ["girth", "thrust"], "views": ["v", "hard"]}
    patch = {"samples.pp.files": "twin.root"}
    expected = run(study, patch)
    assert run(study, patch | change) == expected
    assert all(each.auc.syst > 0 for each in [*expected.curves, *expected.differences])


@pytest.mark.parametrize(
    ("study", "patch"),
    [
        (ROC, {"studies.s.views": ["hard"]}),
        (ROC | {"classifiers": [{"type": "angularity", "alpha": 1}]}, {"studies.s.classifiers.0.alpha": 3}),
    ],
    ids=["another view", "another parameter"],
)
def test_what_takes_the_place_of_a_number_is_its_counterpart(run, study, patch):
    (curve,), (moved,) = run(study, patch).curves, run(study, **patch).curves
    assert curve.auc.syst == pytest.approx(abs(moved.auc.value - curve.auc.value)) and curve.auc.syst > 0


def test_a_number_without_a_counterpart_is_an_error(run):
    with pytest.raises(jqexp.InputError, match=r"systematics\.x: studies\.s: .* no counterpart .* thrust"):
        run(ROC | {"classifiers": ["girth", "thrust"]}, {"studies.s.classifiers": ["girth"]})
