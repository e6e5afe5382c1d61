"""AUC and bits against a classifier's parameter, a constituent threshold or the training size."""

from dataclasses import replace
from typing import Annotated, Literal, Self

from pydantic import Field, ValidationError, model_validator

from jqexp.core.errors import suggest
from jqexp.core.plugins import error_at
from jqexp.core.work import Work
from jqexp.learning.base import Classifier
from jqexp.results.roc import ScanResult
from jqexp.studies.base import Context, JetCounter
from jqexp.studies.best import AnyScorer, Scorer
from jqexp.studies.comparison import ClassifyingStudy, Comparison
from jqexp.studies.curves import Curves
from jqexp.studies.scoring import score

THRESHOLD, FRACTION = "min_constituent_pt", "training_fraction"


class Scan(ClassifyingStudy):
    """The AUC and the bits of one classifier as one setting changes, all on the same jets."""

    type: Literal["scan"] = "scan"
    classifier: Scorer
    """The classifier or observable that is measured at each value."""
    over: str
    """What changes: a numerical key of the classifier such as `m` or `degree`, the threshold `min_constituent_pt`
    (GeV), or `training_fraction`, the share of the training jets that is used.
    """
    values: Annotated[list[float], Field(min_length=1, max_length=50)]
    """The values that `over` takes, at most 50."""
    references: list[Scorer] = []
    """Classifiers and observables that are measured once, as they are, for comparison."""

    @model_validator(mode="after")
    def _values_fit(self) -> Self:
        known = self.classifier.config_keys() - {"type"} | {THRESHOLD}
        known |= {FRACTION} if isinstance(self.classifier, Classifier) else set()
        if self.over not in known:
            raise error_at(("over",), f"cannot scan '{self.over}'; {suggest(self.over, known)}")
        for index, value in enumerate(self.values):
            if (self.over == THRESHOLD and value < 0) or (self.over == FRACTION and not 0 < value <= 1):
                raise error_at(("values", index), f"{value:g} is no possible {self.over}")
            try:
                self._classifier_at(value)
            except ValidationError as failure:
                raise error_at(("values", index), f"{self.over} = {value:g}: {failure.errors()[0]['msg']}") from None
        return self

    def _classifier_at(self, value: float) -> AnyScorer:
        if self.over in (THRESHOLD, FRACTION):
            return self.classifier
        return self.classifier.model_validate(dict(self.classifier) | {self.over: value})

    def _comparison_at(self, comparison: Comparison, value: float) -> Comparison:
        if self.over == THRESHOLD:
            return replace(comparison, jets=comparison.jets.above(value))
        return (
            replace(comparison, folds=replace(comparison.folds, fraction=value))
            if self.over == FRACTION
            else comparison
        )

    def work(self, jets: JetCounter) -> list[Work]:
        scorers = [*map(self._classifier_at, self.values), *self.references]
        return [each for view in self.views for each in self.training_work(jets, view, scorers)]

    def run(self, context: Context) -> ScanResult:
        found = Curves()
        for view in self.views:
            comparison = self.compare(context, view)
            found.kinematics.append(comparison.kinematic_auc())
            tasks = [(self._comparison_at(comparison, value), self._classifier_at(value)) for value in self.values]
            scores = score(tasks + [(comparison, reference) for reference in self.references])
            for value, scored in zip(self.values, scores, strict=False):
                found.add(scored, value=value, label=f"{self.classifier.type}, {self.over} = {value:g}")
            for scored in scores[len(self.values) :]:
                found.add(scored)
        return ScanResult(classes=self.classes, pt=self.pt, over=self.over, remarks=found.remarks(), **found.fields())
