"""ROC curves, AUC and bits of classifiers on views."""

from typing import Annotated, Literal

from pydantic import Field

from jqexp.core.work import Work
from jqexp.observables.base import Observable, SingleObservable
from jqexp.results.roc import Difference, RocResult
from jqexp.studies.base import Context, JetCounter
from jqexp.studies.best import AnyScorer, Best, BestIrcSafe, Scorers, with_members
from jqexp.studies.corrected_roc import CorrectableCurves, must_unfold
from jqexp.studies.curves import Curves
from jqexp.studies.information_loss import capacity_remarks, losses
from jqexp.studies.modified_jets import modified_jets
from jqexp.studies.null_tests import null_test
from jqexp.studies.scoring import score


class Roc(CorrectableCurves):
    """The ROC curve, the AUC and the bits of information of each classifier on each view."""

    type: Literal["roc"] = "roc"
    classifiers: Scorers
    """The classifiers to train, and any single observables to use as scores as they are."""
    modified_observables: list[SingleObservable] = []
    """The observables in which to show the modified jets: the first class, less the share of it that may be jets of the
    second.
    """
    expect: Annotated[float, Field(ge=0, le=1)] | None = None
    """The AUC that every curve should have, which makes the study a null test: 0.5 for classes that should not differ.
    With null, nothing is tested.
    """
    false_alarm_rate: Annotated[float, Field(gt=0, lt=1)] = 0.01
    """With `expect`, the probability that the null test fails by chance. All curves share it equally."""

    def work(self, jets: JetCounter) -> list[Work]:
        # An unbinned correction trains anew at truth level, in each half of the events.
        more = 2 if self.correct and self.correct.unbinned else 0
        trainings = [each for view in self.views for each in self.training_work(jets, view, self.classifiers, more)]
        return [*super().work(jets), *trainings]

    def is_null_test(self) -> bool:
        return self.expect is not None

    def measured(self) -> list[list[Observable]]:
        return list(map(must_unfold, with_members(self.classifiers)))

    def _scorers(self) -> list[AnyScorer]:
        """With `best` comes `best_irc_safe`, if that has several members and they are not all."""
        listed = list(self.classifiers)
        safety = [each.is_irc_safe() for each in listed if not isinstance(each, Best)]
        if Best() in listed and BestIrcSafe() not in listed and 1 < sum(safety) < len(safety):
            listed.append(BestIrcSafe())
        return with_members(listed)

    def run(self, context: Context) -> RocResult:
        found = Curves()
        ids = {}
        shown = []
        remarks = []
        for view in self.views:
            comparison = self.compare(context, view)
            ids[view] = comparison.jets.id
            found.kinematics.append(comparison.kinematic_auc())
            measured = []
            for scored in score([(comparison, scorer) for scorer in self._scorers()]):
                curve = found.add(scored)
                measured.append((curve.bits.value, len(found.curves) - 1, scored))
                found.correct_last(self, scored)
            if self.modified_observables and not self._is_variation:
                _, number, scored = max(measured)
                of_view = modified_jets(self.modified_observables, scored, number)
                shown += of_view
                if not of_view:
                    remarks.append(f"The modified share in '{view}' is too near 0 to show those jets.")
        split = losses(found, context.views, ids)
        return RocResult(
            losses=split,
            classes=self.classes,
            pt=self.pt,
            remarks=capacity_remarks(split) + found.remarks() + remarks,
            modified_jets=shown,
            correction=self.correct and self.correct.type,
            irc_unsafe=_irc_unsafe(found),
            **found.fields(),
        )

    def judge(self, result: RocResult) -> RocResult:
        """Test every curve against `expect`. They share the false-alarm rate equally."""
        if self.expect is None:
            return result
        curves = []
        tests = list(result.tests)
        for curve in result.curves:
            verdict, limit = null_test(curve, self.expect, self.false_alarm_rate / len(result.curves))
            curves.append(curve.model_copy(update={"upper_limit": limit}))
            tests.append(verdict)
        return result.model_copy(update={"curves": curves, "tests": tests})


def _irc_unsafe(found: Curves) -> dict[str, Difference]:
    """For each view that trains both kinds. A `best` stands for its kind; otherwise the curve with the most bits."""

    def standing(number: int) -> tuple[bool, float]:
        curve = found.curves[number]
        return curve.classifier in (Best().type, BestIrcSafe().type), curve.bits.value

    differences = {}
    for view in dict.fromkeys(curve.view for curve in found.curves):
        own = [number for number, curve in enumerate(found.curves) if curve.view == view]
        safe = [number for number in own if found.curves[number].irc_safe]
        unsafe = [number for number in own if number not in safe]
        if all(any(found.curves[number].training_auc is not None for number in side) for side in (unsafe, safe)):
            differences[view] = found.difference(max(unsafe, key=standing), max(safe, key=standing))
    return differences
