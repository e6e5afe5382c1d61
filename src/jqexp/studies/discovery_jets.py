"""The jets of a `discovery` study, balanced and split by event."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from jqexp.core.arrays import Floats, Mask
from jqexp.core.jets import Jets
from jqexp.core.streams import half_of, slice_of
from jqexp.learning.experiments import Population
from jqexp.statistics.balancing import balance
from jqexp.studies.comparison import kinematics
from jqexp.studies.like_classes import ClassJets

_VALIDATION_SLICES = 2


@dataclass(frozen=True)
class DiscoveryJets:
    """All classes' `jets`. Half of the events are `held_out`; the `known` ones are for `training` and `validation`."""

    jets: Jets
    known: Population
    training: Population
    validation: Population
    held_out: Population
    background_errors: Floats
    """The relative error of each jet's weight, if it was put in as a combinatorial one, and otherwise 0."""

    @classmethod
    def of(cls, classes: Sequence[ClassJets], balanced: Sequence[str], seed: int) -> "DiscoveryJets":
        jets = Jets.concatenate(each.jets for each in classes)
        labels = np.repeat(np.arange(len(classes)), [len(each.jets) for each in classes])
        weights = np.concatenate([each.weights for each in classes])
        weights = balance(weights, labels, [kinematics(jets)[name] for name in sorted({*balanced})])
        is_known = half_of(jets.group, "discovery") == 0
        is_checked = slice_of(jets.group, seed) < _VALIDATION_SLICES
        known = Population(labels, weights, jets.group, is_known)
        return cls(
            jets,
            known,
            training=replace(known, members=is_known & ~is_checked),
            validation=replace(known, members=is_known & is_checked),
            held_out=replace(known, members=~is_known),
            background_errors=np.concatenate([each.background_error * each.is_background for each in classes]),
        )

    def varied(self) -> list[Population]:
        """Return the held-out jets with more and with fewer combinatorial ones, if any were put in."""
        if not self.background_errors.any():
            return []
        factors = (np.maximum(1 + sign * self.background_errors, 0) for sign in (1, -1))
        return [replace(self.held_out, weights=self.held_out.weights * each) for each in factors]

    def is_held_out(self, label: int) -> Mask:
        """Of this class."""
        return self.held_out.members & (self.held_out.labels == label)
