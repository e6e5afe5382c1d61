"""The checks that every range of pT which a result names is filled as a whole.

A bin that holds only some of its jets is still divided by its whole width, and published with its own edges.

Bins and cuts may be any formula of the jet's pT and the tag's. So the checks do not solve for the range that one
names. They try it on a grid of both pT, which has a point just below and just above every edge that the study gives.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import reduce

import numpy as np

from jqexp.config.samples import Sample
from jqexp.core.arrays import Array, Floats, Mask
from jqexp.core.errors import InputError
from jqexp.core.plugins import error_at
from jqexp.observables.base import Measurable
from jqexp.observables.directions import Balance
from jqexp.observables.groomed import AfterGrooming
from jqexp.observables.jet_formulas import InJetValues, JetExpression
from jqexp.observables.jet_parts import Fragmentation
from jqexp.observables.shapes import JetPt
from jqexp.readers.expression import Term, parse, parse_cuts
from jqexp.reconstruction.clustering import JetDefinition
from jqexp.reconstruction.tags import TAG_PT, Hadron, LeadingJet
from jqexp.reconstruction.views import View, definition_of, lineage, tag_of
from jqexp.studies.base import Study
from jqexp.studies.class_views import view_of
from jqexp.studies.scan import THRESHOLD, Scan
from jqexp.studies.spectrum_keys import SpectrumKeys
from jqexp.studies.unfolding import CorrectableStudy

# In GeV, from below any particle to above any jet. The factor keeps these points off round numbers, which are edges.
_SPREAD = np.pi * np.geomspace(1e-4, 1e4, 200)
# The relative distance from an edge to the points beside it. It lets 0.32 times 100 GeV count as 32 GeV.
_BESIDE = 1e-6
_NUMBER = re.compile(r"\d+\.?\d*(?:e[-+]?\d+)?")

Place = tuple[str, ...]
Range = tuple[float, float]


@dataclass(frozen=True)
class StoredJets:
    """The jets of one `view`: from `min_pt` up, in events with a tag in the window `tag_pt` if the view has one.

    If the view `is_cone`, the threshold acts on the anchor's pT, and the cone's own pT may have any value.
    """

    view: str
    min_pt: float
    tag_pt: Range | None = None
    is_cone: bool = False

    @classmethod
    def of(cls, view: str, views: Mapping[str, View], jets: JetDefinition) -> "StoredJets":
        tag = tag_of(view, views)
        return cls(view, definition_of(view, views, jets).min_pt, tag.pt if tag else None, bool(views[view].cone))

    def threshold(self) -> str:
        return f"jets.min_pt ({self.min_pt:g}), where the view '{self.view}' has no jets"


@dataclass(frozen=True)
class _Axis:
    """A spectrum's bins or its slices, with the `place` of their edges in the study."""

    place: Place
    observable: Measurable
    edges: list[float]


def check_pt_ranges(
    study: Study, samples: Mapping[str, Sample], views: Mapping[str, View], jets: JetDefinition
) -> None:
    """Raise at the study's key if it names a range of pT that its views fill only in part.

    `samples` holds the sample of each of the study's needs, under the need's name for it.
    """
    stored = {need.view: StoredJets.of(need.view, views, jets) for need in study.needs()}
    for each in stored.values():
        check_jet_ranges(study, each)
    for need in study.needs():
        _check_constituents(study, need.view, views[need.view], samples[need.sample])
        _check_hadrons(need.view, views[lineage(need.view, views)[-1]], samples[need.sample])
    for view in study.views:
        own_views = {name: view_of(view, name) for name in study.classes}
        # A tuning reads variants of its view, and not the view itself.
        if stored.keys() >= set(own_views.values()):
            _check_thresholds(study, {name: stored[own] for name, own in own_views.items()}, stored)


def check_tag_window(view: View, min_pt: float) -> None:
    """Raise at the view's key if its leading jet may be softer than any jet that is found."""
    if isinstance(view.tag, LeadingJet) and view.tag.pt[0] < min_pt:
        raise error_at(("tag", "pt"), f"the window starts below jets.min_pt ({min_pt:g}), where no jets are found")


def require_stored(pt: Range | None, stored: StoredJets) -> None:
    """Raise `InputError` if a window that a caller asks for starts below the stored jets."""
    if pt and pt[0] < stored.min_pt:
        raise InputError(f"the window starts below {stored.threshold()}")


def check_jet_ranges(study: Study, stored: StoredJets) -> None:
    """Raise at the study's key if its window, its bins, its slices or its cut reach beyond these jets."""
    try:
        require_stored(study.pt_range(), stored)
    except InputError as problem:
        raise error_at(("pt",), str(problem)) from None
    grid = _Grid.of(study, stored)
    is_lacking = grid.selected(study) & (grid.jet < stored.min_pt)
    for each in _axes(study):
        _check_cuts_of_axis(each, study, grid)
    axis = _jet_axis(study, grid)
    if axis and (is_lacking & grid.binned(study)).any():
        advice = "start them higher, or lower jets.min_pt"
        if stored.tag_pt and not study.pt:
            advice += (
                f". For a ratio to the tag's pT, you may state the cut on the jets as 'pt', from {stored.min_pt:g}"
            )
        raise error_at(
            axis.place, f"these bins of {axis.observable.title()} reach below {stored.threshold()}; {advice}"
        )
    # A cut that the softest jets pass, such as `pt < 100`, names no lower end.
    if is_lacking.any() and not is_lacking[0].any() and _counts_jets_outside_its_bins(study, axis):
        raise error_at(("where",), f"this range starts below {stored.threshold()}")


