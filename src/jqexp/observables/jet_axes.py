"""Distances within a jet: between its axes, and between its two subjets."""

from typing import ClassVar, Literal, Self

import numpy as np
from pydantic import model_validator

from jqexp.core.arrays import Floats, Ints, kernel, wrap
from jqexp.core.jets import Jets
from jqexp.observables.base import UNTAGGED, Observable
from jqexp.observables.conventions import on_axis
from jqexp.observables.groomers import AnyGroomer, SoftDrop
from jqexp.observables.reclustering import PHI, PT, Y, distance2, merge_history

Axis = Literal["jet", "winner_take_all", "groomed"]


class AxisDifference(Observable):
    """The distance in rapidity and azimuth between two of the jet's axes (arXiv:1911.06840)."""

    type: Literal["axis_difference"] = "axis_difference"
    latex: ClassVar[str] = r"\Delta R_\mathrm{axis}"
    between: tuple[Axis, Axis] = ("jet", "winner_take_all")
    """Two different axes among `jet`, `winner_take_all` and `groomed`. The last is that of the constituents which
    grooming keeps; an untagged jet then gives -1.
    """
    groom: AnyGroomer | None = None
    """The groomer for the `groomed` axis. Null means `soft_drop` with its defaults."""

    @model_validator(mode="after")
    def _has_two_axes(self) -> Self:
        if self.between[0] == self.between[1]:
            raise ValueError("'between' must name two different axes")
        if self.groom and "groomed" not in self.between:
            raise ValueError(
                "say which axis the groomed one is compared with, as 'between: [groomed, winner_take_all]'"
            )
        return self

    @property
    def groomed(self) -> bool:  # type: ignore[override]
        return "groomed" in self.between

    def is_irc_safe(self) -> bool:
        return not self.groomed

    def __call__(self, jets: Jets) -> Floats:
        kept = (self.groom or SoftDrop())(jets) if self.groomed else jets
        first, second = (on_axis(kept, "kept") if name == "groomed" else on_axis(jets, name) for name in self.between)
        distance = np.hypot(first.rapidity - second.rapidity, wrap(first.phi - second.phi))
        if self.groomed:
            return np.where(kept.particles.counts > 0, distance, UNTAGGED)
        return distance


class SubjetDistance(Observable):
    """The distance dR12 of the two subjets that the kT algorithm merges last; -1 for a jet of one constituent."""

    type: Literal["subjet_distance"] = "subjet_distance"
    latex: ClassVar[str] = r"\Delta R_{12}"
    groomed: ClassVar[bool] = True

    def __call__(self, jets: Jets) -> Floats:
        distance, _ = _last_kt_merging(jets.particles.offsets, np.column_stack(jets.particles.four_momenta()))
        return distance


class SplittingScale(Observable):
    """sqrt(d12) in GeV: the distance of the two subjets that the kT algorithm merges last, times the softer one's pT.

    It is -1 for a jet of one constituent.
    """

    type: Literal["splitting_scale"] = "splitting_scale"
    latex: ClassVar[str] = r"\sqrt{d_{12}}"
    unit: ClassVar[str] = "GeV"
    groomed: ClassVar[bool] = True

    def __call__(self, jets: Jets) -> Floats:
        distance, softer_pt = _last_kt_merging(jets.particles.offsets, np.column_stack(jets.particles.four_momenta()))
        return np.where(distance == UNTAGGED, UNTAGGED, softer_pt * distance)


@kernel
def _last_kt_merging(offsets: Ints, momenta: Floats) -> tuple[Floats, Floats]:
    """For each jet, the distance of its two subjets and the pT of the softer."""
    distance = np.full(len(offsets) - 1, UNTAGGED)
    softer_pt = np.zeros(len(distance))
    for jet in range(len(distance)):
        if offsets[jet + 1] - offsets[jet] < 2:
            continue
        nodes, children = merge_history(momenta[offsets[jet] : offsets[jet + 1]], True)
        first = nodes[children[-1, 0]]
        second = nodes[children[-1, 1]]
        distance[jet] = np.sqrt(distance2(first[Y], first[PHI], second[Y], second[PHI]))
        softer_pt[jet] = min(first[PT], second[PT])
    return distance, softer_pt
