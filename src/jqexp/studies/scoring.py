"""Scores for jets: from an observable, from a frozen model, or by cross-fitted training on the workers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from jqexp.core.arrays import Floats, Ints
from jqexp.core.compute import Here
from jqexp.core.errors import InputError
from jqexp.core.jets import Jets
from jqexp.learning.base import Classifier, Parameters
from jqexp.learning.compute import apply_model, inputs_for, tabulate
from jqexp.learning.folds import FoldFit, Folds, fit_fold
from jqexp.learning.saved import TrainedModel
from jqexp.observables.base import Observable
from jqexp.results.roc import Curve
from jqexp.statistics.roc import Ranking
from jqexp.statistics.stacking import Stack
from jqexp.studies.best import AnyScorer, Best, classifier_of, leaves, packed, scale_of
from jqexp.studies.comparison import Comparison
from jqexp.studies.references import FineTuned, Frozen


@dataclass(frozen=True)
class Training:
    """The scores of some `rows` by a model that learned from them: that of the fold after their own."""

    rows: Ints
    scores: Floats


@dataclass(frozen=True)
class Scored:
    """A comparison's held-out scores, and the frozen function that gives them for any jets, on any worker."""

    comparison: Comparison
    scorer: AnyScorer
    scores: Floats
    function: Callable[[Jets], Floats]
    model: TrainedModel | None = None
    training: Training | None = None
    sign: int | None = None

    def training_auc(self) -> float | None:
        if self.training is None:
            return None
        folds = self.comparison.folds
        rows = self.training.rows
        return Ranking(self.training.scores, folds.labels[rows]).auc(folds.weights[rows])

    def parameters(self, fold: int) -> Parameters:
        if self.model:
            return self.model.folds[fold]
        return {"sign": np.array(self.sign)} if self.sign else {}


@dataclass(frozen=True)
class Signed:
    observable: Observable
    sign: int

    def __call__(self, jets: Jets) -> Floats:
        return self.sign * self.observable(jets)


@dataclass(frozen=True)
class _ByModel:
    model: TrainedModel

    def __call__(self, jets: Jets) -> Floats:
        return apply_model(Here(), self.model, jets)


def score(tasks: Sequence[tuple[Comparison, AnyScorer]]) -> list[Scored]:
    """Held-out scores for each task. All their trainings go to the workers together, and none twice."""
    first = tasks[0][0]
    single: dict[tuple[int, str], tuple[Comparison, AnyScorer]] = {}
    for comparison, scorer in tasks:
        single |= {(id(comparison), repr(each)): (comparison, each) for each in leaves([scorer])}
    calls = []
    for comparison, scorer in single.values():
        if isinstance(scorer, Classifier | FineTuned):
            classifier = classifier_of(scorer)
            folds = scorer.started(comparison.folds) if isinstance(scorer, FineTuned) else comparison.folds
            inputs = first.context.share(inputs_for(first.context, classifier, comparison.jets))
            calls += [(classifier, inputs, folds, fold) for fold in range(folds.count)]
    fits = iter(first.context.map(fit_fold, calls, f"training on {first.view}"))
    done = {}
    for name, (comparison, scorer) in single.items():
        if isinstance(scorer, Classifier | FineTuned):
            done[name] = _trained(comparison, scorer, [next(fits) for _ in range(comparison.folds.count)])
        else:
            done[name] = _fixed(comparison, scorer)

    def scored(comparison: Comparison, scorer: AnyScorer) -> Scored:
        if isinstance(scorer, Best):
            return _combined(comparison, scorer, [scored(comparison, member) for member in scorer.members])
        return done[id(comparison), repr(scorer)]

    return [scored(*task) for task in tasks]


def _trained(comparison: Comparison, scorer: Classifier | FineTuned, fits: list[FoldFit]) -> Scored:
    folds: Folds = comparison.folds
    scores = np.empty(len(comparison.jets))
    for fold, fit in enumerate(fits):
        scores[folds.held_out(fold)] = fit.scores
    rows = np.concatenate([fit.trained_on for fit in fits])
    training = Training(rows, np.concatenate([fit.training_scores for fit in fits]))
    model = TrainedModel(classifier_of(scorer), [fit.parameters for fit in fits], folds.seed)
    return Scored(comparison, scorer, scores, _ByModel(model), model, training)


def _combined(comparison: Comparison, best: Best, members: list[Scored]) -> Scored:
    """Each fold's stack is fitted to the members' held-out scores in the other folds."""
    if not members:
        raise InputError(f"'{best.type}' has nothing to combine: none of the study's classifiers is IRC safe")
    folds = comparison.folds
    ranks = np.empty((len(members), len(comparison.jets)))
    scales = []
    for fold in range(folds.count):
        rows = folds.held_out(fold)
        scales.append([scale_of(member.scores[rows]) for member in members])
        ranks[:, rows] = [scale(member.scores[rows]) for scale, member in zip(scales[fold], members, strict=True)]

    as_trained = [member.scores.copy() for member in members]
    for scores, member in zip(as_trained, members, strict=True):
        if member.training:
            scores[member.training.rows] = member.training.scores

    fits = []
    for fold in range(folds.count):
        is_other = folds.fold != fold
        stack = Stack.fit(list(ranks[:, is_other]), folds.labels[is_other], folds.weights[is_other])
        trained_on = folds.trained_on(fold)
        in_training = [scale(scores[trained_on]) for scale, scores in zip(scales[fold], as_trained, strict=True)]
        parameters = packed([member.parameters(fold) for member in members], scales[fold], stack)
        held_out = stack.log_odds(list(ranks[:, folds.held_out(fold)]))
        fits.append(FoldFit(parameters, held_out, trained_on, stack.log_odds(in_training)))
    return _trained(comparison, best, fits)


def _fixed(comparison: Comparison, scorer: Observable | Frozen) -> Scored:
    """An observable gets the sign that suits it, or in a systematic the nominal one. A frozen model keeps its own."""
    if isinstance(scorer, Frozen):
        model = scorer.model()
        return Scored(comparison, scorer, apply_model(comparison.context, model, comparison.jets), _ByModel(model))
    values = tabulate(comparison.context, [scorer], comparison.jets)[:, 0]
    sign = _nominal_sign(comparison.nominal, scorer)
    if sign is None:
        folds = comparison.folds
        sign = 1 if Ranking(values, folds.labels).auc(folds.weights) >= 0.5 else -1
    return Scored(comparison, scorer, sign * values, Signed(scorer, sign), sign=sign)


def _nominal_sign(nominal: Sequence[Curve], observable: Observable) -> int | None:
    """Of the same observable, or else of the one whose parameters the systematic has changed."""
    same = [curve for curve in nominal if curve.label == observable.title()]
    alike = [curve for curve in nominal if curve.classifier == observable.type]
    return next((curve.sign for curve in [*same, *alike]), None)
