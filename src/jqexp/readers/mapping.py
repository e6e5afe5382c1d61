"""From a file's particle branches to (pt, eta, phi, mass) in GeV."""

from typing import Literal, Self

import awkward as ak
import numpy as np
from pydantic import model_validator

from jqexp.core.arrays import Array, ratio
from jqexp.core.particles import PION_MASS
from jqexp.core.plugins import Model

_MOMENTUM = {"pt", "eta", "phi", "mass"}


class ParticleMapping(Model):
    """Branch names of one collection. Without `mass` or `e`, particles get the charged pion's mass."""

    pt: str | None = None
    eta: str | None = None
    phi: str | None = None
    mass: str | None = None
    px: str | None = None
    py: str | None = None
    pz: str | None = None
    e: str | None = None
    pid: str | None = None
    charge: str | None = None
    fields: dict[str, str] = {}
    unit: Literal["GeV", "MeV"] = "GeV"

    @model_validator(mode="after")
    def _one_coordinate_system(self) -> Self:
        given = set(self.branches()) & (_MOMENTUM | {"px", "py", "pz", "e"})
        if given - {"mass", "e"} not in ({"pt", "eta", "phi"}, {"px", "py", "pz"}) or {"mass", "e"} <= given:
            raise ValueError("name either pt, eta and phi, or px, py and pz; and at most one of mass and e")
        return self

    def branches(self) -> dict[str, str]:
        """The branch of each quantity that is read."""
        return self.fields | self.model_dump(exclude={"fields", "unit"}, exclude_none=True)

    def field_names(self) -> set[str]:
        """The fields that `particles` gives."""
        return _MOMENTUM | set(self.branches()) - {"px", "py", "pz", "e"}

    def particles(self, flat: dict[str, Array], counts: Array) -> ak.Array:
        """Events x particles, from the flat values of `branches()`."""
        scale = 1e-3 if self.unit == "MeV" else 1.0
        values = dict(flat)
        for name in values.keys() & {"pt", "px", "py", "pz", "e", "mass", "eta", "phi"}:
            values[name] = values[name].astype(np.float64) * (1.0 if name in ("eta", "phi") else scale)
        # Non-finite input stays non-finite, to be reported with its entry.
        with np.errstate(invalid="ignore", over="ignore"):
            if self.px:
                px, py, pz = values["px"], values["py"], values["pz"]
                pt = np.hypot(px, py)
                values |= {"pt": pt, "eta": np.arcsinh(ratio(pz, pt)), "phi": np.arctan2(py, px)}
            if self.e:
                squared = values["e"] ** 2 - (values["pt"] * np.cosh(values["eta"])) ** 2
                values["mass"] = np.sqrt(np.maximum(squared, 0))
        values.setdefault("mass", np.full(len(values["pt"]), PION_MASS))
        return ak.unflatten(ak.zip({name: values[name] for name in sorted(self.field_names())}), counts)
