"""The results of the studies that design observables or look at many at once."""

from typing import Any, Literal

from jqexp.results.base import Estimate, Matrix, Name, Record, StudyResult, Vector
from jqexp.results.distribution import Distribution
from jqexp.results.roc import Curve


class Designed(Record):
    """A closed-form observable. `formula` is Python in basis columns, and `definition` a config's observable.

    `graphs` gives the edges of each EFP in it, and `quantiles` its values at evenly spaced quantiles of the last class.
    """

    view: str
    formula: str
    latex: str
    terms: int
    definition: dict[str, Any]
    graphs: dict[str, list[tuple[int, int]]]
    distribution: Distribution
    quantiles: list[float] = []


class LassoObservable(Curve, Designed):
    """`stability` is the share of bootstrap replicas in which each term is chosen at this size.

    `gain` is the AUC less that of each traditional observable, with a paired error.
    """

    stability: dict[str, float]
    gain: dict[str, Estimate]

    def name_in_list(self) -> Name:
        return self.view, self.formula


class LassoResult(StudyResult):
    """Every curve is measured on the events that took no part in the design."""

    type: Literal["lasso"] = "lasso"
    classes: list[str]
    fpr: Vector
    correction: str | None = None
    observables: list[LassoObservable]
    traditional: list[Curve]
    distributions: list[Distribution]

    def all_curves(self) -> list[Curve]:
        return [*self.traditional, *self.observables]


class JointDistribution(Record):
    """Each class's share of jets in the bins of distribution `x` (rows) and distribution `y`."""

    x: int
    y: int
    classes: dict[str, Matrix]


class ViewCorrelations(Record):
    """`correlations` holds each class's weighted Pearson matrix."""

    view: str
    distributions: list[Distribution]
    joint: list[JointDistribution]
    correlations: dict[str, Matrix]


class CorrelationsResult(StudyResult):
    type: Literal["correlations"] = "correlations"
    classes: list[str]
    views: list[ViewCorrelations]
