import json
import random
from dataclasses import replace

import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from support import toys

from jqexp import InputError
from jqexp.core.jets import Jets
from jqexp.core.plugins import make_plugin
from jqexp.core.streams import slice_of
from jqexp.learning.folds import Folds, fit_fold
from jqexp.learning.saved import TrainedModel
from jqexp.learning.sparse import Moments
from jqexp.learning.trees import Bins
from jqexp.observables.base import table
from jqexp.observables.shapes import Girth
from jqexp.statistics import auc

JETS = Jets.concatenate([toys.jets(900, seed=1, width=0.05), toys.jets(900, seed=2)])
LABELS = np.arange(1800) < 900
FOLDS = Folds(LABELS, np.ones(1800), slice_of(np.arange(1800, dtype=np.uint64), 1), 3, 1)
HELD_OUT = FOLDS.held_out(0)


def fitted(settings, jets=JETS, folds=FOLDS):
    classifier = make_plugin(settings, "classifier")
    inputs = table(classifier.inputs(), jets) if classifier.inputs() else jets
    return classifier, inputs, fit_fold(classifier, inputs, folds, 0)


@pytest.mark.parametrize(
    "settings",
    [
        {"type": "attention", "phi": [16, 16], "blocks": 1, "epochs": 8},
        {"type": "efn", "preset": "paper", "phi": [32, 32], "learning_rate": 0.01},
        {"type": "nsub_dnn", "m": 5},
        {"type": "nsub_dnn", "m": 5, "preset": "paper"},
        {"type": "efp_dnn", "degree": 3},
        {"type": "efp_linear", "degree": 5},
        {"type": "trees", "observables": ["girth", "mass", {"type": "nsubjettiness", "m": 3}]},
    ],
    ids=lambda settings: settings["type"],
)
def test_a_classifier_rivals_girth_and_scores_the_same_once_saved(settings, tmp_path):
    classifier, inputs, fit = fitted(settings)
    assert auc(fit.scores, LABELS[HELD_OUT]).value > auc(-Girth()(JETS)[HELD_OUT], LABELS[HELD_OUT]).value - 0.025
    TrainedModel(classifier, [fit.parameters], 1).save(tmp_path / "model.npz")
    loaded = TrainedModel.load(tmp_path / "model.npz")
    np.testing.assert_allclose(loaded.classifier.score(loaded.folds[0], inputs, HELD_OUT), fit.scores, atol=1e-5)


def test_the_paper_preset_has_the_papers_number_of_weights():
    classifier = make_plugin({"type": "pfn", "preset": "paper"}, "classifier")
    model = classifier.network(classifier.prepare(JETS)).model
    widths = np.array([3, 100, 100, 256, 100, 100, 100, 1])
    assert sum(np.prod(weight.shape) for weight in model.trainable_weights) == (widths[:-1] + 1) @ widths[1:]


@pytest.mark.parametrize("field", ["pid", "charge"])
def test_a_network_sees_identity_only_when_asked(field):
    jets = toys.jets(1800)
    altered = np.where(LABELS[jets.particles.row], 321 if field == "pid" else 1, getattr(jets.particles, field))
    jets = replace(jets, particles=replace(jets.particles, **{field: altered}))
    blind, seeing = (fitted({"type": "pfn", "epochs": 3, field: given}, jets)[2].scores for given in (False, True))
    assert auc(blind, LABELS[HELD_OUT]).value < 0.58 and auc(seeing, LABELS[HELD_OUT]).value > 0.95


def test_exported_trees_score_as_scikit_learn_does():
    classifier, inputs, fit = fitted({"type": "trees", "observables": ["girth", "multiplicity"]})
    lesson = FOLDS.lesson(0)
    numbers = Bins.of(inputs[lesson.training], lesson.weights[lesson.training]).numbers(inputs)
    expected = classifier.boosted(numbers, lesson).decision_function(numbers[HELD_OUT])
    np.testing.assert_allclose(fit.scores, expected, atol=1e-9)
    with pytest.raises(InputError, match="negative weights"):
        classifier.fit(inputs, replace(FOLDS, weights=np.where(np.arange(1800) % 9, 1.0, -1)).lesson(0))


def test_the_papers_linear_classifier_is_fishers():
    _, inputs, fit = fitted({"type": "efp_linear", "degree": 2, "preset": "paper"})
    rows = FOLDS.lesson(0).training
    expected = LinearDiscriminantAnalysis().fit(inputs[rows, 1:], LABELS[rows]).decision_function(inputs[HELD_OUT, 1:])
    assert np.corrcoef(fit.scores, expected)[0, 1] > 0.9999


def test_tuning_never_sees_the_held_out_fold():
    settings = {"type": "dnn", "observables": ["girth", "ptd"], "epochs": 4, "tune": {"trials": 3}}
    flipped = LABELS ^ (FOLDS.fold == 0)
    honest, fooled = (fitted(settings, folds=replace(FOLDS, labels=labels))[2] for labels in (LABELS, flipped))
    np.testing.assert_allclose(honest.scores, fooled.scores, atol=1e-5)
    assert json.loads(str(honest.parameters["tuned"]))["layers"] != [64, 32]
    assert auc(honest.scores, LABELS[HELD_OUT]).value > 0.75


def test_a_damaged_model_is_refused(tmp_path):
    (tmp_path / "model.npz").write_bytes(b"PK\x03\x04 cut off")
    with pytest.raises(InputError, match=r"model\.npz: cannot load"):
        TrainedModel.load(tmp_path / "model.npz")


def test_a_stepwise_fit_finds_the_difference_of_collinear_inputs():
    random = np.random.default_rng(1)
    inputs = random.normal(size=(3000, 1)) + 0.02 * random.normal(size=(3000, 40))
    target = 50 * (inputs[:, 3] - inputs[:, 17]) + 0.1 * random.normal(size=3000)
    fit = Moments.of(inputs, target, np.ones(3000)).stepwise(4)[4]
    found = dict(zip(fit.terms, fit.coefficients, strict=True))
    assert [found[3], found[17]] == pytest.approx([50, -50], rel=0.01)


def test_the_front_finds_planted_terms_in_raw_units():
    random = np.random.default_rng(1)
    inputs = (random.normal(size=(3000, 30)) + 2 * random.normal(size=(3000, 1)) + 5) * np.logspace(-3, 3, 30)
    target = 7 + 40 * inputs[:, 4] - 0.001 * inputs[:, 22] + 0.01 * random.normal(size=3000)
    front = Moments.of(np.column_stack([inputs, np.ones(3000)]), target, random.random(3000)).front(4)
    assert list(front) == [1, 2, 3, 4] and front[2].terms.tolist() == [4, 22]
    assert [*front[2].coefficients, front[2].intercept] == pytest.approx([40, -0.001, 7], rel=0.01)


@pytest.mark.parametrize(
    "settings",
    [{"type": "attention", "phi": [8, 8], "blocks": 1, "epochs": 1}, {"type": "nsub_dnn", "m": 3, "epochs": 1}],
    ids=lambda settings: settings["type"],
)
def test_training_does_not_depend_on_the_global_generators_that_other_threads_use(settings, monkeypatch):
    for module in (random, np.random):
        monkeypatch.setattr(module, "seed", lambda seed: None)
    first, second = (fitted(settings)[2].scores for _ in range(2))
    np.testing.assert_array_equal(first, second)
