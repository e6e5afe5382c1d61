"""The observables that an unfolding looks at, and their tables, piece by piece."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from jqexp.core.arrays import Floats
from jqexp.core.compute import Compute, Handle
from jqexp.core.jets import Jets
from jqexp.core.pieces import Piece
from jqexp.core.plugins import make_plugin
from jqexp.corrections.problem import Rows, Source, per_jet
from jqexp.observables.base import Basis, Observable, conditioned, table
from jqexp.observables.hard_core import HardCore
from jqexp.observables.shapes import JetPt

_STANDARD = (
    *("girth", "thrust", "multiplicity", "mass", "ptd", "leading_particle", "leading_subjet"),
    *("zg", "theta_g", "groomed_mass", "n_sd"),
    *({"type": "tau", "n": n} for n in (2, 3, 5)),
    *({"type": "angularity", "alpha": alpha, "kappa": kappa} for alpha, kappa in ((0.5, 1), (1, 2), (2, 2))),
)
# A basis needs memory for each jet's intermediate results.
_JETS_AT_ONCE = 2000


@cache
def standard_observables() -> list[Observable]:
    return [make_plugin(settings, "observable") for settings in _STANDARD]


@dataclass(frozen=True)
class JetTable:
    """Makes jets x columns: the logarithm of pT, which subtraction can leave under 1 GeV, then the `observables`."""

    observables: list[Observable]

    def __call__(self, jets: Jets) -> Floats:
        return np.concatenate([self._of_few(few) for few in jets.pieces(_JETS_AT_ONCE)])

    def _of_few(self, jets: Jets) -> Floats:
        columns = [np.log(np.maximum(jets.pt, 1))]
        if self.observables:
            columns.append(conditioned(self.observables, table(self.observables, jets)))
        return np.column_stack(columns).astype(np.float32)


@dataclass(frozen=True)
class Level:
    """One piece at one level: the table of its jets, and the jets themselves if a classifier reads particles."""

    table: Handle[Floats]
    jets: Piece | None = None


@dataclass(frozen=True)
class Part:
    """A piece's rows with their levels. The data have no `truth`."""

    rows: Handle[Rows]
    detector: Level
    truth: Level | None = None


@dataclass(frozen=True)
class Tables:
    """A problem as tables. If `has_pt`, the first column of each is the logarithm of the jet's pT.

    `names` are those of the columns at detector level, if they have any.
    """

    data: list[Part]
    simulation: list[Part]
    has_pt: bool = True
    names: tuple[str, ...] = ()


@dataclass(frozen=True)
class Inputs:
    """The observables at each level, besides pT, and whether classifiers read the `particles` instead."""

    detector: list[Observable]
    truth: list[Observable]
    particles: bool = False

    @classmethod
    def exactly(cls, observables: Sequence[Observable]) -> "Inputs":
        others = [each for each in observables if each != JetPt()]
        return cls(others, others)

    @classmethod
    def standard(cls, measured: Sequence[Observable] = (), particles: bool = False) -> "Inputs":
        """These and the standard ones. Only the first columns get hinges, so bases go last.

        The hard core serves the detector level alone. At truth level it all but repeats the other shapes, and
        weights that follow the small differences only spoil the response.
        """
        standard = standard_observables()
        added = [each for each in measured if each not in [*standard, JetPt()]]
        singles = [each for each in added if not isinstance(each, Basis)]
        bases = [each for each in added if isinstance(each, Basis)]
        return cls([*singles, *standard, HardCore(), *bases], [*singles, *standard, *bases], particles)

    def tables(self, data: Source, simulation: Source, context: Compute) -> Tables:
        measured = self._levels(data.detector, self.detector, context)
        detector = self._levels(simulation.detector, self.detector, context)
        truth = self._levels(simulation.truth, self.truth, context)
        return Tables(
            data=list(map(Part, data.rows, measured)),
            simulation=list(map(Part, simulation.rows, detector, truth)),
            names=("pt", *(each.title() for each in self.detector for _ in each.symbols())),
        )

    def _levels(self, pieces: Sequence[Piece], observables: list[Observable], context: Compute) -> list[Level]:
        tables = per_jet(context, JetTable(observables), pieces, "observables")
        return [Level(each, piece if self.particles else None) for each, piece in zip(tables, pieces, strict=True)]
