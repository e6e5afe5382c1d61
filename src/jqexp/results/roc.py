"""The results of the `roc` and `scan` studies."""

from typing import Literal

from jqexp.results.base import Estimate, Name, Points, Record, StudyResult, Vector
from jqexp.results.distribution import Distribution
from jqexp.results.numbers import names_in_list
from jqexp.results.unfolding import UnfoldingReport


class Headroom(Record):
    """Estimates of the bits that a trained classifier falls short by, for its `training_size` and for its `capacity`.

    `capacity` is null if no other classifier of the study, in the same view and as IRC safe, gets more bits.
    """

    training_size: float
    capacity: float | None = None


class Separation(Record):
    """How well a score tells two classes apart. `tpr` is given at the study's `fpr`.

    `modified` is the least share of the first class's jets that cannot be jets of the second.
    """

    auc: Estimate
    bits: Estimate
    tpr: Points
    modified: Estimate | None = None
    headroom: Headroom | None = None


class Curve(Separation):
    """One classifier on one view.

    `training_auc` is that of the jets it learned from, and `model` the file in which it is saved. A corrected
    curve has its `detector_level` beside it. `value` is the scanned one, and `upper_limit` that of a null test.
    An observable is used as a score with the `sign` 1 or -1, and has a `symbol`.
    """

    view: str
    classifier: str
    label: str
    jets: dict[str, int]
    effective_jets: dict[str, float]
    training_auc: float | None = None
    model: str | None = None
    sign: int | None = None
    symbol: str | None = None
    irc_safe: bool | None = None
    value: float | None = None
    upper_limit: float | None = None
    detector_level: Separation | None = None
    unfolding: dict[str, UnfoldingReport] = {}

    def name_in_list(self) -> Name:
        return self.view, self.label


class Difference(Record):
    """Curve number `first` minus curve number `second`, with errors from shared draws and shared variations."""

    first: int
    second: int
    auc: Estimate
    bits: Estimate


class Kinematics(Record):
    """The AUC of jet pT and eta alone, before and after balancing."""

    view: str
    unbalanced: Estimate
    balanced: Estimate

    def name_in_list(self) -> Name:
        return (self.view,)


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

    def all_curves(self) -> list[Curve]:
        return self.curves

    def name_of(self, record: Record, place: Name) -> Name:
        """A difference goes by its two curves, wherever it is listed."""
        if isinstance(record, Difference):
            return self._difference_name(record.first, record.second)
        return place

    def implied_values(self) -> dict[Name, Vector]:
        """Each difference the other way round."""
        implied = {}
        for each in self.differences:
            name = self._difference_name(each.second, each.first)
            implied[*name, "auc"] = [-each.auc.value]
            implied[*name, "bits"] = [-each.bits.value]
        return implied

    def _difference_name(self, first: int, second: int) -> Name:
        names = names_in_list(self.curves)
        return ("differences", *names[first], "less", *names[second])


class ModifiedJets(Distribution):
    """An observable of both classes, and of the first's `modified` jets as curve number `curve` bounds them."""

    curve: int
    modified: Points


class RocResult(CurvesResult):
    """`irc_unsafe` is a view's best classifier that is not IRC safe less its best one that is, if it has both."""

    type: Literal["roc"] = "roc"
    correction: str | None = None
    irc_unsafe: dict[str, Difference] = {}
    modified_jets: list[ModifiedJets] = []


class ScanResult(CurvesResult):
    """Curves with a `value` belong to the scan; those without are its references."""

    type: Literal["scan"] = "scan"
    over: str
