"""The jets of a `discovery` study, balanced and split by event."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from jqexp.core.arrays import Mask
from jqexp.core.jets import Jets
from jqexp.core.streams import half_of, slice_of
from jqexp.learning.experiments import Population
from jqexp.statistics.balancing import balance
from jqexp.studies.comparison import kinematics

_VALIDATION_SLICES = 2


@dataclass(frozen=True)
class DiscoveryJets:
    """All classes' `jets`. Half of the events are `held_out`; the `known` ones are for `training` and `validation`."""

    jets: Jets
    known: Population
    training: Population
    validation: Population
    held_out: Population

    @classmethod
    def of(cls, classes: Sequence[Jets], balanced: Sequence[str], seed: int) -> "DiscoveryJets":
        jets = Jets.concatenate(classes)
        labels = np.repeat(np.arange(len(classes)), [len(each) for each in classes])
        weights = balance(jets.weight, labels, [kinematics(jets)[name] for name in sorted({*balanced})])
        is_known = half_of(jets.group, "discovery") == 0
        is_checked = slice_of(jets.group, seed) < _VALIDATION_SLICES
        known = Population(labels, weights, jets.group, is_known)
        return cls(
            jets,
            known,
            training=replace(known, members=is_known & ~is_checked),
            validation=replace(known, members=is_known & is_checked),
            held_out=replace(known, members=~is_known),
        )

    def is_held_out(self, label: int) -> Mask:
        """Of this class."""
        return self.held_out.members & (self.held_out.labels == label)
