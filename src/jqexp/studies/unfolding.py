"""Studies that can correct their result to truth level."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from itertools import product
from typing import Annotated, Self

import numpy as np
from pydantic import model_validator

from jqexp.core.errors import InputError
from jqexp.core.pieces import Choice, Pieces, subsets
from jqexp.core.plugins import chosen_from, error_at
from jqexp.core.work import Work
from jqexp.corrections.base import Correction
from jqexp.corrections.composition import Composition, stored_columns
from jqexp.corrections.counted import Counted, lowest_clean_pt
from jqexp.corrections.errors.closure import ClosureTest
from jqexp.corrections.errors.driver import Wanted
from jqexp.corrections.errors.independence import require_one_prior, share_events
from jqexp.corrections.errors.unfolding import Recipe, Unfolding
from jqexp.corrections.fitted_factor import JetColumns
from jqexp.corrections.problem import Problem, Source, Target
from jqexp.observables.base import Observable
from jqexp.reconstruction.views import View, is_found_in_detector, tag_of
from jqexp.statistics.bootstrap import Bootstrap
from jqexp.studies.base import Context, JetCounter, Need
from jqexp.studies.class_views import view_of
from jqexp.studies.like_classes import ComparingStudy, background_jets, mixed_need, own_pieces, require_few_overlaps
from jqexp.studies.released import Seen

_REVIEWED_BEYOND = 2.0
# Without a pT window. Over this factor a jet spectrum falls by 10^5.
_REVIEWED_RANGE = 10.0
# They give the error of the combinatorial jets' number to 10%.
_REPLICAS_OF_BACKGROUND = 50


class CorrectableStudy(ComparingStudy):
    """A study that can correct its result to truth level."""

    correct: Annotated[Correction, chosen_from("correction")] | None = None
    """One of the correction types, which takes the result to truth level. A class's response is seen in its view."""

    @model_validator(mode="after")
    def _names_the_classes(self) -> Self:
        correct = self.correct
        if correct and isinstance(correct.response, dict) and set(correct.response) != set(self.classes):
            raise error_at(("correct", "response"), f"give one response for each of: {', '.join(self.classes)}")
        for key in ("closure_samples", "detector_pt"):
            by_class = getattr(correct, key, None)
            if isinstance(by_class, dict) and set(by_class) - set(self.classes):
                raise error_at(("correct", key), f"the classes are: {', '.join(self.classes)}")
        return self

    @abstractmethod
    def measured(self) -> list[list[Observable]]:
        """For each result that it corrects, the observables that an unbinned unfolding must see."""

    def unfolded_events(self) -> Choice | None:
        """Which of a class's events are unfolded, if not all."""
        return None

    def needs(self) -> list[Need]:
        needs = super().needs()
        if self.correct is None:
            return needs
        for view, name in product(self.views, self.classes):
            for sample in (self.correct.response_of(name), *self.correct.closure_samples_of(name, self.classes)):
                for level in (view_of(view, name), self.correct.to):
                    needs.append(self.need(sample, level, ("correct", "correct")))
        return needs

    def mixed_needs(self, is_embedded: Callable[[str], bool], views: Mapping[str, View]) -> list[Need]:
        needs = super().mixed_needs(is_embedded, views)
        if self.correct is None or not self.correct.takes_negative_weights():
            return needs
        for view, name in product(self.views, self.classes):
            if self._lacks_background(name, view_of(view, name), is_embedded, views):
                needs += mixed_need(name, view_of(view, name), views)
        return needs

    def _lacks_background(
        self, name: str, view: str, is_embedded: Callable[[str], bool], views: Mapping[str, View]
    ) -> bool:
        """Return whether this class holds jets of the background, which its embedded response leaves out."""
        assert self.correct
        is_measured = not is_embedded(name) and is_found_in_detector(view, views)
        return is_measured and is_embedded(self.correct.response_of(name))

    def counts_events(self) -> bool:
        """A release can give yields."""
        return bool(self.correct and self.correct.export)

    def reported_views(self) -> list[str]:
        return [self.correct.to] if self.correct else super().reported_views()

    def work(self, jets: JetCounter) -> list[Work]:
        works = super().work(jets)
        for view, name, measured in product(self.views, self.classes, self.measured()) if self.correct else []:
            works += self._recipe().work(name, view_of(view, name), measured, jets)
        return works

    def check(self, context: Context) -> None:
        super().check(context)
        if self.correct is None:
            return
        for view in self.views:
            for name in self.classes:
                self._require_jets(context, name, view)
                self._require_independence(context, name, view)
                self._require_few_overlaps(context, name, view)
            responses = {self.correct.response_of(name): self._response(context, name, view) for name in self.classes}
            if self.correct.unbinned and len(responses) > 1:
                require_one_prior(responses, context)

    def unfold(self, context: Context, view: str, target: Target, seen: Seen) -> Unfolding:
        def other_simulation(test: ClosureTest) -> Source:
            return self._simulation(context, test.sample, test.of_class, view)

        problems = {
            name: Problem(name, self._data(context, name, view), self._response(context, name, view), target)
            for name in self.classes
        }
        return self._recipe(seen).run(problems, other_simulation, context)

    def seen(self, target: Target, measured: list[Observable]) -> Seen:
        assert self.correct
        return Seen(self.correct.looks_at(target.observables) if self.correct.unbinned else measured, measured)

    def reviewed_pt(self, context: Context, highest: float) -> tuple[float, float]:
        """From the softest stored truth jet to well above the `highest` reported one, from where jets move down."""
        assert self.correct
        lowest = context.definition_of(self.correct.to).min_pt
        return lowest, _REVIEWED_BEYOND * highest if np.isfinite(highest) else _REVIEWED_RANGE * max(lowest, 10)

    def windows(self, context: Context, view: str) -> list[float]:
        """The edges of the pT windows. Without `pt` there is one, which holds every stored jet."""
        if self.pt:
            return list(self.pt)
        views = [self.correct.to] if self.correct else [view_of(view, name) for name in self.classes]
        return [min(context.definition_of(each).min_pt for each in views), np.inf]

    def _recipe(self, seen: Seen | None = None) -> Recipe:
        assert self.correct
        if self._is_variation:
            return Recipe(self.correct, self.classes, Wanted(), self.unfolded_events())
        replicas = self.correct.replica_count(self.replicas)
        wanted = Wanted(
            replicas,
            statistical_shares=True,
            variations=True,
            unresolved=True,
            unseen=True,
            refolding=self.correct.closure,
            iteration_scan=True,
            released_tilts=seen.tilted() if seen and self.correct.export else (),
        )
        return Recipe(self.correct, self.classes, wanted, self.unfolded_events())

    def _detector_pt(self, context: Context, name: str, view: str) -> tuple[float, float] | None:
        """The range of a class's detector level. Only the jets of a response that is embedded need a default one."""
        assert self.correct
        given = self.correct.detector_pt_of(name)
        response = self.correct.response_of(name)
        if given or not context.is_embedded(response):
            return given
        (pieces,) = context.pieces(response, view_of(view, name))
        stored_from = context.definition_of(view_of(view, name)).min_pt
        lowest = lowest_clean_pt(pieces, stored_from, self.correct.takes_negative_weights(), context)
        return (lowest, np.inf) if lowest > stored_from else None

    def _data(self, context: Context, name: str, view: str) -> Source:
        assert self.correct
        choice = self.unfolded_events()

        def unfolded(pieces: Pieces) -> Pieces:
            return subsets(pieces, choice) if choice else pieces

        own = view_of(view, name)
        (measured,) = context.pieces(name, own)
        counted = Counted(self._detector_pt(context, name, view), context.is_embedded(name))
        data = Source.of(context, unfolded(measured), counted=counted)
        if not self._lacks_background(name, own, context.is_embedded, context.views):
            return data
        if not self.correct.takes_negative_weights():
            if tag_of(own, context.views):
                raise InputError("this method cannot subtract the jets that are uncorrelated with a tag")
            return data
        if data.count() == 0:
            return data
        response = self.correct.response_of(name)
        background = background_jets(context, name, own, response, own)
        window = counted.pt or (context.definition_of(own).min_pt, np.inf)
        bootstrap = Bootstrap(context.seed, _REPLICAS_OF_BACKGROUND)
        fitted = Composition.of(context, measured, own_pieces(context, response, own), background, window, bootstrap)
        return data.less(unfolded(fitted.fitted_background(background)), fitted.background_error(window), context)

    def _simulation(self, context: Context, sample: str, name: str, view: str) -> Source:
        """As the class `name` is seen."""
        assert self.correct
        detector, truth = context.pieces(sample, view_of(view, name), self.correct.to)
        counted = Counted(self._detector_pt(context, name, view), context.is_embedded(sample))
        return Source.of(context, detector, truth, counted)

    def _response(self, context: Context, name: str, view: str) -> Source:
        assert self.correct
        return self._simulation(context, self.correct.response_of(name), name, view)

    def _require_few_overlaps(self, context: Context, name: str, view: str) -> None:
        """Look at the measured jets that are unfolded, and that have the pT of the lowest window."""
        assert self.correct
        own = view_of(view, name)
        if tag_of(own, context.views) or not self._lacks_background(name, own, context.is_embedded, context.views):
            return
        (measured,) = context.pieces(name, own)
        lowest = self.compared_windows(context, view)[0]
        jets = JetColumns.concatenate([part.load().within(*lowest) for part in stored_columns(context, measured)])
        counted = self._detector_pt(context, name, view) or lowest
        require_few_overlaps(jets.within(*counted), name, self.correct.response_of(name))

    def _require_jets(self, context: Context, name: str, view: str) -> None:
        data = self._data(context, name, view)
        if data.counted.pt and data.count() == 0:
            raise InputError(
                f"no jet of '{name}' lies in the detector-level range, which starts at {data.counted.pt[0]:g} GeV; "
                "set 'correct.detector_pt'"
            )

    def _require_independence(self, context: Context, name: str, view: str) -> None:
        assert self.correct
        others = {name: self._data(context, name, view)}
        for sample in self.correct.closure_samples_of(name, self.classes):
            others[sample] = self._simulation(context, sample, name, view)
        response = self._response(context, name, view)
        calls = [(response.rows, other.own_rows) for other in others.values()]
        for sample, is_shared in zip(others, context.map(share_events, calls, "comparing events"), strict=True):
            if is_shared:
                raise InputError(
                    f"'{sample}' and the response '{self.correct.response_of(name)}' hold the same events; use an "
                    "independent simulation, or a sample's .even half as data and its .odd half as response"
                )
