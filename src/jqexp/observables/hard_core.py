"""Shapes of a jet's hard constituents alone."""

import numpy as np

from jqexp.core.arrays import Floats
from jqexp.core.jets import Jets
from jqexp.observables.base import Observable, table
from jqexp.observables.shapes import Angularity, Girth, JetPt, Multiplicity, Ptd, Thrust

_THRESHOLD = 3.0
_SHAPES = [Girth(), Thrust(), Angularity(alpha=0.5), Angularity(kappa=2), Multiplicity(), Ptd(), JetPt()]


class HardCore(Observable):
    """Seven shapes of the constituents above 3 GeV, around an axis of their own.

    A background moves a jet's axis by as much as a narrow jet is wide, which blurs every shape measured from it.
    """

    type: str = "hard_core"

    def __call__(self, jets: Jets) -> Floats:
        return table(_SHAPES, Jets.of(jets.particles.select(jets.particles.pt > _THRESHOLD)))

    def columns(self) -> list[str]:
        return [f"core_{index}" for index in range(len(_SHAPES))]

    def conditioned(self, values: Floats) -> Floats:
        return np.column_stack([values[:, :-1], np.log(values[:, -1] + _THRESHOLD)])
