"""A ROC curve at truth level, from the unfolded weights of the simulation's truth jets."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
from pydantic import model_validator
from scipy.special import ndtri

from jqexp.core.arrays import Floats, Ints, ratio
from jqexp.core.jets import Jets
from jqexp.core.plugins import error_at
from jqexp.core.streams import key, slice_of
from jqexp.corrections.ensemble import unfolding_half
from jqexp.corrections.problem import Measurement
from jqexp.corrections.response import Binning
from jqexp.learning.base import Classifier, Lesson
from jqexp.learning.compute import fit, inputs_for, score_all
from jqexp.observables.base import Observable
from jqexp.observables.formula import Expression
from jqexp.results.base import Verdict
from jqexp.results.roc import Curve, Separation
from jqexp.statistics.performance import Performance
from jqexp.statistics.roc import area, on_grid
from jqexp.statistics.uncertainty import element
from jqexp.studies.base import Context
from jqexp.studies.comparison import ClassifyingStudy, kinematics
from jqexp.studies.scoring import AnyScorer, Scored
from jqexp.studies.summaries import coarse_shares, one_hot
from jqexp.studies.unfolding import CorrectableStudy, Unfolding

_SCORE_BINS, _UNFOLDED_SCORE_BINS = 48, 8
_KINEMATIC_BINS = {"pt": 6, "eta": 4}


def _quantile_edges(values: Floats, count: int) -> Floats:
    return np.quantile(values, np.arange(1, count) / count)


@dataclass(frozen=True)
class ScoreCells:
    """Cells of (half of the events, kinematics, score). A half has score bins of its own, as it may have a model."""

    function: Callable[[Jets], Floats]
    score_edges: list[Floats]
    kinematic_edges: dict[str, Floats]

    @classmethod
    def of(cls, function: Callable[[Jets], Floats], reference: Jets, balance: list[str]) -> "ScoreCells":
        scores, half = function(reference), unfolding_half(reference.group)
        edges = [_quantile_edges(scores[half == side], _SCORE_BINS) for side in (False, True)]
        variables = kinematics(reference)
        return cls(function, edges, {name: _quantile_edges(variables[name], _KINEMATIC_BINS[name]) for name in balance})

    def __call__(self, jets: Jets) -> Any:
        scores, half = self.function(jets), unfolding_half(jets.group)
        cells: Ints = half.astype(np.int64)
        size = 2 * _SCORE_BINS
        for name, edges in self.kinematic_edges.items():
            cells, size = (
                cells * (len(edges) + 1) + np.digitize(kinematics(jets)[name], edges),
                size * (len(edges) + 1),
            )
        rank = np.where(half, *(np.digitize(scores, edges) for edges in self.score_edges[::-1]))
        return one_hot(cells * _SCORE_BINS + rank, size)


def _balanced(positive: Floats, negative: Floats) -> Floats:
    """Score distributions as (class, half, score bin), with overlap weights in each kinematic cell."""
    sums = np.array([positive, negative]).reshape(2, 2, -1, _SCORE_BINS)
    spectra = np.maximum(ratio(sums.sum(axis=(1, 3)), sums.sum(axis=(1, 2, 3))[:, None]), 0)
    weighted = (sums * ratio(spectra[::-1], spectra.sum(axis=0))[:, None, :, None]).sum(axis=2)
    return ratio(weighted, weighted.sum(axis=2, keepdims=True))


def _bits(shares: Floats) -> float:
    """Each half's cross-entropy under a calibration fitted to the other: a parabola in the score's normal rank."""
    rank, losses = ndtri((np.arange(_SCORE_BINS) + 0.5) / _SCORE_BINS), []
    for side in (0, 1):
        positive, negative = np.maximum(shares[:, 1 - side], 1e-6)
        parabola = np.polyfit(
            rank, np.log(positive / negative), 2, w=np.sqrt(positive * negative / (positive + negative))
        )
        odds = np.polyval(parabola, rank)
        losses.append((shares[0, side] @ np.logaddexp(0, -odds) + shares[1, side] @ np.logaddexp(0, odds)) / 2)
    return float(1 - np.mean(losses) / np.log(2))


def _separation(classes: list[str], sums: Mapping[str, Floats]) -> Floats:
    """AUC, bits and the curve. Histograms are accumulated in each half, and the halves averaged."""
    shares = _balanced(*(sums[name] for name in classes))
    passed = np.pad(shares[..., ::-1].cumsum(axis=2), [(0, 0), (0, 0), (1, 0)])
    halves = [[area(fpr, tpr), *on_grid(fpr, tpr)] for tpr, fpr in zip(*passed, strict=True)]
    return np.insert(np.mean(halves, axis=0), 1, _bits(shares))


def must_unfold(scorer: AnyScorer) -> list[Observable]:
    """What an unbinned unfolding must see. All formulas of one basis share it, and so share their unfolding."""
    if isinstance(scorer, Expression):
        return scorer.sources()
    return [scorer] if isinstance(scorer, Observable) else []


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

    def corrected(
        self, scored: Scored, curve: Curve, tag: str, data: Mapping[str, Jets] | None = None
    ) -> tuple[Curve, Performance, list[Verdict]]:
        """The curve at truth level, with the detector-level one beside it; its replicas; its closure tests."""
        assert self.correct
        context, view, scorer = scored.comparison.context, scored.comparison.view, scored.scorer
        edges = np.unique(
            [scored.scores.min(), *_quantile_edges(scored.scores, _UNFOLDED_SCORE_BINS), scored.scores.max()]
        )
        binning = Binning.around(self.pt or (context.definition.min_pt, np.inf), edges)
        measurement = Measurement(scored.function, binning, must_unfold(scorer))
        unfolding = self.unfold(context, view, measurement, data)
        function = scored.function
        if self.correct.unbinned and isinstance(scorer, Classifier):
            function = self._cross_fitted(scorer, unfolding, context)
        reference = unfolding.classes[self.classes[0]].truth
        summaries, tests = unfolding.summaries(
            ScoreCells.of(function, reference, sorted({*self.balance})),
            lambda sums: coarse_shares(sums.reshape(-1, _SCORE_BINS).sum(axis=0)),
            f"{view}, {curve.label}",
        )
        whole = partial(_separation, self.classes)
        numbers, samples = summaries.measure(lambda sums: whole(sums)[:2]), summaries.samples(whole)
        update = {
            "auc": element(numbers, 0),
            "bits": element(numbers, 1),
            "tpr": summaries.measure(lambda sums: whole(sums)[2:]),
            "detector_level": Separation(auc=curve.auc, bits=curve.bits, tpr=curve.tpr),
            "unfolding": unfolding.reports(context, tag),
        }
        return curve.model_copy(update=update), Performance(samples[:, 0], samples[:, 1], samples[:, 2:]), tests

    def _cross_fitted(self, classifier: Classifier, unfolding: Unfolding, context: Context) -> Callable[[Jets], Floats]:
        """A score for each half of the events, learned from the other half's two weighted copies of its truth jets.

        Scored with the weights that it learned from, a classifier would take their noise for a difference.
        """
        copies = [replace(each.truth, weight=each.truth.weight * each.nominal) for each in unfolding.classes.values()]
        comparison = self.comparison_of(context, unfolding.view, *copies)
        jets, folds = comparison.jets, comparison.folds
        inputs, checked = context.share(inputs_for(context, classifier, jets)), slice_of(jets.group, context.seed) < 2
        calls = []
        for side in (False, True):
            other = unfolding_half(jets.group) != side
            rows = np.flatnonzero(other & ~checked), np.flatnonzero(other & checked)
            calls.append(
                (classifier, inputs, Lesson(folds.labels, folds.weights, *rows, key(context.seed, side) % 2**31))
            )
        models = context.map(fit, calls, f"{classifier.title()} at truth level")

        def function(scored: Jets) -> Floats:
            given = context.share(inputs_for(context, classifier, scored))
            scores = context.map(score_all, [(classifier, model, given) for model in models], "scoring truth jets")
            return np.where(unfolding_half(scored.group), scores[1], scores[0])

        return function
