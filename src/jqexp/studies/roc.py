"""ROC curves, AUC and bits of classifiers on views."""

from typing import Annotated, Literal

from pydantic import Field

from jqexp.core.plugins import OneOrMore
from jqexp.core.work import Work
from jqexp.observables.base import Observable
from jqexp.results.roc import Difference, RocResult
from jqexp.studies.base import Context, JetCounter
from jqexp.studies.corrected_roc import CorrectableCurves, must_unfold
from jqexp.studies.curves import Curves
from jqexp.studies.information_loss import capacity_remarks, losses
from jqexp.studies.null_tests import null_test
from jqexp.studies.scoring import Scorer, score


class Roc(CorrectableCurves):
    """Each classifier on each view. With `expect`, it is a null test with this `false_alarm_rate` in all."""

    type: Literal["roc"] = "roc"
    classifiers: OneOrMore[Scorer]
    expect: Annotated[float, Field(ge=0, le=1)] | None = None
    false_alarm_rate: Annotated[float, Field(gt=0, lt=1)] = 0.01

    def work(self, jets: JetCounter) -> list[Work]:
        # An unbinned correction trains anew at truth level, in each half of the events.
        more = 2 if self.correct and self.correct.unbinned else 0
        trainings = [each for view in self.views for each in self.training_work(jets, view, self.classifiers, more)]
        return [*super().work(jets), *trainings]

    def measured(self) -> list[list[Observable]]:
        return list(map(must_unfold, self.classifiers))

    def run(self, context: Context) -> RocResult:
        found, ids = Curves(), {}
        for view in self.views:
            comparison = self.compare(context, view)
            ids[view] = comparison.jets.id
            found.kinematics.append(comparison.kinematic_auc())
            for scored in score([(comparison, classifier) for classifier in self.classifiers]):
                found.add(scored)
                found.correct_last(self, scored)
        split = losses(found, context.views, ids)
        return RocResult(
            losses=split,
            classes=self.classes,
            pt=self.pt,
            remarks=capacity_remarks(split) + found.remarks(),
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
    """The first PFN of each view less its first EFN."""
    first = {(curve.view, curve.classifier): index for index, curve in reversed([*enumerate(found.curves)])}
    return {
        view: found.difference(first[view, "pfn"], first[view, "efn"])
        for view in dict.fromkeys(curve.view for curve in found.curves)
        if (view, "pfn") in first and (view, "efn") in first
    }
