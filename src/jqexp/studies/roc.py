"""ROC curves, AUC and bits of classifiers on views."""

from itertools import combinations
from typing import Annotated, Literal

from jqexp.core.plugins import OneOrMore, chosen_from
from jqexp.learning.base import Classifier
from jqexp.observables.base import Observable
from jqexp.results.roc import Curve, Difference, RocResult
from jqexp.statistics.bootstrap import covariance, estimate, spread
from jqexp.statistics.performance import Performance
from jqexp.statistics.roc import FPR
from jqexp.studies.base import Context
from jqexp.studies.comparison import ClassifyingStudy, Comparison

Scorer = Annotated[Classifier | Observable, chosen_from("classifier", "observable")]


class Roc(ClassifyingStudy):
    """Each classifier on each view."""

    type: Literal["roc"] = "roc"
    classifiers: OneOrMore[Scorer]

    def particle_fields(self) -> set[str]:
        return {name for classifier in self.classifiers for name in classifier.particle_fields()}

    def trainings(self) -> int:
        return len(self.views) * self.folds * sum(isinstance(each, Classifier) for each in self.classifiers)

    def run(self, context: Context) -> RocResult:
        curves, performances, kinematics = [], [], []
        for view in self.views:
            comparison = self.compare(context, view)
            kinematics.append(comparison.kinematics())
            for classifier in self.classifiers:
                performances.append(comparison.performance(comparison.scores(classifier)))
                curves.append(curve(comparison, classifier, performances[-1]))
        return RocResult(
            classes=self.classes,
            pt=self.pt,
            fpr=FPR.tolist(),
            curves=curves,
            differences=differences(curves, performances),
            kinematics=kinematics,
        )


def curve(comparison: Comparison, classifier: Classifier | Observable, performance: Performance) -> Curve:
    return Curve(
        view=comparison.view,
        classifier=classifier.type,
        label=classifier.title(),
        jets=comparison.counts(),
        effective_jets=comparison.effective_counts(),
        auc=estimate(performance.auc),
        bits=estimate(performance.bits),
        tpr=performance.tpr[0].tolist(),
        tpr_stat=spread(performance.tpr).tolist(),
        tpr_covariance=covariance(performance.tpr).tolist(),
    )


def differences(curves: list[Curve], performances: list[Performance]) -> list[Difference]:
    """Paired differences of the curves that share a view or a classifier."""
    return [
        Difference(
            first=i,
            second=j,
            auc=estimate(performances[i].auc - performances[j].auc),
            bits=estimate(performances[i].bits - performances[j].bits),
        )
        for i, j in combinations(range(len(curves)), 2)
        if curves[i].view == curves[j].view or curves[i].label == curves[j].label
    ]
