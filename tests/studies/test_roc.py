from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score
from support import toys
from support.context import MemoryContext, from_sample

from jqexp import InputError
from jqexp.observables.shapes import Girth
from jqexp.studies.roc import Roc


def context(aa, pp):
    return MemoryContext(
        {(name, view): from_sample(jets, name) for name, jets in (("aa", aa), ("pp", pp)) for view in "ab"}
    )


def roc(**changes):
    return Roc(**{"classes": ["aa", "pp"], "views": ["a"], "classifiers": ["girth"], "replicas": 100} | changes)


def test_an_observable_gets_its_sign_and_its_weights():
    aa = replace(toys.jets(400, seed=1, width=0.06), weight=np.linspace(0.1, 3, 400))
    pp = toys.jets(500, seed=2)
    girth, weights = np.concatenate([Girth()(aa), Girth()(pp)]), np.concatenate([aa.weight, pp.weight])
    expected = roc_auc_score(np.arange(900) < 400, -girth, sample_weight=weights)
    for classes in (["aa", "pp"], ["pp", "aa"]):
        curve = roc(balance=[], classes=classes).run(context(aa, pp)).curves[0]
        assert curve.auc.value == pytest.approx(expected)
        assert curve.jets == {"aa": 400, "pp": 500}


def test_curves_keep_their_order_and_differences_are_paired():
    given = context(toys.jets(400, seed=1, width=0.06), toys.jets(400, seed=2))
    result = roc(views=["b", "a"], classifiers=["thrust", "girth"]).run(given)
    assert [(c.view, c.classifier) for c in result.curves] == [(v, c) for v in "ba" for c in ("thrust", "girth")]
    errors = {(each.first, each.second): each.auc.stat for each in result.differences}
    assert errors[0, 2] == 0 and 0 < errors[0, 1] < result.curves[0].auc.stat / 2


def test_by_default_a_difference_in_the_pt_spectra_is_not_taken_for_quenching():
    aa, pp = toys.jets(4000, seed=1, pt=(60, 200)), toys.jets(4000, seed=2, pt=(60, 200))
    steeper = context(replace(aa, weight=np.exp(-aa.pt / 50)), pp)
    plain, balanced = (
        roc(classifiers=["mass"], balance=[]).run(steeper),
        roc(classifiers=["mass"]).run(steeper),
    )
    assert plain.curves[0].auc.value > 0.6 and balanced.kinematics[0].unbalanced.value > 0.65
    for estimate in (balanced.curves[0].auc, balanced.kinematics[0].balanced):
        assert estimate.value == pytest.approx(0.5, abs=3 * estimate.stat)


def test_too_few_jets_are_refused():
    with pytest.raises(InputError, match="too few to fill 10 slices"):
        roc().check(context(toys.jets(5), toys.jets(400)))


@pytest.mark.parametrize("balance", [[], ["pt", "eta"]], ids=["plain", "balanced"])
@pytest.mark.parametrize("classifier", ["mass", "multiplicity"])
def test_a_correction_that_changes_no_weight_changes_neither_auc_nor_bits(balance, classifier):
    """Each class is its own response, under other event ids, and the detector is perfect."""
    aa = toys.jets(6000, seed=1, pt=(60, 200), width=0.05, multiplicity=12)
    classes = {"aa": replace(aa, weight=np.exp(-aa.pt / 50)), "pp": toys.jets(6000, seed=2, pt=(60, 200))}
    stored = {
        (name + twin, view): from_sample(jets, name + twin)
        for name, jets in classes.items()
        for twin in ("", "_mc")
        for view in "ab"
    }
    correct = {"type": "bin_by_bin", "to": "b", "response": {"aa": "aa_mc", "pp": "pp_mc"}, "closure": False}
    study = roc(classifiers=[classifier], balance=balance, correct=correct, replicas=20)
    (curve,) = study.run(MemoryContext(stored)).curves
    measured = curve.detector_level
    assert curve.auc.value == pytest.approx(measured.auc.value, abs=0.1 * measured.auc.stat)
    assert curve.bits.value == pytest.approx(measured.bits.value, abs=0.3 * measured.bits.stat)
