"""The results of the `roc` and `scan` studies."""

from typing import Literal

from jqexp.results.base import Estimate, Points, Record, StudyResult, Vector
from jqexp.results.unfolding import UnfoldingReport


class Separation(Record):
    """How well a score tells two classes apart. `tpr` is given at the study's `fpr`."""

    auc: Estimate
    bits: Estimate
    tpr: Points


class Curve(Separation):
    """One classifier on one view.

    `training_auc` is that of the jets it learned from, and `model` the file in which it is saved. A corrected
    curve has its `detector_level` beside it. `value` is the scanned one, and `upper_limit` that of a null test.
    """

    view: str
    classifier: str
    label: str
    jets: dict[str, int]
    effective_jets: dict[str, float]
    training_auc: float | None = None
    model: str | None = None
    value: float | None = None
    upper_limit: float | None = None
    detector_level: Separation | None = None
    unfolding: dict[str, UnfoldingReport] = {}


class Difference(Record):
    """Curve number `first` minus curve number `second`, with errors from shared bootstrap draws."""

    first: int
    second: int
    auc: Estimate
    bits: Estimate


class Kinematics(Record):
    """The AUC of jet pT and eta alone, before and after balancing."""

    view: str
    unbalanced: Estimate
    balanced: Estimate


class SubtractedView(Record):
    """The hard view less this one, and the raw view less this one: null if that would be a gain."""

    view: str
    total: Difference | None
    algorithm: Difference | None


class InformationLoss(Record):
    """One classifier on views of the same jets. `noise` is the hard view less the raw one."""

    classifier: str
    hard: str | None
    raw: str
    noise: Difference | None
    subtracted: list[SubtractedView]
    network_limited: bool


class CurvesResult(StudyResult):
    classes: list[str]
    fpr: Vector
    curves: list[Curve]
    differences: list[Difference]
    kinematics: list[Kinematics]
    losses: list[InformationLoss] = []


class RocResult(CurvesResult):
    """`irc_unsafe` is the PFN minus the EFN, for each view that has both."""

    type: Literal["roc"] = "roc"
    correction: str | None = None
    irc_unsafe: dict[str, Difference] = {}


class ScanResult(CurvesResult):
    """Curves with a `value` belong to the scan; those without are its references."""

    type: Literal["scan"] = "scan"
    over: str
