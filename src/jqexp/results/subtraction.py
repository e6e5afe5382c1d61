"""The results of the `loss` and `tuning` studies."""

from typing import Any, Literal

from jqexp.results.base import Estimate, Name, Record, StudyResult
from jqexp.results.distribution import Distribution
from jqexp.results.roc import CurvesResult


class Performance(Record):
    """The usual measures of one view of one class. The random cone's are in GeV.

    `scale` is the mean of the cone's pT over its anchor's, and `resolution` the spread of their difference
    over the anchor's pT. Around jets that were found in embedded events, they refer to the pT before the embedding,
    and for the measured class beside those they are null.
    """

    view: str
    sample: str
    scale: Estimate | None
    resolution: Estimate | None
    multiplicity: Estimate
    rho: Estimate
    random_cone_mean: Estimate | None = None
    random_cone_width: Estimate | None = None

    def name_in_list(self) -> Name:
        return self.view, self.sample


class LossResult(CurvesResult):
    """`responses` are the distributions of the cone's pT less its anchor's."""

    type: Literal["loss"] = "loss"
    performance: list[Performance]
    multiplicities: list[Distribution]
    responses: list[Distribution]


class TuningPoint(Record):
    parameters: dict[str, Any]
    auc: Estimate
    bits: Estimate
    scale: Estimate
    resolution: Estimate

    def name_in_list(self) -> Name:
        return (str(self.parameters),)


class TuningResult(StudyResult):
    """`points` are measured on one half of the events. Point number `chosen` is `confirmed` on the other half."""

    type: Literal["tuning"] = "tuning"
    classes: list[str]
    view: str
    classifier: str
    max_resolution: float | None
    points: list[TuningPoint]
    chosen: int
    confirmed: TuningPoint
