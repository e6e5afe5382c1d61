"""What a `spectrum` study is given, and what follows from that alone."""

from collections.abc import Mapping
from itertools import pairwise, product
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, PositiveFloat, ValidationError, ValidationInfo, model_validator

from jqexp.core.errors import InputError, suggest
from jqexp.core.plugins import Model, chosen_from, error_at, make_plugin
from jqexp.core.windows import BinEdges, Window, WindowEdges
from jqexp.corrections.binned.grid import ANY_SHARE
from jqexp.corrections.problem import Target
from jqexp.observables.base import UNTAGGED, Correlator, Measurable, NotBasis, Observable
from jqexp.observables.binning import Binning, Bins, JointCell
from jqexp.observables.jet_parts import OfParts
from jqexp.observables.shapes import JetPt, LeadingParticle
from jqexp.readers.expression import parse
from jqexp.reconstruction.views import View, lineage, tag_of
from jqexp.results.spectrum import RATIO, Normalisation
from jqexp.studies.class_views import ClassViews, view_of
from jqexp.studies.normalisation import Yield
from jqexp.studies.overlays import Overlay, shared_bins
from jqexp.studies.references import spelled_out
from jqexp.studies.unfolding import CorrectableStudy

AnyMeasurable = Annotated[Observable | Correlator, chosen_from("observable", "correlator"), NotBasis]
Overlays = Annotated[list[Overlay], BeforeValidator(lambda given: [given] if isinstance(given, dict) else given)]
Place = tuple[Window | None, Window | None]
"""A panel's pT window and its slice."""


class Slices(Model):
    """Slices in a second observable. There is a spectrum in each, and all come from one unfolding."""

    observable: AnyMeasurable
    """The second observable."""
    bins: Annotated[BinEdges, Field(max_length=21)]
    """The edges of at most 20 slices."""


class ReferenceClass(Model):
    """A second class of triggers, whose yield per tag is subtracted from the spectrum (arXiv:1506.03984)."""

    pt: Window
    """The pT window of its tags, in GeV."""
    scale: PositiveFloat | dict[str, PositiveFloat] = 1.0
    """The factor on its yield, c_ref, or a mapping that gives each class its own."""

    def scale_of(self, name: str) -> float:
        return self.scale[name] if isinstance(self.scale, dict) else self.scale

    def caption(self) -> str:
        if isinstance(self.scale, dict):
            factors = ", ".join(f"{scale:g} ({name})" for name, scale in self.scale.items())
        else:
            factors = f"{self.scale:g}"
        return f"Less {factors} times the yield for tags of {self.pt[0]:g} to {self.pt[1]:g} GeV"

    def name_of(self, view: str) -> str:
        return f"{view} (tag of {self.pt[0]:g} to {self.pt[1]:g} GeV)"


def least_tagged(observable: Measurable) -> float | None:
    return observable.least_tagged() if observable.groomed else None