def selected_range(study: Study, stored: StoredJets, pt: Range) -> Range:
    """Return the part of this range of the jets' pT that the study's cut leaves."""
    grid = _Grid.of(study, stored)
    passes = np.asarray(grid.selected(study.model_copy(update={"pt": None})).any(axis=1))
    # The grid's points lie just beside the cut's own numbers.
    low, high = (float(f"{end:.5g}") for end in grid.jet[passes, 0][[0, -1]])
    return pt[0] if passes[0] else max(low, pt[0]), pt[1] if passes[-1] else min(high, pt[1])


@dataclass(frozen=True)
class _Grid:
    """A column of values of the `jet`'s pT, and a row of values of the `tag`'s, in GeV.

    A formula of them is a column, a row or a table, so its shape tells which of the two it depends on.
    """

    jet: Floats
    tag: Floats
    stored: StoredJets

    @classmethod
    def of(cls, study: Study, stored: StoredJets) -> "_Grid":
        edges = [stored.min_pt, *(study.pt or ()), *(stored.tag_pt or ()), *_numbers_in(study.where)]
        for axis in _axes(study):
            edges += axis.edges
        points = _points_beside(edges)
        return cls(points[:, np.newaxis], points[np.newaxis, :], stored)

    def values(self, observable: Measurable) -> Array | None:
        """Return the observable on the grid, or None if it depends on more than the two pT."""
        if isinstance(observable, AfterGrooming):
            # A groomed jet keeps the pT of the whole jet.
            return self.values(observable.of)
        if isinstance(observable, JetPt) and not self.stored.is_cone:
            return self.jet
        if isinstance(observable, Balance) and self.stored.tag_pt:
            return self.jet / self.tag
        if isinstance(observable, JetExpression):
            formula = parse(observable.formula)
            names = self._names(formula, observable)
            return formula.numbers(names) if names else None
        return None

    def _names(self, term: Term, owner: InJetValues) -> dict[str, Array]:
        """Return the values of all names in a part of the owner's text, or nothing if one is not on the grid."""
        known: dict[str, Array | None] = {"anchor_pt": self.jet}
        if self.stored.tag_pt:
            known[TAG_PT] = self.tag
        known |= {name: self.values(observable) for name, observable in owner.observables().items()}
        found = {name: values for name in term.names if (values := known.get(name)) is not None}
        return found if found.keys() == term.names else {}

    def cuts(self, study: Study) -> dict[str, Mask]:
        """Return the windows, and the conditions under `where` that are on the grid, each under its description."""
        cuts = {}
        if window := study.pt_range():
            cuts[f"the study's 'pt' window, {window[0]:g} to {window[1]:g} GeV"] = _within(self.jet, window)
        if window := self.stored.tag_pt:
            cuts[f"the tag's window, {window[0]:g} to {window[1]:g} GeV"] = _within(self.tag, window)
        if cut := study.cut():
            for term in parse_cuts(cut.where):
                if names := self._names(term, cut):
                    cuts[f"the cut '{term.text}'"] = term(names)
        return cuts

    def selected(self, study: Study) -> Mask:
        """Return where all of the study's `cuts` hold."""
        return reduce(np.logical_and, self.cuts(study).values(), np.ones(self.jet.shape, bool))

    def binned(self, study: Study) -> Mask:
        """Return where a jet can lie within the study's bins and its slices."""
        is_inside = np.ones(self.jet.shape, bool)
        for axis in _axes(study):
            if (values := self.values(axis.observable)) is not None:
                is_inside = is_inside & _within(values, axis.edges)
        return is_inside


def _axes(study: Study) -> list[_Axis]:
    if not isinstance(study, SpectrumKeys):
        return []
    axes = [_Axis(("bins",), study.observable, study.bins)]
    if study.against:
        axes.append(_Axis(("against", "bins"), study.against.observable, study.against.bins))
    return axes


def _jet_axis(study: Study, grid: _Grid) -> _Axis | None:
    """Return the axis whose edges name a range of the jet's pT. If both do, that is the slices'."""
    for axis in reversed(_axes(study)):
        values = grid.values(axis.observable)
        if values is not None and len(values) == len(grid.jet):
            return axis
    return None


def _counts_jets_outside_its_bins(study: Study, jet_axis: _Axis | None) -> bool:
    """Return whether jets enter the result even if their pT puts them in none of its bins."""
    if jet_axis is None:
        return True
    return jet_axis.place == ("bins",) and isinstance(study, SpectrumKeys) and study.normalise == "jets"


