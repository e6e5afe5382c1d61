"""The result of a `roc` study."""

from typing import Literal

from jqexp.results.base import Estimate, Matrix, Record, StudyResult, Vector


class Curve(Record):
    """One classifier on one view. `tpr` is given at the study's `fpr`."""

    view: str
    classifier: str
    label: str
    jets: dict[str, int]
    effective_jets: dict[str, float]
    auc: Estimate
    bits: Estimate
    tpr: Vector
    tpr_stat: Vector
    tpr_covariance: Matrix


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


class RocResult(StudyResult):
    type: Literal["roc"] = "roc"
    classes: list[str]
    fpr: Vector
    curves: list[Curve]
    differences: list[Difference]
    kinematics: list[Kinematics]
