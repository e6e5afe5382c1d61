"""Scores for jets: from an observable, from a frozen model, or by cross-fitted training on the workers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from jqexp.core.arrays import Floats
from jqexp.core.compute import Here
from jqexp.core.jets import Jets
from jqexp.core.plugins import chosen_from
from jqexp.learning.base import Classifier
from jqexp.learning.compute import apply_model, inputs_for, tabulate
from jqexp.learning.folds import FoldFit, Folds, fit_fold
from jqexp.learning.saved import TrainedModel
from jqexp.observables.base import NotBasis, Observable
from jqexp.results.roc import Curve
from jqexp.statistics.roc import Ranking
from jqexp.studies.comparison import Comparison
from jqexp.studies.references import Frozen

AnyScorer = Classifier | Observable | Frozen
Scorer = Annotated[AnyScorer, chosen_from("classifier", "observable"), NotBasis]


@dataclass(frozen=True)
class Scored:
    """A comparison's held-out scores, and the frozen function that gives them for any jets, on any worker."""

    comparison: Comparison
    scorer: AnyScorer
    scores: Floats
    function: Callable[[Jets], Floats]
    model: TrainedModel | None = None
    training_auc: float | None = None
    sign: int | None = None


@dataclass(frozen=True)
class _Signed:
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
    """Held-out scores for each task. All their trainings go to the workers together."""
    first = tasks[0][0]
    calls = []
    for comparison, scorer in tasks:
        if isinstance(scorer, Classifier):
            inputs = first.context.share(inputs_for(first.context, scorer, comparison.jets))
            calls += [(scorer, inputs, comparison.folds, fold) for fold in range(comparison.folds.count)]
    fits = iter(first.context.map(fit_fold, calls, f"training on {first.view}"))
    return [
        _trained(comparison, scorer, [next(fits) for _ in range(comparison.folds.count)])
        if isinstance(scorer, Classifier)
        else _fixed(comparison, scorer)
        for comparison, scorer in tasks
    ]


def _trained(comparison: Comparison, classifier: Classifier, fits: list[FoldFit]) -> Scored:
    folds: Folds = comparison.folds
    scores = np.empty(len(comparison.jets))
    for fold, fit in enumerate(fits):
        scores[folds.held_out(fold)] = fit.scores
    rows = np.concatenate([fit.trained_on for fit in fits])
    learned = Ranking(np.concatenate([fit.training_scores for fit in fits]), folds.labels[rows])
    model = TrainedModel(classifier, [fit.parameters for fit in fits], folds.seed)
    return Scored(comparison, classifier, scores, _ByModel(model), model, learned.auc(folds.weights[rows]))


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
    return Scored(comparison, scorer, sign * values, _Signed(scorer, sign), sign=sign)


def _nominal_sign(nominal: Sequence[Curve], observable: Observable) -> int | None:
    """Of the same observable, or else of the one whose parameters the systematic has changed."""
    same = [curve for curve in nominal if curve.label == observable.title()]
    alike = [curve for curve in nominal if curve.classifier == observable.type]
    return next((curve.sign for curve in [*same, *alike]), None)
