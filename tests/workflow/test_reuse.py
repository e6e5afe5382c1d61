import pytest
from support import toys

import jqexp
from jqexp.core.plugins import parts_of
from jqexp.learning.saved import TrainedModel
from jqexp.studies.references import Reference

TREES = {"type": "trees", "observables": ["girth", "ptd"]}
DEFAULTS = {"classes": ["aa", "pp"], "views": ["truth"], "replicas": 50, "folds": 3}
REUSED = [{"type": "frozen", "name": "trained"}, {"type": "designed", "name": "design", "terms": 2}]


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reuse")
    studies = {
        "trained": {"type": "roc", "classifiers": ["girth", TREES]},
        "design": {"type": "lasso", "basis": {"type": "efp", "degree": 3}, "max_terms": 3, "stability_replicas": 2},
        "again": {"type": "roc", "classifiers": REUSED},
        "on_formula": {"type": "roc", "classifiers": [TREES | {"observables": [REUSED[1], "ptd"]}]},
        "product": {"like": "design", "basis": {"type": "nsubjettiness", "m": 3}},
        **{
            f"quantile of {name}": {
                "type": "spectrum",
                "observable": {"type": "designed", "name": name, "as_quantile": True},
                "bins": [0, 0.25, 0.5, 0.75, 1],
            }
            for name in ("design", "product")
        },
        "corner": {"type": "correlations", "observables": ["multiplicity", "theta_g"]},
        "degrees": {
            "type": "scan",
            "classifier": "efp_linear",
            "over": "degree",
            "values": [1, 2],
            "references": ["ptd"],
        },
    }
    config = toys.write_analysis(folder, 600, defaults=DEFAULTS, studies=studies)
    return config, jqexp.run(config, folder / "first").studies


def test_a_frozen_model_scores_its_own_sample_as_held_out(first):
    studies = first[1]
    assert studies["again"].curves[0].auc == studies["trained"].curves[1].auc


def test_a_saved_model_holds_the_formula_that_it_reads(first):
    config, studies = first
    model = TrainedModel.load(config.parent / "first" / studies["on_formula"].curves[0].model)
    assert not parts_of(model.classifier, Reference)
    assert model.classifier.inputs()[0].title() in studies["again"].curves[1].label


@pytest.mark.parametrize("name", ["design", "product"])
def test_a_designed_quantile_is_flat_for_the_second_class_and_high_for_the_first(first, name):
    classes = first[1][f"quantile of {name}"].classes
    assert classes["pp"].values == pytest.approx([1] * 4, abs=0.2)
    assert classes["aa"].values[-1] > 2


def test_another_config_uses_a_model_and_an_observable_by_name(first):
    config, studies = first
    classifiers = [each | {"results": "first"} for each in REUSED]
    overrides = {"studies": {"other": {"type": "roc", "classifiers": classifiers, "classes": ["aa", "mc"]}}}
    curves = jqexp.run(config, config.parent / "second", overrides=overrides).studies["other"].curves
    for curve, before in zip(curves, studies["again"].curves, strict=True):
        assert (curve.classifier, curve.label) == (before.classifier, before.label)
        assert curve.auc.value == pytest.approx(before.auc.value, abs=3 * before.auc.stat)


@pytest.mark.parametrize(
    ("reference", "message"),
    [
        ({"type": "designed", "name": "desing", "results": "first"}, "did you mean 'design'"),
        ({"type": "designed", "name": "trained", "results": "first"}, "has no designed observables"),
        ({"type": "frozen", "name": "trained", "results": "first", "classifier": "pfn"}, "trained no 'pfn'"),
        ({"type": "frozen", "name": "trained", "results": "nowhere"}, "cannot read these results"),
        ({"type": "frozen", "name": "later"}, "no study 'later' above this one"),
    ],
)
def test_a_wrong_reference_is_refused(first, tmp_path, reference, message):
    with pytest.raises(jqexp.InputError, match=message):
        jqexp.run(first[0], tmp_path, overrides={"studies": {"s": {"type": "roc", "classifiers": [reference]}}})


def test_charged_views_and_thresholds(first, tmp_path):
    views = {
        "all": {"from": "truth"},
        "cut": {"like": "all", "min_constituent_pt": 5},
        "charged": {"like": "all", "charged": True},
    }
    study = {"type": "roc", "views": list(views), "classifiers": ["multiplicity"], "pt": [80, 140]}
    overrides = {"views": views, "studies": {"s": study}}
    with pytest.raises(jqexp.InputError, match="needs the particles' charge"):
        jqexp.run(first[0], tmp_path, overrides=overrides)
    results = jqexp.run(first[0], tmp_path, overrides=overrides | {"samples.aa.reader.truth.charge": "charge"})
    whole, cut, charged = results.studies["s"].curves
    assert whole.jets == cut.jets and whole.auc != cut.auc and charged.jets["aa"] < 0.6 * whole.jets["aa"]


@pytest.fixture(scope="module")
def few(first):
    """A small network learns from 600 jets a class, and a window leaves a quarter of them."""
    network = {"type": "dnn", "observables": ["girth", "ptd", "mass"], "tune": {"trials": 2}, "epochs": 6}
    further = {"type": "fine_tuned", "name": "simulated"}
    studies = {
        "simulated": {"type": "roc", "classes": ["aa", "mc"], "classifiers": [network, TREES]},
        "few": {"type": "roc", "pt": [100, 112], "classifiers": [further, further | {"type": "frozen"}, "best"]},
        "idle": {"like": "few", "classifiers": [further | {"learning_rate": 1e-9}]},
        "swapped": {"like": "few", "classes": ["pp", "aa"], "classifiers": [further | {"learning_rate": 0.03}]},
    }
    return jqexp.run(first[0], first[0].parent / "few", overrides={"studies": studies}).studies


def test_fine_tuning_starts_from_each_folds_own_model(few):
    assert few["idle"].curves[0].auc.value == pytest.approx(few["few"].curves[1].auc.value, abs=1e-3)


def test_fine_tuning_unlearns_a_start_that_is_wrong(few):
    assert few["few"].curves[1].auc.value > 0.7
    assert few["swapped"].curves[0].auc.value > 0.7


def test_a_fine_tuned_model_is_saved_by_itself(first, few):
    further, _, best = few["few"].curves
    assert TrainedModel.load(first[0].parent / "few" / further.model).classifier.type == "dnn"
    assert best.model is None and best.auc.value > 0.7


@pytest.mark.parametrize(
    ("keys", "study", "message"), [({"classifier": "trees"}, {}, "only a network"), ({}, {"folds": 4}, "'folds: 3'")]
)
def test_what_cannot_be_fine_tuned_is_refused(first, few, keys, study, message):
    further = {"type": "fine_tuned", "name": "simulated", "results": "few"} | keys
    with pytest.raises(jqexp.InputError, match=message):
        jqexp.Analysis(first[0], overrides={"studies": {"s": {"type": "roc", "classifiers": [further]} | study}}).run()
