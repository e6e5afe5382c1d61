"""Three small plugins. `pyproject.toml` registers them as entry points."""

from typing import ClassVar, Literal

import awkward as ak
import numpy as np
import pandas as pd

from jqexp import InputError
from jqexp.core.arrays import Floats
from jqexp.core.jets import Jets
from jqexp.core.particles import Particles
from jqexp.observables import Observable
from jqexp.readers.base import Contents, Entries, Reader
from jqexp.reconstruction.base import Subtractor


class Csv(Reader):
    """Massless truth particles, in rows of `event,pt,eta,phi`."""

    type: Literal["csv"] = "csv"
    reads_text: ClassVar[bool] = True

    def collection_fields(self) -> dict[str, set[str]]:
        return {"truth": {"pt", "eta", "phi", "mass"}}

    def scalar_names(self) -> set[str]:
        return set()

    def scan(self, path: str) -> Contents:
        return Contents(len(self._events(path)), splittable=False)

    def read(self, path: str, start: int, stop: int) -> Entries:
        return Entries({"truth": self._events(path)[start:stop]}, weight=np.ones(stop - start))

    def _events(self, path: str) -> ak.Array:
        try:
            rows = pd.read_csv(path, usecols=["event", "pt", "eta", "phi"], dtype=float).assign(mass=0.0)
        except ValueError as cause:
            raise InputError(f"{path}: {cause}") from None
        rows = rows.sort_values("event", kind="stable")
        particles = ak.zip({name: rows[name].to_numpy() for name in ("pt", "eta", "phi", "mass")})
        return ak.unflatten(particles, rows.groupby("event").size().to_numpy())


class CoreFraction(Observable):
    """The share of a jet's pT within `radius` of its axis."""

    type: Literal["core_fraction"] = "core_fraction"
    latex: ClassVar[str] = r"f_\mathrm{core}"
    radius: float = 0.1

    def __call__(self, jets: Jets) -> Floats:
        return jets.particles.sum(jets.z * (jets.dr < self.radius))


class PtCut(Subtractor):
    """Drops every particle below `min_pt` (GeV)."""

    type: Literal["pt_cut"] = "pt_cut"
    min_pt: float = 2.0

    def subtract(self, events: Particles) -> Particles:
        return events.select((events.pt > self.min_pt) & (np.abs(events.eta) <= self.max_eta))
