"""The files of Delphes."""

from typing import Any, Literal

from jqexp.readers.base import PICOBARN
from jqexp.readers.presets.base import Preset, Settings, present
from jqexp.readers.table import Table


class Delphes(Preset):
    """Delphes: stable generated particles, and the union of the three energy-flow collections."""

    type: Literal["delphes"] = "delphes"

    def names(self, directory: Any, path: str) -> Settings:
        tree = self.first_tree(directory, path, self.tree, "Delphes")
        table = Table.of(directory, tree, path)

        def collection(prefix: str, pt: str, **optional: str) -> Settings:
            angles = {"pt": f"{prefix}.{pt}", "eta": f"{prefix}.Eta", "phi": f"{prefix}.Phi"}
            return angles | present(table, **{name: f"{prefix}.{leaf}" for name, leaf in optional.items()})

        settings: Settings = {"type": "jagged", "tree": tree} | present(table, weight="Event.Weight")
        if table.has("Particle.PT"):
            particles = collection("Particle", "PT", mass="Mass", pid="PID", charge="Charge")
            settings["truth"] = particles | {"fields": {"status": "Particle.Status"}, "where": "status == 1"}
        if table.has("EFlowTrack.PT"):
            neutrals = [collection(name, "ET") for name in ("EFlowPhoton", "EFlowNeutralHadron")]
            settings["detector"] = [collection("EFlowTrack", "PT", charge="Charge"), *neutrals]
        if table.has("Event.CrossSection"):
            settings["scalars"] = {"cross_section": {"branch": "Event.CrossSection", "scale": PICOBARN}}
        return settings
