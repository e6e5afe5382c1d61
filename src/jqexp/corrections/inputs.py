"""The observables that an unfolding looks at, and their tables at each level."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from jqexp.core.arrays import Floats, Ids, Ints
from jqexp.core.jets import Jets
from jqexp.core.plugins import make_plugin
from jqexp.corrections.problem import Problem
from jqexp.learning.compute import Compute, tabulate
from jqexp.observables.base import Basis, Observable, conditioned
from jqexp.observables.hard_core import HardCore
from jqexp.observables.shapes import JetPt

_STANDARD: list[Observable] = [
    make_plugin(settings, "observable")
    for settings in (
        *("girth", "thrust", "multiplicity", "mass", "ptd", "leading_particle", "leading_subjet"),
        *("zg", "theta_g", "groomed_mass", "n_sd"),
        *({"type": "tau", "n": n} for n in (2, 3, 5)),
        *({"type": "angularity", "alpha": alpha, "kappa": kappa} for alpha, kappa in ((0.5, 1), (1, 2), (2, 2))),
    )
]


@dataclass(frozen=True)
class Level:
    """Rows of one kind: a table of their observables, what a classifier reads, and their events."""

    table: Floats
    inputs: Floats | Jets
    groups: Ids


@dataclass(frozen=True)
class Levels:
    """The data, and each simulated row at both levels. A row that lacks a level may hold any finite values.

    If the rows are `jets`, the first column of each table is the logarithm of their pT.
    """

    data: Level
    reco: Level
    truth: Level
    jets: bool = False


@dataclass(frozen=True)
class Inputs:
    """The observables at each level, besides pT."""

    detector: list[Observable]
    truth: list[Observable]

    @classmethod
    def exactly(cls, observables: Sequence[Observable]) -> "Inputs":
        others = [each for each in observables if each != JetPt()]
        return cls(others, others)

    @classmethod
    def standard(cls, measured: Sequence[Observable] = ()) -> "Inputs":
        """These and the standard ones. Only the first columns get hinges, so bases go last.

        The hard core serves the detector level alone. At truth level it all but repeats the other shapes, and
        weights that follow the small differences only spoil the response.
        """
        added = [each for each in measured if each not in [*_STANDARD, JetPt()]]
        singles, bases = ([each for each in added if isinstance(each, Basis) == wanted] for wanted in (False, True))
        return cls([*singles, *_STANDARD, HardCore(), *bases], [*singles, *_STANDARD, *bases])

    def levels(self, problem: Problem, context: Compute, particles: bool = False) -> Levels:
        def level(jets: Jets, observables: list[Observable], index: Ints, groups: Ids) -> Level:
            rows = np.maximum(index, 0)
            table = jet_table(jets, observables, context)[rows]
            return Level(table, jets.take(rows) if particles else table, groups)

        data, simulation = problem.data, problem.simulation
        return Levels(
            level(data, self.detector, np.arange(len(data)), data.group),
            level(simulation.detector, self.detector, simulation.seen, simulation.groups),
            level(simulation.truth, self.truth, simulation.true, simulation.groups),
            jets=True,
        )


def jet_table(jets: Jets, observables: Sequence[Observable], context: Compute) -> Floats:
    """The logarithm of pT, which subtraction can leave under 1 GeV, then the observables."""
    columns = [conditioned(observables, tabulate(context, observables, jets))] if observables else []
    return np.column_stack([np.log(np.maximum(jets.pt, 1)), *columns]).astype(np.float32)
