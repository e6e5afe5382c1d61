"""From a file's particle branches to (pt, eta, phi, mass) in GeV."""

from typing import Annotated, Literal, Self

import awkward as ak
import numpy as np
from pydantic import Field, model_validator

from jqexp.core.arrays import Array, Floats, ratio
from jqexp.core.particles import PION_MASS
from jqexp.core.plugins import Model
from jqexp.readers.expression import Condition, Formula, parse, parse_cuts, passing
from jqexp.readers.values import MARKERS, MAX_ETA, is_marker

IS_HOLE = "is_hole"
_MOMENTUM = {"pt", "eta", "phi", "mass"}
_CARTESIAN = {"px", "py", "pz", "e"}
_BRANCH_KEYS = (*_MOMENTUM, *_CARTESIAN, "pid", "charge")
# Below this pT in GeV, a particle without a usable eta runs along the beam, where ROOT writes an eta of 2e4 or 1e11.
_ALONG_BEAM = 1e-3


class ParticleMapping(Model):
    """The branches of one collection of particles. Name either `pt`, `eta` and `phi`, or `px`, `py` and `pz`."""

    tree: str | None = None
    """The tree that holds these branches. Null means the reader's `tree`."""
    where: Condition | None = None
    """A condition on the particle's fields, such as `status == 1` in a generator's record. Rows that fail it are not
    particles at all; null takes every row.
    """
    holes: Condition | None = None
    """A condition that marks, among the rows that pass `where`, the medium's holes. Their momentum is subtracted from
    the particles near them. Null means that there are none.
    """
    index: str | None = None
    """For the `indexed` reader: the column that gives each particle's row in the event table. Null means the reader's
    `index`.
    """
    count: Annotated[int, Field(ge=1, lt=2**31)] | str | None = None
    """For arrays of a fixed size in the `jagged` reader: the branch, or the number, that says how many slots are used.
    Null takes each list whole.
    """
    pt: str | None = None
    """The branch of the transverse momentum, in `unit`."""
    eta: str | None = None
    """The branch of the pseudorapidity."""
    phi: str | None = None
    """The branch of the azimuth, in `phi_unit`."""
    mass: str | None = None
    """The branch of the mass, in `unit`. Without it and without `e`, particles get the charged pion's mass."""
    px: str | None = None
    """The branch of the momentum along x, in `unit`."""
    py: str | None = None
    """The branch of the momentum along y, in `unit`."""
    pz: str | None = None
    """The branch of the momentum along the beam, in `unit`."""
    e: str | None = None
    """The branch of the energy, in `unit`, from which the mass is computed. Give at most one of `e` and `mass`."""
    pid: str | None = None
    """The branch of the PDG code. It is needed only by what uses the particles' species."""
    charge: str | None = None
    """The branch of the electric charge, in units of e. Charged views and the jet charge need it."""
    fields: dict[str, str] = {}
    """Further branches, each under the name by which conditions know it, as in `{dca: trkDxy}`."""
    computed: dict[str, Formula] = {}
    """Fields that are formulas of those read from branches, as in `{charge: pdg_charge(pid)}`."""
    unit: Literal["GeV", "MeV"] = "GeV"
    """The unit in which the file stores momenta, energies and masses: `GeV` or `MeV`. They are converted to GeV on
    reading, so cuts are always in GeV.
    """
    phi_unit: Literal["rad", "deg"] = "rad"
    """The unit in which the file stores `phi`: `rad` or `deg`."""

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        given = set(self.branches()) & (_MOMENTUM | _CARTESIAN)
        if given - {"mass", "e"} not in ({"pt", "eta", "phi"}, {"px", "py", "pz"}) or {"mass", "e"} <= given:
            raise ValueError("name either pt, eta and phi, or px, py and pz; and at most one of mass and e")
        for key, text in self.computed.items():
            for name in sorted(parse(text).names - _MOMENTUM - set(self.branches())):
                raise ValueError(f"'computed.{key}' uses '{name}', which is not among the branches")
        for key, condition in (("where", self.where), ("holes", self.holes)):
            for name in sorted(parse(condition or "1").names - self.field_names()):
                raise ValueError(f"'{key}' uses '{name}', which is not among the fields")
        return self

    def branches(self) -> dict[str, str]:
        """The branch of each quantity that is read."""
        return self.fields | {key: branch for key, branch in self if key in _BRANCH_KEYS and branch is not None}

    def first_branch(self) -> str:
        return self.branches()["px" if self.px else "pt"]

    def field_names(self) -> set[str]:
        """The fields that `particles` gives."""
        return (_MOMENTUM | set(self.branches()) | set(self.computed)) - _CARTESIAN

    def particles(self, flat: dict[str, Array], counts: Array, marks_missing: bool = True) -> ak.Array:
        """Events x particles, from the flat values of `branches()`. Where there are `holes`, `is_hole` tells them.

        Without `marks_missing`, a momentum of -999 is taken as it stands.
        """
        # Non-finite input stays non-finite, to be reported with its entry.
        with np.errstate(invalid="ignore", over="ignore"):
            values = flat | self._momenta(flat, marks_missing)
        total = len(values["pt"])
        values |= {name: _filled(parse(text).numbers(values), total) for name, text in self.computed.items()}
        columns = {name: values[name] for name in sorted(self.field_names())}
        if self.holes:
            columns[IS_HOLE] = passing(parse_cuts(self.holes), values, total)
        particles = ak.unflatten(ak.zip(columns), counts)
        if self.where is None:
            return particles
        return particles[ak.unflatten(passing(parse_cuts(self.where), values, total), counts)]

    def _momenta(self, flat: dict[str, Array], marks_missing: bool) -> dict[str, Floats]:
        """pt, eta, phi and mass. A marker of a missing value stays recognisable, whatever the unit."""
        raw = {name: flat[name].astype(np.float64) for name in flat.keys() & (_MOMENTUM | _CARTESIAN)}
        to_gev = 1e-3 if self.unit == "MeV" else 1.0
        if self.px:
            transverse = np.hypot(raw["px"], raw["py"])
            pt = transverse * to_gev
            eta = np.arcsinh(ratio(raw["pz"], transverse))
            phi = np.arctan2(raw["py"], raw["px"])
            if marks_missing:
                # In MeV, one component of -999 is an ordinary momentum.
                marked = sum(is_marker(raw[name]).astype(int) for name in ("px", "py", "pz"))
                eta[marked >= (2 if self.unit == "MeV" else 1)] = MARKERS[0]
        else:
            pt, eta, phi = raw["pt"] * to_gev, raw["eta"], raw["phi"]
            if self.phi_unit == "deg":
                phi = np.where(is_marker(phi), phi, np.radians(phi))
        is_along_beam = (pt == 0) | ((pt > 0) & (pt < _ALONG_BEAM) & (np.abs(eta) > MAX_ETA))
        pt = np.where(is_along_beam, 0.0, pt)
        eta = np.where(is_along_beam, 0.0, eta)
        if self.e:
            momentum = pt * np.cosh(np.clip(eta, -MAX_ETA, MAX_ETA))
            mass = np.sqrt(np.maximum((raw["e"] * to_gev) ** 2 - momentum**2, 0))
            mass = np.where(raw["e"] < 0, MARKERS[0], np.where(is_along_beam, 0.0, mass))
        elif self.mass:
            mass = np.where(is_marker(raw["mass"]), raw["mass"], raw["mass"] * to_gev)
        else:
            mass = np.full(len(pt), PION_MASS)
        return {"pt": pt, "eta": eta, "phi": phi, "mass": mass}


def _filled(computed: Array, total: int) -> Array:
    """A value for each particle, also from a formula that is constant."""
    return np.full(total, computed, np.float64 if computed.dtype == object else None)
