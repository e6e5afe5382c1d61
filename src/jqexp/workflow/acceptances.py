"""Fitting the subtractors, and the jets' default range in eta, to the acceptance that the events show."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from jqexp.config.load import Source, blamed_on
from jqexp.config.model import Config
from jqexp.core.errors import InputError
from jqexp.reconstruction.clustering import JetDefinition
from jqexp.reconstruction.views import View, lineage
from jqexp.studies.base import Need
from jqexp.workflow.probe import Probe

_ROUNDING = 1e-9


@dataclass(frozen=True)
class Acceptances:
    """For each sample and view whose background ends inside the subtractor's `max_eta`, where it ends."""

    edges: dict[tuple[str, str], float]
    asked: JetDefinition

    @classmethod
    def of(cls, probe: Probe, source: Source, needs: Sequence[Need]) -> "Acceptances":
        config = probe.config
        measured: dict[tuple[str, str, bool, float], float] = {}
        edges = {}
        for need in needs:
            sample, _ = config.split_half(need.sample)
            for name in lineage(need.view, config.views):
                view = config.views[name]
                if view.subtract is None:
                    continue
                particles = (sample, view.source, view.charged, view.subtract.max_eta)
                if particles not in measured:
                    with blamed_on(source, "samples", sample):
                        measured[particles] = probe.acceptance(sample, view, view.subtract.max_eta)
                if measured[particles] < view.subtract.max_eta:
                    edges[sample, name] = measured[particles]
        return cls(edges, config.jets)

    def views_of(self, sample: str, views: Mapping[str, View]) -> dict[str, View]:
        """The views as this sample needs them."""
        fitted = dict(views)
        for name, view in views.items():
            if view.subtract and (sample, name) in self.edges:
                subtractor = view.subtract.model_copy(update={"max_eta": self.edges[sample, name]})
                fitted[name] = view.model_copy(update={"subtract": subtractor})
        return fitted

    def fitted(self, config: Config) -> Config:
        """Unless the config sets their `max_eta`, jets must lie wholly inside the narrowest acceptance."""
        if "max_eta" in config.jets.model_fields_set:
            return config
        max_eta = self._inside(config.jets)
        if max_eta < config.jets.max_eta:
            config = config.model_copy(update={"jets": config.jets.model_copy(update={"max_eta": max_eta})})
        views = dict(config.views)
        for name, view in config.views.items():
            definition = config.definition_of(name)
            if view.cone is None and view.jets.max_eta is None and self._inside(definition) < definition.max_eta:
                own = view.jets.model_copy(update={"max_eta": self._inside(definition)})
                views[name] = view.model_copy(update={"jets": own})
        return config.model_copy(update={"views": views})

    def _inside(self, definition: JetDefinition) -> float:
        edge = min(self.edges.values(), default=float("inf"))
        if edge <= definition.radius:
            raise InputError(f"the particles end at abs(eta) = {edge:g}, which leaves no room for a whole jet")
        return round(edge - definition.radius, 10)

    def warnings(self, config: Config) -> list[str]:
        warnings = []
        if config.jets != self.asked:
            warnings.append(
                f"jets.max_eta is lowered to {config.jets.max_eta:g}, so that jets lie inside the acceptance."
            )
        for (sample, view), edge in self.edges.items():
            definition = config.definition_of(view)
            reach = definition.max_eta + definition.radius
            if edge < reach - _ROUNDING:
                warnings.append(
                    f"In view '{view}', '{sample}' ends at abs(eta) = {edge:g}, inside jets that reach {reach:g}."
                )
        return warnings
