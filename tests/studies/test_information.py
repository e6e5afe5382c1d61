"""`best`, its two parts, its headroom, the modified jets and the map, in toys whose answers are known."""

from dataclasses import replace

import numpy as np
import pytest
from pydantic import ValidationError
from support import known_ratio, toys
from support.context import MemoryContext, from_sample
from support.known_ratio import Model

from jqexp.core.compute import Here
from jqexp.core.jets import Jets
from jqexp.learning.compute import apply_model
from jqexp.learning.saved import TrainedModel
from jqexp.observables.shapes import Girth
from jqexp.studies.curves import Curves
from jqexp.studies.information_map import InformationMap
from jqexp.studies.roc import Roc
from jqexp.studies.scoring import score

COMMON = {"classes": ["aa", "pp"], "views": "v", "replicas": 100, "folds": 3}
FEW = {"replicas": 20, "folds": 5}
LINEAR = {"type": "efp_linear", "degree": 3}


def curves(context, *classifiers, **settings):
    result = Roc(classifiers=list(classifiers), **COMMON | settings).run(context)
    return result, {curve.classifier: curve for curve in result.curves}


@pytest.mark.parametrize("splits", [6.0, 8.0], ids=["both differences", "only the safe one"])
def test_best_finds_both_parts_of_the_information(splits):
    first = Model(width=0.065, splits=splits)
    given = known_ratio.context(first, Model(), 6000)
    result, found = curves(given, LINEAR, "girth", "multiplicity", "best")
    every = known_ratio.true_bits(first, Model())
    safe = known_ratio.true_bits(Model(width=0.065), Model())
    for number, true in ((found["best"].bits, every), (found["best_irc_safe"].bits, safe)):
        assert number.value == pytest.approx(true, abs=3 * number.stat)
    unsafe = result.irc_unsafe["v"].bits
    assert unsafe.value == pytest.approx(every - safe, abs=3 * unsafe.stat + 0.0003)
    assert found["best"].bits.value > max(curve.bits.value for curve in result.curves) - 0.001


def test_a_saved_best_scores_as_it_did(tmp_path):
    study = Roc(classifiers=[LINEAR, "multiplicity", "best"], **COMMON)
    comparison = study.compare(known_ratio.context(Model(0.06, 6.0), Model(), 600), "v")
    (scored,) = score([(comparison, study._scorers()[-1])])
    scored.model.save(tmp_path / "best.npz")
    again = apply_model(Here(), TrainedModel.load(tmp_path / "best.npz"), comparison.jets)
    np.testing.assert_allclose(again, scored.scores, atol=1e-6)


def test_best_alone_is_refused():
    with pytest.raises(ValidationError, match="nothing to combine"):
        Roc(classifiers=["best"], **COMMON)


def test_the_headroom_is_what_more_jets_give():
    """A linear fit of many inputs to few jets."""
    first = Model(width=0.06)
    wide = {"type": "efp_linear", "degree": 5, "preset": "paper"}
    small = [curves(known_ratio.context(first, Model(), 700, seed), wide)[1]["efp_linear"] for seed in range(6)]
    shortfall = known_ratio.true_bits(first, Model()) - np.mean([each.bits.value for each in small])
    assert shortfall > 0.015
    assert np.mean([each.headroom.training_size for each in small]) == pytest.approx(shortfall, rel=0.5)


def test_a_blind_classifier_is_short_of_capacity():
    blind = {"type": "trees", "observables": ["ptd"]}
    _, found = curves(known_ratio.context(Model(width=0.06), Model(), 1500), blind, LINEAR)
    assert found["trees"].headroom.capacity > 0.08
    assert found["efp_linear"].headroom.capacity is None


def test_the_modified_jets_are_the_planted_ones():
    narrow = Model(width=0.015)
    given = known_ratio.context(narrow, Model(), 5000, planted=0.3)
    result, found = curves(given, LINEAR, modified_observables=["girth"])
    share = found["efp_linear"].modified
    assert share.value == pytest.approx(0.3, abs=3 * share.stat)
    (shown,) = result.modified_jets
    planted = Girth()(narrow.jets(20_000, np.random.default_rng(5)))
    expected = np.histogram(planted, shown.edges)[0] / 20_000 / np.diff(shown.edges)
    assert np.all(np.abs(shown.modified.values - expected) < 4 * np.array(shown.modified.stat) + 0.3)


def test_equal_classes_have_no_modified_jets():
    result, found = curves(known_ratio.context(Model(), Model(), 3000), "girth", modified_observables=["girth"])
    assert 0 <= found["girth"].modified.value <= 3 * found["girth"].modified.stat
    assert not result.modified_jets
    assert "too near 0" in result.remarks[0]


def test_the_modified_share_allows_for_noise_that_the_folds_share():
    """Toys of equal classes, with a model that fits their noise. The bootstrap alone leaves the pulls too wide."""
    study = Roc(classifiers=[{"type": "efp_linear", "degree": 2, "preset": "paper"}], balance=[], **COMMON | FEW)
    pulls = []
    for seed in range(50):
        comparison = study.compare(known_ratio.context(Model(), Model(), 400, seed), "v")
        found = Curves()
        found.add(score([(comparison, study.classifiers[0])])[0])
        share = found.performances[0].modified.estimate()
        pulls.append(share.value / share.stat)
    assert 0.7 < np.std(pulls) < 1.15


def test_the_balance_check_reads_a_half_for_equal_classes():
    readings = []
    for seed in range(12):
        result, _ = curves(known_ratio.context(Model(), Model(), 400, seed), "girth", replicas=20)
        readings.append(result.kinematics[0].balanced.value)
    assert np.mean(readings) == pytest.approx(0.5, abs=0.008)


def test_the_map_finds_the_cell_that_was_changed():
    aa, pp = (toys.jets(2500, seed=seed) for seed in (1, 2))
    is_lost = (aa.particles.pt > 1) & (aa.particles.pt < 2) & (aa.dr > 0.1)
    stored = {"aa": replace(aa, particles=aa.particles.select(~is_lost)), "pp": pp}
    given = MemoryContext({(name, "v"): from_sample(Jets.of(jets.particles), name) for name, jets in stored.items()})
    (found,) = InformationMap(constituent_pt=[0, 1, 2, 200], distance=[0, 0.1, 0.4], **COMMON).run(given).maps
    cells = np.reshape(found.bits.values, (3, 2))
    # A jet of the first class never has a particle there. So the cell's bits follow from how often the second has.
    in_cell = (pp.particles.pt > 1) & (pp.particles.pt < 2) & (pp.dr > 0.1)
    empty = np.mean(pp.particles.sum(in_cell.astype(float)) == 0)
    expected = 1 - (np.log2(1 + empty) + empty * np.log2(1 + 1 / empty)) / 2
    assert cells[1, 1] == pytest.approx(expected, rel=0.07)
    assert np.sort(cells.ravel())[-2] < 0.005
    assert found.together.value == pytest.approx(expected, rel=0.07)
