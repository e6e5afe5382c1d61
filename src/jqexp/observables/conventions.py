"""The definitions that papers vary: what z is a share of, and from which axis distances are taken."""

from dataclasses import replace
from typing import Literal

from jqexp.core.arrays import Floats, ratio
from jqexp.core.jets import Jets
from jqexp.core.plugins import Item, Model, rebuilt
from jqexp.reconstruction.axes import on_winner_take_all_axis

ZOver = Literal["constituents", "jet", "kept"]
AxisName = Literal["jet", "winner_take_all", "kept"]


class Shares(Model):
    """The choice of the pT that a momentum fraction z is a share of."""

    z_over: ZOver = "constituents"
    """The pT that z is a share of: that of all `constituents` before any threshold or grooming, that of the `jet` (for
    a cone, its anchor), or that of the `kept` constituents.
    """

    def reference_pt(self, jets: Jets) -> Floats:
        """The pT at which z is 1. A cone's jet is its anchor."""
        if self.z_over == "jet":
            return jets.anchor_pt
        if self.z_over == "kept":
            return jets.total.pt
        return jets.whole_pt

    def z(self, jets: Jets) -> Floats:
        """Of each constituent."""
        if self.z_over == "constituents":
            return jets.z
        return ratio(jets.particles.pt, self.reference_pt(jets)[jets.particles.row])


class AroundAxis(Model):
    """The choice of the axis that distances are taken from."""

    axis: AxisName = "jet"
    """The axis that dR is measured from: the `jet`'s, the `winner_take_all` one, or that of the constituents `kept`
    after any threshold or grooming.
    """

    def centred(self, jets: Jets) -> Jets:
        return on_axis(jets, self.axis)


def on_axis(jets: Jets, axis: AxisName) -> Jets:
    """The same jets, with this axis as theirs."""
    if axis == "winner_take_all":
        return on_winner_take_all_axis(jets)
    if axis == "kept":
        return replace(jets, eta=jets.total.eta, rapidity=jets.total.rapidity, phi=jets.total.phi)
    return jets


def as_stored(observable: Item) -> Item:
    """A stored definition spells out every key. So one without `z_over` was made with z over the kept constituents."""

    def change(model: Model) -> Model:
        if isinstance(model, Shares) and "z_over" not in model.model_fields_set:
            return model.model_copy(update={"z_over": "kept"})
        return model

    return rebuilt(observable, change)
