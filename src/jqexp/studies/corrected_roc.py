"""A ROC curve at truth level, from the unfolded weights of the simulation's truth jets."""

from dataclasses import dataclass
from functools import partial
from operator import itemgetter
from typing import Self

import numpy as np
from pydantic import model_validator

from jqexp.core.arrays import Floats
from jqexp.core.compute import Compute, Here
from jqexp.core.jets import Jets
from jqexp.core.plugins import error_at
from jqexp.core.streams import SIDES, key
from jqexp.corrections.errors.propagation import ClassSums
from jqexp.corrections.problem import Target, Variable
from jqexp.corrections.unbinned.sampling import unfolding_half
from jqexp.learning.base import Classifier, Lesson, Parameters
from jqexp.learning.compute import fit, inputs_for, score_all
from jqexp.observables.base import Observable
from jqexp.observables.binning import BINS
from jqexp.observables.formula import Expression
from jqexp.results.base import Verdict
from jqexp.results.roc import Curve, Separation
from jqexp.statistics.performance import Performance
from jqexp.studies.best import AnyScorer, Best
from jqexp.studies.comparison import ClassifyingStudy
from jqexp.studies.released import Released
from jqexp.studies.review import InBins, Look, Shown, reviews
from jqexp.studies.score_entries import ScoreEntries, corrected_separation, score_shares
from jqexp.studies.scoring import Scored
from jqexp.studies.unfolding import CorrectableStudy
from jqexp.studies.unfolding_reports import reports

# A binned method unfolds this many equally filled bins of the score.
_UNFOLDED_SCORE_BINS = 8
_VALIDATION_SLICES = 2


def must_unfold(scorer: AnyScorer) -> list[Observable]:
    """What an unbinned unfolding must see. All formulas of one basis share it, and so share their unfolding."""
    if isinstance(scorer, Best):
        needed = [each for member in scorer.members for each in must_unfold(member)]
        return [each for number, each in enumerate(needed) if each not in needed[:number]]
    if isinstance(scorer, Expression):
        return scorer.sources()
    return [scorer] if isinstance(scorer, Observable) else []


@dataclass(frozen=True)
class Corrected:
    """A curve at truth level with the detector-level one beside it, its errors by source, and its closure tests."""

    curve: Curve
    performance: Performance
    tests: list[Verdict]


class CorrectableCurves(ClassifyingStudy, CorrectableStudy):
    """A classifying study whose curves can be corrected."""

    @model_validator(mode="after")
    def _factors_for_each_class(self) -> Self:
        correct = self.correct
        if correct and correct.type == "bin_by_bin" and len(set(map(correct.response_of, self.classes))) < 2:
            message = (
                "a bin-by-bin ROC curve needs a response for each class, such as {aa: quenched_mc, pp: vacuum_mc}: "
                "common factors can move the AUC the wrong way. Or use bayes or omnifold"
            )
            raise error_at(("correct", "response"), message)
        return self

    def corrected(self, scored: Scored, curve: Curve, tag: str) -> Corrected:
        assert self.correct
        context = scored.comparison.context
        view = scored.comparison.view
        low, high = self.windows(context, view)
        edges = np.unique(np.quantile(scored.scores, np.linspace(0, 1, _UNFOLDED_SCORE_BINS + 1))).tolist()
        if len(edges) == 1:
            edges.append(edges[0] + 1)
        target = Target(scored.function, edges, [low, high], must_unfold(scored.scorer))
        seen = self.seen(target, [scored.scorer] if isinstance(scored.scorer, Observable) else [])
        unfolding = self.unfold(context, view, target, seen)

        classes = [each.truth_jets((low, high), each.bounded_share(), context) for each in unfolding.classes.values()]
        function = scored.function
        if self.correct.unbinned and isinstance(scored.scorer, Classifier):
            function = self.cross_fitted(scored.scorer, classes, context)
        measurement = self.measurement(function, (low, high), classes, context)

        prefix = f"{view}, {curve.label}"
        unjudged = unfolding.sums(measurement, context)
        sums, verdicts = unjudged.judged(score_shares, self.correct.tolerance, prefix)
        performance = self.separation(sums)

        found = {}
        if not self._is_variation:
            # Equally filled bins of a score have edges of no interest, so they are shown by their number.
            bins = Shown("", "Score, in equally filled bins", range(len(edges)), itemgetter(BINS))
            groups = Shown("", "Score, in equally filled bins", range(len(score_shares(sums.first)) + 1), score_shares)
            at_detector = Look(InBins(scored.function, edges, (low, high)), [bins])
            pt = self.reviewed_pt(context, high)
            found = reviews(unfolding, at_detector, Look(measurement, [groups]), unjudged, pt, context)
        has_all_events = self.unfolded_events() is None
        window = low, high
        released = Released(view, self.correct, unfolding, seen, window, window, has_all_events, curve.label, tag)
        update = dict(performance.record()) | {
            "detector_level": Separation(**{name: getattr(curve, name) for name in Separation.model_fields}),
            "unfolding": reports(released, found, context),
        }
        return Corrected(curve.model_copy(update=update), performance, unfolding.verdicts(prefix) + verdicts)

    def cross_fitted(self, classifier: Classifier, classes: list[Jets], context: Compute) -> Variable:
        """A score for each half of the events, learned from the other half's two weighted copies of its truth jets.

        Scored with the weights that it learned from, a classifier would take their noise for a difference.
        """
        jets, folds = self.balanced(context.seed, *classes)
        inputs = context.share(inputs_for(context, classifier, jets))
        is_checked = folds.slices < _VALIDATION_SLICES
        calls = []
        for side in SIDES:
            is_other = unfolding_half(jets.group) != side
            training = np.flatnonzero(is_other & ~is_checked)
            validation = np.flatnonzero(is_other & is_checked)
            seed = key(context.seed, bool(side)) % 2**31
            calls.append((classifier, inputs, Lesson(folds.labels, folds.weights, training, validation, seed)))
        return _ScoreByHalf(classifier, context.map(fit, calls, f"{classifier.title()} at truth level"))

    def measurement(
        self, score: Variable, pt: tuple[float, float], classes: list[Jets], context: Compute
    ) -> ScoreEntries:
        """Fitted to both `classes`' truth jets, which have their unfolded weights."""
        jets = Jets.concatenate(classes)
        call = score, pt, sorted({*self.balance}), context.share(jets), np.arange(len(jets)) < len(classes[0])
        (measurement,) = context.map(ScoreEntries.fit, [call], "calibrating the score")
        return measurement

    def separation(self, sums: ClassSums) -> Performance:
        return Performance.of(sums.measure(partial(corrected_separation, self.classes[0], self.classes[1])))


@dataclass(frozen=True)
class _ScoreByHalf:
    """A model for each half of the events."""

    classifier: Classifier
    models: list[Parameters]

    def __call__(self, jets: Jets) -> Floats:
        scores = np.empty(len(jets))
        for side, model in enumerate(self.models):
            is_own = unfolding_half(jets.group) == side
            if is_own.any():
                inputs = inputs_for(Here(), self.classifier, jets.select(is_own))
                scores[is_own] = score_all(self.classifier, model, inputs)
        return scores
