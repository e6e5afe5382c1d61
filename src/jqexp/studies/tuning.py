"""Choosing a subtractor's parameters by the information that it keeps."""

from collections.abc import Mapping
from itertools import product
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
import scipy
from pydantic import Field, PositiveFloat, ValidationError

from jqexp.core.arrays import Floats
from jqexp.core.errors import InputError, suggest
from jqexp.core.plugins import Model, first_error
from jqexp.core.streams import half_of
from jqexp.core.work import Work
from jqexp.corrections.problem import per_jet
from jqexp.learning.particle_classifiers import PFN
from jqexp.reconstruction.views import View
from jqexp.results.subtraction import TuningPoint, TuningResult
from jqexp.studies.base import Context, JetCounter, Need, ViewNames
from jqexp.studies.best import Scorer
from jqexp.studies.comparison import ClassifyingStudy, Comparison
from jqexp.studies.like_classes import own_jets
from jqexp.studies.scoring import score
from jqexp.studies.subtraction_measures import scale_and_resolution

MAX_POINTS = 200


class Range(Model):
    """A span of values that a `tuning` study tries for one key of the subtractor."""

    low: float
    """Where the span starts, in the unit of that key."""
    high: float
    """Where the span ends, in the unit of that key."""


class Tuning(ClassifyingStudy):
    """Varies a subtractor's keys, and chooses the point that keeps the most bits of information.

    The choice is made on half of the events, and measured again on the other half.
    """

    type: Literal["tuning"] = "tuning"
    needs_the_same_jets: ClassVar[bool] = True
    views: Annotated[ViewNames, Field(max_length=1)]
    """The one view whose subtractor is varied. It must be a cone, so that every point has the same jets."""
    parameters: Annotated[dict[str, Annotated[list[Any], Field(min_length=1)] | Range], Field(min_length=1)]
    """The subtractor's keys to vary, each with a list of values or a range `{low: ..., high: ...}`. Lists are combined
    as a grid, of at most 200 points in all.
    """
    points: Annotated[int, Field(ge=2, le=MAX_POINTS)] = 8
    """The number of evenly spread choices that fill the ranges, for each point of the lists' grid."""
    classifier: Scorer = PFN()
    """The classifier or observable that measures the bits at each point."""
    max_resolution: PositiveFloat | None = None
    """Only points whose relative pT resolution is within this can win; if there is none, the best resolved does. It is
    that of the second class, or of the first if only that is embedded. Null sets no limit.
    """

    def _choices(self) -> dict[str, dict[str, Any]]:
        """The parameters at each point, by the name of its view."""
        lists = {name: values for name, values in self.parameters.items() if isinstance(values, list)}
        ranges = {name: span for name, span in self.parameters.items() if isinstance(span, Range)}
        places = (
            scipy.stats.qmc.Halton(len(ranges), scramble=False).random(self.points + 1)[1:]
            if ranges
            else np.empty((1, 0))
        )
        if len(places) * np.prod([float(len(values)) for values in lists.values()]) > MAX_POINTS:
            raise InputError(f"a tuning may have at most {MAX_POINTS} points")
        choices = [
            dict(zip(lists, values, strict=True))
            | {n: float(f"{s.low + u * (s.high - s.low):.3g}") for (n, s), u in zip(ranges.items(), place, strict=True)}
            for values, place in product(product(*lists.values()), places)
        ]
        return {f"{self.views[0]} ({', '.join(f'{k}={v}' for k, v in each.items())})": each for each in choices}

    def derived_views(self, views: Mapping[str, View]) -> dict[str, View]:
        if (base := views.get(self.views[0])) is None:
            raise InputError(f"no view '{self.views[0]}'; {suggest(self.views[0], views)}")
        if base.cone is None or (subtractor := base.subtract) is None:
            raise InputError(
                f"'{self.views[0]}' must be a cone with a subtractor, so that every point has the same jets"
            )
        given = {name: value for name, value in subtractor if name in subtractor.model_fields_set}
        try:
            varied = {name: subtractor.model_validate(given | each) for name, each in self._choices().items()}
        except ValidationError as failure:
            raise InputError(f"parameters.{first_error(failure)}") from None
        return {name: base.model_copy(update={"subtract": each}) for name, each in varied.items()}

    def needs(self) -> list[Need]:
        return [self.need(sample, view) for view in self._choices() for sample in self.classes]

    def scored_views(self) -> list[str]:
        return list(self._choices())

    def work(self, jets: JetCounter) -> list[Work]:
        return [each for view in self._choices() for each in self.training_work(jets, view, [self.classifier])]

    def run(self, context: Context) -> TuningResult:
        points, functions = [], []
        for view, parameters in self._choices().items():
            (scored,) = score([(self._half(context, view, 0), self.classifier)])
            points.append(self._point(parameters, scored.comparison, scored.scores))
            functions.append(scored.function)
        allowed = [i for i, each in enumerate(points) if each.resolution.value <= (self.max_resolution or np.inf)]
        remarks = [] if allowed else ["No point reaches max_resolution, so the one with the best resolution is chosen."]
        best_resolved = min(range(len(points)), key=lambda i: points[i].resolution.value)
        chosen = max(allowed, key=lambda i: points[i].bits.value, default=best_resolved)
        if self._nominal is not None and self._nominal.chosen < len(points):
            # A systematic is the shift of the point that was chosen, not the step to another.
            chosen = self._nominal.chosen
        fresh = self._half(context, list(self._choices())[chosen], 1)
        (scores,) = per_jet(context, functions[chosen], [context.share(fresh.jets)], "scoring fresh jets")
        return TuningResult(
            classes=self.classes,
            pt=self.pt,
            remarks=remarks,
            view=self.views[0],
            classifier=self.classifier.title(),
            max_resolution=self.max_resolution,
            points=points,
            chosen=chosen,
            confirmed=self._point(points[chosen].parameters, fresh, scores.load()),
        )

    def _half(self, context: Context, view: str, side: int) -> Comparison:
        comparison = self.compare(context, view)
        return comparison.select(half_of(comparison.jets.group, "tuning") == side)

    def _point(self, parameters: dict[str, Any], comparison: Comparison, scores: Floats) -> TuningPoint:
        """The pT resolution is that of the class on which a response would be built, in the same half of the events."""
        context = comparison.context
        reference = max(reversed(self.classes), key=context.is_embedded)
        jets = own_jets(context, reference, comparison.view, self.pt)
        jets = jets.select(np.isin(jets.group, comparison.jets.group))
        scale, resolution = scale_and_resolution(jets, comparison.bootstrap)
        performance = comparison.performance(scores)
        auc = performance.auc.estimate()
        bits = performance.bits.estimate()
        return TuningPoint(parameters=parameters, auc=auc, bits=bits, scale=scale, resolution=resolution)