def _check_cuts_of_axis(axis: _Axis, study: Study, grid: _Grid) -> None:
    """Raise if bins of one pT are cut into by a window or a condition on that same pT."""
    values = grid.values(axis.observable)
    # A cut on the jet's pT is part of the definition of a balance, as a cut on the tag's pT is.
    if values is None or values.shape not in (grid.jet.shape, grid.tag.shape):
        return
    title = axis.observable.title()
    for description, passes in grid.cuts(study).items():
        if passes.shape == values.shape and (_within(values, axis.edges) & ~passes).any():
            raise error_at(axis.place, f"these bins of {title} reach beyond {description}, and would lack jets")
    if values.shape != grid.jet.shape:
        return
    for edge in list(study.pt or [])[1:-1]:
        above = np.searchsorted(grid.jet.ravel(), edge)
        lower, upper = np.digitize(values[above - 1 : above + 1, 0], axis.edges)
        if lower == upper and 0 < lower < len(axis.edges):
            message = f"two 'pt' windows meet at {edge:g} GeV, inside one of these bins of {title}; make that an edge"
            raise error_at(axis.place, message)


def _check_thresholds(study: Study, by_class: Mapping[str, StoredJets], stored: Mapping[str, StoredJets]) -> None:
    """Raise if the views that enter one result start at different pT, and the study names no range that all have."""
    correct = study.correct if isinstance(study, CorrectableStudy) else None
    lowest = stored[correct.to] if correct else min(by_class.values(), key=lambda each: each.min_pt)
    for name, own in by_class.items():
        detector_pt = correct.detector_pt_of(name) if correct else None
        if detector_pt and detector_pt[0] < own.min_pt:
            raise error_at(("correct", "detector_pt"), f"the range starts below {own.threshold()}")
        if own.min_pt <= lowest.min_pt:
            continue
        grid = _Grid.of(study, own)
        is_lacking = grid.selected(study) & (grid.jet < own.min_pt)
        if is_lacking.any() and _counts_jets_outside_its_bins(study, _jet_axis(study, grid)):
            message = (
                f"without a window, the result is for the jets of '{lowest.view}' from {lowest.min_pt:g} GeV. That is "
                f"below {own.threshold()}; give a window"
            )
            raise error_at(("pt",), message)


def _check_constituents(study: Study, name: str, view: View, sample: Sample) -> None:
    """Raise if the study names a pT of constituents that this view of a sample has removed."""
    threshold = max(view.min_constituent_pt, view.from_jets.min_pt if view.from_jets else 0)
    cause = f"{threshold:g} GeV, where the constituents of the view '{name}' start"
    if isinstance(study, Scan) and study.over == THRESHOLD and min(study.values) < threshold:
        raise error_at(("values",), f"a threshold of {min(study.values):g} GeV is below {cause}")
    for axis in _axes(study):
        observable = axis.observable.of if isinstance(axis.observable, AfterGrooming) else axis.observable
        if not (isinstance(observable, Fragmentation) and observable.variable == "pt"):
            continue
        if axis.edges[0] < threshold:
            raise error_at(axis.place, f"these bins start below {cause}")
        cut = _particle_cut_within((axis.edges[0], axis.edges[-1]), view, sample)
        if cut and not view.from_jets:
            raise error_at(axis.place, f"these bins reach beyond the cut '{cut.text}' on the particles of '{name}'")


def _check_hadrons(name: str, anchor: View, sample: Sample) -> None:
    """Raise if a trigger hadron's window reaches beyond the sample's particles.

    A view's `min_constituent_pt` does not matter here, since the hadron is chosen before that acts.
    """
    if isinstance(anchor.tag, Hadron) and (cut := _particle_cut_within(anchor.tag.pt, anchor, sample)):
        low, high = anchor.tag.pt
        message = f"the tag of '{name}', {low:g} to {high:g} GeV, reaches beyond the cut '{cut.text}' on its particles"
        raise error_at(("views",), message)


def _particle_cut_within(pt: Range, view: View, sample: Sample) -> Term | None:
    """Return a cut of the sample on pT alone that removes some of the view's particles in this range."""
    for cut in sample.select.cuts("particles", view.source):
        points = _points_beside([*pt, *_numbers_in(cut.text)])
        if cut.names == {"pt"} and not cut({"pt": points[_within(points, pt)]}).all():
            return cut
    return None


def _numbers_in(text: str | None) -> list[float]:
    return [float(number) for number in _NUMBER.findall(text or "")]


def _points_beside(edges: Iterable[float]) -> Floats:
    """Return increasing values of pT, with one on either side of each positive edge, and none on an edge."""
    positive = np.array([edge for edge in edges if edge > 0])
    return np.unique(np.concatenate([_SPREAD, positive * (1 - _BESIDE), positive * (1 + _BESIDE)]))


def _within(values: Array, edges: Range | list[float]) -> Mask:
    return (values >= edges[0]) & (values < edges[-1])
