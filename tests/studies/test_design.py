from dataclasses import replace

import numpy as np
import pytest
from pydantic import ValidationError
from sklearn.metrics import roc_auc_score
from support import toys
from support.context import MemoryContext, from_sample

from jqexp.core.jets import Jets
from jqexp.core.streams import half_of
from jqexp.observables import efp, nsubjettiness
from jqexp.observables.shapes import Girth, Ptd
from jqexp.studies.correlations import Correlations
from jqexp.studies.lasso import Lasso
from jqexp.studies.scan import Scan

COMMON = {"classes": ["aa", "pp"], "views": ["v"], "replicas": 50}


def context(aa=None, pp=None):
    classes = {"aa": aa or toys.jets(1500, seed=1, width=0.06), "pp": pp or toys.jets(1500, seed=2, multiplicity=17)}
    return MemoryContext({(name, "v"): from_sample(jets, name) for name, jets in classes.items()})


@pytest.mark.parametrize(
    ("basis", "frame"),
    [({"type": "nsubjettiness", "m": 6}, lambda j: nsubjettiness(j, m=6)), ("efp", lambda j: efp(j, degree=4))],
    ids=["product", "sum"],
)
def test_a_printed_formula_gives_the_reported_auc(basis, frame):
    given = context()
    result = Lasso(**COMMON, basis=basis, balance=[], max_terms=5, stability_replicas=5).run(given)
    held_out = [jets.select(half_of(jets.group, "design") == 1) for jets in given.stored.values()]
    columns = frame(Jets.concatenate(held_out).particles.to_awkward())
    labels = np.arange(len(columns)) < len(held_out[0])
    assert [each.terms for each in result.observables] == [1, 2, 3, 4, 5]
    for each in result.observables:
        assert roc_auc_score(labels, columns.eval(each.formula)) == pytest.approx(each.auc.value, abs=1e-9)
    assert result.observables[-1].gain["girth"].value > -result.observables[-1].gain["girth"].stat
    assert max(result.observables[0].stability.values()) > 0


def test_a_design_on_noise_scores_a_half_and_is_unstable():
    noise = context(toys.jets(600, seed=1), toys.jets(600, seed=2))
    longest = Lasso(**COMMON, basis="nsubjettiness", max_terms=20, stability_replicas=10).run(noise).observables[-1]
    assert longest.auc.value == pytest.approx(0.5, abs=3 * longest.auc.stat)
    assert np.mean([*longest.stability.values()]) < 0.8


def test_a_threshold_scan_keeps_the_jets_and_loses_the_soft_information():
    hard = toys.sprays(600, seed=1)
    dusty = Jets.of(hard.overlay(replace(hard, pt=np.full(len(hard.pt), 0.01))))
    scan = Scan(**COMMON, classifier="multiplicity", over="min_constituent_pt", values=[0, 0.02], references=["girth"])
    soft, cut, reference = scan.run(context(dusty, toys.jets(600, seed=2))).curves
    assert soft.auc.value > 0.9 and cut.auc.value < 0.55 and soft.jets == cut.jets
    assert (soft.value, cut.value, reference.value) == (0, 0.02, None)


def test_few_training_jets_overtrain_and_are_told_so():
    classifier = {"type": "efp_linear", "degree": 5, "preset": "paper"}
    result = Scan(**COMMON, classifier=classifier, over="training_fraction", values=[0.1, 1]).run(context())
    assert result.differences[0].auc.value < -3 * result.differences[0].auc.stat
    assert len(result.remarks) == 1 and "0.1 on 'v' is overtrained" in result.remarks[0]


@pytest.mark.parametrize(("over", "values"), [("n", [2]), ("m", [2, 51]), ("m", [2.5]), ("training_fraction", [0])])
def test_an_impossible_scan_is_refused(over, values):
    with pytest.raises(ValidationError):
        Scan(**COMMON, classifier="nsub_dnn", over=over, values=values)


def test_correlations_are_numpys():
    given = context()
    view = Correlations(**COMMON, observables=["girth", "ptd", "zg"]).run(given).views[0]
    jets = given.stored["aa", "v"]
    assert view.correlations["aa"][0][1] == pytest.approx(np.corrcoef(Girth()(jets), Ptd()(jets))[0, 1])
    assert np.sum(view.joint[0].classes["aa"]) == pytest.approx(0.98, abs=0.02)
