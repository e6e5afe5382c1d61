import pytest
from support import toys

import jqexp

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
