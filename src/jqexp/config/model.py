"""The validated config."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any, Literal, Self

from pydantic import Field, ValidationError, ValidationInfo, field_validator, model_validator

from jqexp.config.pt_ranges import check_pt_ranges, check_tag_window
from jqexp.config.samples import Name, Sample
from jqexp.config.systematics import Systematic
from jqexp.core.errors import InputError, suggest
from jqexp.core.plugins import Acceptance, ConfigPath, Model, chosen_from, error_at, parts_of, rebuilt, registered
from jqexp.corrections.base import Correction
from jqexp.reconstruction.area import LearnedCorrection
from jqexp.reconstruction.clustering import JetDefinition
from jqexp.reconstruction.tags import TAG_SCALARS
from jqexp.reconstruction.views import MIXED, WIDEST_TURNED, View, definition_of, lineage, tag_of
from jqexp.results.style import Style, panels_problem
from jqexp.simulation.embedding import Embed, FromPool, Mix
from jqexp.statistics.uncertainty import Rule
from jqexp.studies.base import Need, Study
from jqexp.studies.overlays import Overlay
from jqexp.studies.references import Reference
from jqexp.studies.spectrum_keys import SpectrumKeys

HALVES = ("even", "odd")


class Config(Model):
    """A whole analysis."""

    version: Literal[1] = Field(1, alias="schema")
    """The version of the config's format."""
    name: str = "analysis"
    """The title of the report. A run into a folder that holds an analysis of another name moves that to `earlier/`."""
    seed: int = 1
    """Decides all random numbers: of the steps, the folds, the networks and the replicas."""
    data_dir: ConfigPath = Field(".", validate_default=True)
    """The folder in which the samples' relative paths start. It is itself relative to the config."""
    samples: Annotated[dict[Name, Sample], Field(min_length=1)]
    """The sets of events, by name."""
    jets: JetDefinition = JetDefinition()
    """The jet definition of every view that does not change it."""
    views: Annotated[dict[str, View], Field(min_length=1)]
    """The recipes from events to jets, by name."""
    defaults: dict[str, Any] = {}
    """Values for every study that has such a key and does not set it."""
    studies: Annotated[dict[Name, Annotated[Study, chosen_from("study")]], Field(min_length=1)]
    """The measurements and tests, by name. They run in this order."""
    systematics: dict[Name, Systematic] = {}
    """The sources of systematic error, by name."""
    systematic_groups: dict[Name, Rule] = {}
    """How the members of each `group` of systematics combine: `max`, which is the default, `rms` or `quadrature`."""
    style: Style = Style()
    """The text on all figures."""
    provenance: dict[str, Any] = {}
    """Written into `resolved_config.yaml`, and ignored when that is run."""

    def blind_classes(self, study: Study) -> list[str]:
        """Those whose values this study must hide. A null test is a test, and hides nothing."""
        if study.is_null_test():
            return []
        return [name for name in study.classes if self.samples[self.split_half(name)[0]].blind]

    def split_half(self, name: str) -> tuple[str, int | None]:
        """The sample that a class names, and which half of it, if any."""
        sample, _, half = name.rpartition(".")
        return (sample, HALVES.index(half)) if name not in self.samples and half in HALVES else (name, None)

    def definition_of(self, view: str) -> JetDefinition:
        return definition_of(view, self.views, self.jets)

    def reach(self) -> float:
        """The abs(eta) of the outer edge of any view's jets."""
        return round(max(each.max_eta + each.radius for each in map(self.definition_of, self.views)), 10)

    def needs_of(self, study: Study) -> list[Need]:
        return self.with_training(study.needs()) + study.mixed_needs(self.is_embedded, self.views)

    def is_embedded(self, name: str) -> bool:
        """Whether a class is embedded into real events."""
        sample, _ = self.split_half(name)
        return bool(parts_of(self.samples[sample].steps, Embed))

    def scalars_of(self, sample: str) -> set[str]:
        """Those that its events have after their steps."""
        own = self.samples[sample]
        return own.scalar_names().union(
            *(self.samples[step.into].scalar_names() for step in parts_of(own.steps, Embed))
        )

    def with_training(self, needs: list[Need]) -> list[Need]:
        """These jets, and those that their views' learned subtractors train on."""
        learned = {need.view: parts_of(self.views.get(need.view), LearnedCorrection) for need in needs}
        return needs + [
            Need(each.train_on, view, places=("views", "views")) for view in learned for each in learned[view]
        ]

    @field_validator("studies")
    @classmethod
    def _fit_the_views(cls, studies: dict[str, Study], info: ValidationInfo) -> dict[str, Study]:
        return {name: study.in_config(info.data.get("views", {})) for name, study in studies.items()}

    @model_validator(mode="after")
    def _references_hold(self) -> Self:
        for name in self.views:
            self._check_anchors(name)
        for name in self.views:
            self._check_view(name)
        for name in self.samples:
            self._check_embedding(name)
        for group in self.systematic_groups.keys() - {each.group for each in self.systematics.values()}:
            raise error_at(("systematic_groups", group), "no systematic names this group")
        for name in self.systematics:
            self._check_flat_systematic(name)
        for name, study in self.studies.items():
            try:
                self.views.update(study.derived_views(self.views))
            except InputError as problem:
                raise error_at(("studies", name), str(problem)) from None
            for need in self.with_training(study.needs()):
                self.check_need(name, need)
            try:
                study.check_views(self.views)
            except InputError as problem:
                raise error_at(("studies", name), str(problem)) from None
            for need in study.mixed_needs(self.is_embedded, self.views):
                self.views[need.view] = self.views[need.view.removesuffix(MIXED)].model_copy(update={"mixed": True})
            self._check_definitions(name)
            self._check_pt_ranges(name)
            self._check_exposures(name)
            self._check_references(name)
            self._check_class_names(name)
            self._check_overlaid_studies(name)
            self._check_panels(name)
        return self

    def _check_panels(self, name: str) -> None:
        spectra = {each: study for each, study in self.studies.items() if isinstance(study, SpectrumKeys)}
        kinds = {each: (study.observable.symbols()[0], study.normalisation()) for each, study in spectra.items()}
        if problem := panels_problem(name, self.studies[name].figure.beside, kinds):
            raise error_at(("studies", name, "figure", "beside"), problem)

    def _check_overlaid_studies(self, name: str) -> None:
        spectra = [each for each, study in self.studies.items() if study.type == "spectrum" and each != name]
        for overlay in parts_of(self.studies[name], Overlay):
            place = ("studies", name, "overlay")
            if overlay.file is None and overlay.table not in spectra:
                hint = suggest(overlay.table or "", spectra)
                raise error_at(place, f"give a 'file', or as 'table' another spectrum study; {hint}")
            if overlay.file is None and self.blind_classes(self.studies[str(overlay.table)]):
                raise error_at(place, f"the study '{overlay.table}' is blind")

    def _check_flat_systematic(self, name: str) -> None:
        systematic = self.systematics[name]
        spectra = [each for each, study in self.studies.items() if study.type == "spectrum"]
        if systematic.relative and not spectra:
            raise error_at(("systematics", name), "'relative' applies to spectra, and there is no spectrum study")
        for study in sorted(set(systematic.studies or []) - set(spectra)):
            raise error_at(("systematics", name, "studies"), f"no spectrum study '{study}'; {suggest(study, spectra)}")

    def _check_definitions(self, name: str) -> None:
        study = self.studies[name]
        for need in study.needs():
            radius = self.definition_of(need.view).radius
            for correction in parts_of(study, Correction):
                true_radius = self.definition_of(correction.to).radius
                if radius != true_radius:
                    message = (
                        f"'{correction.to}' has jets of radius {true_radius:g}, but '{need.view}' of {radius:g}; "
                        "correct to a view of the same radius"
                    )
                    raise error_at(("studies", name, "correct", "to"), message)
                tags = [tag_of(each, self.views) for each in (need.view, correction.to)]
                if type(tags[0]) is not type(tags[1]):
                    message = f"'{correction.to}' and '{need.view}' must have the same kind of tag, or none"
                    raise error_at(("studies", name, "correct", "to"), message)

    def _check_pt_ranges(self, name: str) -> None:
        study = self.studies[name]
        samples = {need.sample: self.samples[self.split_half(need.sample)[0]] for need in study.needs()}
        with _within("studies", name):
            check_pt_ranges(study, samples, self.views, self.jets)

    def _check_view(self, name: str) -> None:
        view = self.views[name]
        definition = self.definition_of(name)
        with _within("views", name):
            check_tag_window(view, definition.min_pt)
        if view.background_from == "turned_cones" and definition.radius > WIDEST_TURNED:
            message = "cones of this radius overlap the jet; use mixed_events"
            raise error_at(("views", name, "background_from"), message)

    def _check_exposures(self, name: str) -> None:
        study = self.studies[name]
        for each in study.classes if study.needs_exposure() else []:
            sample, _ = self.split_half(each)
            if self.samples[sample].exposure is None:
                message = f"needs the 'exposure' of sample '{sample}', as {{luminosity: ...}} or {{t_aa: ...}}"
                raise error_at(("studies", name, "normalise"), message)

    def _check_class_names(self, name: str) -> None:
        """In `results.root`, the errors of a class are named after it."""
        study = self.studies[name]
        has_systematics = self.systematics or parts_of(study, Correction)
        suffixes = ["_covariance", "_syst", "_syst_covariance"] if has_systematics else ["_covariance"]
        for sample in study.classes if study.type == "spectrum" else []:
            for other in (sample + suffix for suffix in suffixes if sample + suffix in study.classes):
                message = f"in results.root, '{other}' is the name of the errors of '{sample}'; rename that sample"
                raise error_at(("studies", name, "classes"), message)

    def _check_references(self, name: str) -> None:
        earlier = list(self.studies)[: list(self.studies).index(name)]
        for reference in parts_of(self.studies[name], Reference):
            if reference.results is None and reference.name not in earlier:
                message = f"no study '{reference.name}' above this one; {suggest(reference.name, earlier)}"
                raise error_at(("studies", name), message)

    def _check_embedding(self, name: str) -> None:
        drawing = {key: step for key, step in self.samples[name].steps.items() if isinstance(step, FromPool)}
        for key, step in drawing.items():
            if isinstance(step, Embed) and len(parts_of(drawing, Embed)) > 1:
                raise error_at(("samples", name, "steps", key), "a sample can be embedded only once")
            named = {"into": step.into, "follow": step.follow} if isinstance(step, Embed) else {"with": step.pool}
            for field, other in named.items():
                place = ("samples", name, "steps", key, field)
                if other is not None and other not in self.samples:
                    raise error_at(place, f"no sample '{other}'; {suggest(other, set(self.samples) - {name})}")
                if other is not None and parts_of(self.samples[other].steps, Embed):
                    raise error_at(place, f"'{other}' is itself embedded into a sample")

    def _check_anchors(self, name: str) -> None:
        chain = [name]
        while cone := self.views[chain[-1]].cone:
            place = ("views", chain[-1], "cone", "around")
            if cone.around not in self.views:
                raise error_at(place, f"no view '{cone.around}'; {suggest(cone.around, self.views)}")
            if cone.around in chain:
                raise error_at(place, f"cones go in a circle: {' -> '.join([*chain, cone.around])}")
            if isinstance(self.views[cone.around].subtract, LearnedCorrection):
                raise error_at(place, "a view with a learned correction cannot anchor cones")
            chain.append(cone.around)

    def check_need(self, study: str, need: Need) -> None:
        at_sample, at_view = (("studies", study, key) for key in need.places)
        sample, _ = self.split_half(need.sample)
        if sample not in self.samples:
            raise error_at(at_sample, f"no sample '{sample}'; {suggest(sample, self.samples)}")
        if need.view not in self.views:
            raise error_at(at_view, f"no view '{need.view}'; {suggest(need.view, self.views)}")
        read = self.samples[sample].reader.collection_fields()
        for name in lineage(need.view, self.views):
            source = self.views[name].source
            if source == "truth" and "truth" not in read:
                message = f"view '{need.view}' uses truth particles, which sample '{sample}' does not have"
                raise error_at(at_view, message)
            wanted = self.views[name].particle_fields() | (need.fields if name == need.view else set())
            for field in sorted(wanted - (read.get(source) or read["truth"])):
                raise error_at(at_view, f"needs the particles' {field}; name it in the reader of sample '{sample}'")
        if self.views[need.view].background_from == "mixed_events" and not parts_of(self.samples[sample].steps, Mix):
            raise error_at(at_view, f"view '{need.view}' needs mixed events; give the sample '{sample}' a 'mix' step")
        self._check_scalars(study, sample, need)

    def _check_scalars(self, study: str, sample: str, need: Need) -> None:
        # A preset's scalars are known once it has seen its files, and the config is then checked again.
        if any(each.reader.is_preset() for each in self.samples.values()):
            return
        known = self.scalars_of(sample)
        anchor = self.views[lineage(need.view, self.views)[-1]]
        wanted = set(need.scalars)
        if anchor.tag:
            wanted = (wanted - set(TAG_SCALARS)) | anchor.tag.scalars_at(anchor.source)
        for name in sorted(wanted - known):
            if name in TAG_SCALARS:
                raise error_at(("studies", study), f"needs a tag, which the view '{need.view}' does not have")
            hint = suggest(name, known | set(registered("observable")))
            raise error_at(("studies", study), f"the sample '{sample}' has no scalar '{name}'; {hint}")

    def with_acceptances(self) -> Self:
        """With each unset `max_eta` at the jets' outer edge; a subtractor's also ends with the backgrounds."""
        edge = self.reach()
        samples = _covering(self.samples, edge)
        edge = min([edge, *(step.max_eta for step in parts_of(samples, Acceptance))])
        return _covering(self.model_copy(update={"samples": samples}), edge)


@contextmanager
def _within(*place: str) -> Iterator[None]:
    """Move an error at a key of one entry to that entry's `place` in the config."""
    try:
        yield
    except ValidationError as failure:
        error = failure.errors()[0]
        raise error_at((*place, *error["loc"]), error["msg"]) from None


def _covering(value: Any, max_eta: float) -> Any:
    def change(model: Model) -> Model:
        unset = isinstance(model, Acceptance) and "max_eta" not in model.model_fields_set
        return model.model_copy(update={"max_eta": max_eta}) if unset else model

    return rebuilt(value, change)