class SpectrumKeys(CorrectableStudy):
    type: Literal["spectrum"] = "spectrum"
    pt: WindowEdges | None = None  # type: ignore[assignment]
    """The jets' pT window in GeV. More than two numbers are the edges of several, which come from one unfolding."""
    observable: AnyMeasurable
    """What the spectrum is of: an observable or a correlator."""
    bins: BinEdges
    """The bins' edges. They may be left out if the first `overlay` is a file, whose bins are then taken."""
    normalise: Normalisation = "bins"
    """What dN/dx is divided by: the jets inside the `bins`, all `jets` in the pT window, the selected `events`, those
    with the view's `tags`, or the sample's exposure for a `cross_section`. With many entries for a jet, `bins` means
    `jets`, and `area` is the entries inside the bins."""
    against: Slices | None = None
    """A second observable, in slices of which the spectrum is measured."""
    reference: ReferenceClass | None = None
    """A second class of triggers, whose yield is subtracted."""
    overlay: Overlays = []
    """Tables to compare with."""

    @model_validator(mode="before")
    @classmethod
    def _bins_of_the_first_table(cls, given: Any, info: ValidationInfo) -> Any:
        if not isinstance(given, dict) or "bins" in given or not given.get("overlay"):
            return given
        try:
            first = given["overlay"][0] if isinstance(given["overlay"], list) else given["overlay"]
            observable = make_plugin(given.get("observable"), "observable", "correlator", context=info.context)
            overlay = Overlay.model_validate(first, context=info.context)
            if overlay.file is None:
                return given
            table = overlay.read(least_tagged(observable))
        except ValidationError:
            # That key's own validation names the cause, and any bins let it be the only message.
            return given | {"bins": [0, 1]}
        except InputError as problem:
            raise error_at(("overlay",), str(problem)) from None
        return given | {"bins": np.union1d(table.low, table.high).tolist()}

    @model_validator(mode="after")
    def _can_be_corrected(self) -> Self:
        correct = self.correct
        if correct is None or correct.unbinned or not self.observable.has_many_entries:
            return self
        if not correct.unfolds_entries:
            raise error_at(("correct",), f"'{correct.type}' cannot correct many entries for a jet")
        if correct.export:
            raise error_at(("correct", "export"), "weights for jets do not give this result; export it with omnifold")
        return self

    @model_validator(mode="after")
    def _scales_name_the_classes(self) -> Self:
        if self.reference and isinstance(self.reference.scale, dict) and set(self.reference.scale) != set(self.classes):
            raise error_at(("reference", "scale"), f"give one scale for each of: {', '.join(self.classes)}")
        return self

    @model_validator(mode="after")
    def _slices_fit(self) -> Self:
        second = self.against.observable if self.against else None
        if second is None or not second.has_many_entries:
            return self
        same = isinstance(second, OfParts) and {**dict(second), "variable": ""} == {
            **dict(self.observable),
            "variable": "",
        }
        if not same:
            message = "with many entries for a jet, it must be the spectrum's own observable with another 'variable'"
            raise error_at(("against", "observable"), message)
        return self

    @model_validator(mode="after")
    def _counts_the_events_of_its_jets(self) -> Self:
        """Otherwise the jets of some events would be divided by the number of all."""
        is_per_event = self.normalise in ("events", "tags", "cross_section")
        if self.reference and self.normalise in ("events", "cross_section"):
            raise error_at(("normalise",), "with a 'reference', normalise to tags, jets or bins")
        if not (is_per_event or self.reference):
            return self
        cause = (
            "would leave out events that the normalisation still counts; cut them under the sample's 'select', or by"
        )
        cause += " the tag's window"
        cut = self.cut()
        if cut and cut.cuts_events():
            raise error_at(("where",), f"a condition on the event alone {cause}")
        if self.against and isinstance(self.against.observable, Observable) and self.against.observable.is_of_event():
            raise error_at(("against",), f"a slice of the events {cause}")
        return self

    def binning(self) -> Binning:
        slices = Bins(observable=self.against.observable, edges=self.against.bins) if self.against else None
        return Binning(bins=Bins(observable=self.observable, edges=self.bins), slices=slices)

    def definition(self) -> dict[str, Any]:
        """The keys that say what is measured. A designed observable is its formula, wherever that came from."""
        settings = spelled_out(self).settings() | {"where": self.where and parse(self.where).text}
        return {key: settings[key] for key in ("observable", "against", "where", "define", "reference")}

    def places(self) -> list[Place]:
        windows: list[Window | None] = list(pairwise(self.pt)) if self.pt else [None]
        slices: list[Window | None] = list(pairwise(self.against.bins)) if self.against else [None]
        return list(product(windows, slices))

    def measured(self) -> list[list[Observable]]:
        return [self.binning().per_jet()]

    def normalisation(self) -> Normalisation:
        return "jets" if self.normalise == "bins" and self.observable.has_many_entries else self.normalise

    def yield_kind(self) -> Yield | None:
        """What it needs besides its jets. A reference class is scaled by its tags, whatever the normalisation."""
        if self.reference:
            return "tags"
        return None if self.normalise in ("bins", "jets", "area") else self.normalise

    def has_untagged_bin(self) -> bool:
        return self.observable.groomed and self.bins[0] > UNTAGGED / 2

    def target(self, windows: list[float]) -> Target:
        """What is unfolded for these pT windows."""
        binning = self.binning()
        seen = binning.per_jet()
        slices = binning.jet_slices
        if self.observable.has_many_entries:
            # The jets are unfolded as for a pT spectrum, or else in their slices.
            variable = seen[1] if slices else LeadingParticle(z_over="jet")
            return Target(variable, slices.edges if slices else ANY_SHARE, windows, seen, binning, seen)

        # A binned method has a bin for the untagged jets, below all others.
        edges = [UNTAGGED / 2, *self.bins] if self.has_untagged_bin() else self.bins
        if slices is None:
            return Target(seen[0], edges, windows, seen)
        if self.observable == JetPt():
            low = max(self.bins[0], windows[0])
            high = min(self.bins[-1], windows[-1])
            in_pt = sorted(edge for edge in {*self.bins, *windows} if low <= edge <= high)
            return Target(seen[1], slices.edges, in_pt, seen, directions=seen)
        joint = JointCell(binning=Binning(bins=Bins(observable=self.observable, edges=edges), slices=slices))
        return Target(joint, joint.edges(), windows, seen, directions=seen)

    def of_reference(self) -> Self | None:
        """The same study of the reference class of triggers."""
        reference = self.reference
        if reference is None:
            return None
        views = [
            ClassViews({name: reference.name_of(own) for name, own in view.by_class.items()})
            if isinstance(view, ClassViews)
            else reference.name_of(view)
            for view in self.views
        ]
        correct = self.correct and self.correct.model_copy(update={"to": reference.name_of(self.correct.to)})
        return self.model_copy(update={"views": views, "correct": correct, "reference": None, "normalise": "tags"})

    def _used_views(self) -> list[str]:
        own = [view_of(view, name) for view, name in product(self.views, self.classes)]
        return list(dict.fromkeys([*own, *self.reported_views()]))

    def derived_views(self, views: Mapping[str, View]) -> dict[str, View]:
        derived = {}
        for name in self._used_views() if self.reference else []:
            assert self.reference
            if name not in views:
                raise InputError(f"no view '{name}'; {suggest(name, views)}")
            for each in lineage(name, views):
                view = views[each]
                if view.cone:
                    cone = view.cone.model_copy(update={"around": self.reference.name_of(view.cone.around)})
                    view = view.model_copy(update={"cone": cone})
                elif view.tag:
                    view = view.model_copy(update={"tag": view.tag.model_copy(update={"pt": self.reference.pt})})
                derived[self.reference.name_of(each)] = view
        return derived

    def selection(self, views: Mapping[str, View]) -> list[str]:
        lines = super().selection(views)
        if self.reference:
            lines.append(self.reference.caption())
        return lines

    def check_views(self, views: Mapping[str, View]) -> None:
        for name in self._used_views():
            tag = tag_of(name, views)
            if tag is None and (self.normalise == "tags" or self.reference):
                raise InputError(f"needs a tag, which the view '{name}' does not have")
            if self.reference and tag and tag.type == "leading_jet":
                raise InputError("a 'reference' is a class of trigger hadrons or objects, not of leading jets")
            observable = self.observable
            if (
                views[name].background_from
                and isinstance(observable, Correlator)
                and not observable.subtracts_backgrounds
            ):
                raise InputError(
                    f"no background can be taken from {observable.title()} entry by entry; give it a view "
                    f"without 'background_from' in the place of '{name}', and subtract the constituents"
                )

    def check_files(self) -> None:
        known = [*self.classes, *([RATIO] if len(self.classes) > 1 else [])]
        for overlay in self.overlay:
            if overlay.of is not None and overlay.of not in known:
                raise InputError(f"the study has no '{overlay.of}' to lay a table over; {suggest(overlay.of, known)}")
            pt, part = self.places()[overlay.window_of(self.places())]
            if overlay.file is None:
                continue
            placed = overlay.model_copy(update={"pt": pt, "slice": part})
            shared_bins(placed.read(least_tagged(self.observable)), self.bins, can_merge=overlay.of != RATIO)
