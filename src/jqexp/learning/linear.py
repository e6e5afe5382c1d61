"""A linear discriminant on EFPs."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from jqexp.core.arrays import Floats, Ints
from jqexp.core.spill import blocks
from jqexp.learning.base import Classifier, Lesson, Parameters
from jqexp.learning.sparse import Moments
from jqexp.observables.base import Observable
from jqexp.observables.efps import MAX_DEGREE, Measure
from jqexp.statistics.roc import Ranking

_RIDGES = np.logspace(0, -10, 11)


class EfpLinear(Measure, Classifier):
    """Fisher's linear discriminant on energy flow polynomials (EFPs)."""

    type: Literal["efp_linear"] = "efp_linear"
    degree: Annotated[int, Field(ge=1, le=MAX_DEGREE)] = MAX_DEGREE
    """All EFPs whose graphs have at most this many edges are used, up to 7."""
    preset: Literal["paper"] | None = None
    """Null takes the ridge penalty that the validation jets prefer, and `paper` next to none. EFPs are so nearly
    collinear that, without a ridge, high degrees fit mostly noise.
    """

    def inputs(self) -> list[Observable]:
        return [self.basis(self.degree)]

    def fit(self, inputs: Floats, lesson: Lesson) -> Parameters:
        checked = lesson.validation
        moments = Moments.of(inputs, 4.0 * lesson.labels, lesson.weights, lesson.training)
        variances, directions = np.linalg.eigh(moments.gram)
        ridges = _RIDGES[-1:] if self.preset else _RIDGES
        standard = directions @ ((directions.T @ moments.projection)[:, None] / (np.abs(variances)[:, None] + ridges))
        candidates = standard * moments.inverse_spread[:, None]
        scores = np.concatenate([inputs[block] @ candidates for block in blocks(checked, inputs.shape[1])])
        aucs = [Ranking(column, lesson.labels[checked]).auc(lesson.weights[checked]) for column in scores.T]
        return {"centre": moments.centre, "coefficients": candidates[:, np.argmax(aucs)]}

    def score(self, parameters: Parameters, inputs: Floats, rows: Ints) -> Floats:
        centre, coefficients = parameters["centre"], parameters["coefficients"]
        return np.concatenate([(inputs[block] - centre) @ coefficients for block in blocks(rows, inputs.shape[1])])
