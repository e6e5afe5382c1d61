"""Cached, parallel work on jets: tables of observables, and the scores of trained models."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from jqexp.core.arrays import Floats
from jqexp.core.compute import Compute
from jqexp.core.jets import Jets
from jqexp.core.spill import joined
from jqexp.core.streams import slice_of
from jqexp.learning.base import Classifier, Lesson, Parameters
from jqexp.learning.saved import TrainedModel
from jqexp.observables.base import Basis, Observable, table

_JETS_PER_JOB = 2000
_FEW_OBSERVABLES = 8


def tabulate(context: Compute, observables: Sequence[Observable], jets: Jets) -> Floats:
    """Jets x columns, piece by piece. A basis or many observables are computed on the workers, and cached."""
    pieces = jets.pieces(_JETS_PER_JOB)
    tables: Iterable[Floats] = (table(observables, piece) for piece in pieces)
    bases = ", ".join(each.title() for each in observables if isinstance(each, Basis))
    if bases or len(observables) > _FEW_OBSERVABLES:
        tables = context.map(table, [(observables, context.share(piece)) for piece in pieces], bases or "observables")
    return joined({"table": each} for each in tables)["table"]


def inputs_for(context: Compute, classifier: Classifier, jets: Jets) -> Any:
    return tabulate(context, classifier.inputs(), jets) if classifier.inputs() else jets


def fit(classifier: Classifier, inputs: Any, lesson: Lesson) -> Parameters:
    return classifier.fit(inputs, lesson)


def score_all(classifier: Classifier, parameters: Parameters, inputs: Any) -> Floats:
    return classifier.score(parameters, inputs, np.arange(len(inputs)))


def apply_model(context: Compute, model: TrainedModel, jets: Jets) -> Floats:
    """Each jet's score by the fold that held its event out, should the model have met it."""
    if model.has_kept_z:
        jets = jets.with_kept_z()
    fold = slice_of(jets.group, model.seed) % len(model.folds)
    rows = {k: np.flatnonzero(fold == k) for k in np.unique(fold)}
    classifier = model.classifier
    calls = [(classifier, model.folds[k], inputs_for(context, classifier, jets.select(fold == k))) for k in rows]
    scores = np.empty(len(jets))
    for index, part in zip(rows.values(), context.map(score_all, calls, f"applying {classifier.title()}"), strict=True):
        scores[index] = part
    return scores
