"""Classifiers that read a jet's particles."""

from typing import TYPE_CHECKING, ClassVar, Literal

import numpy as np

from jqexp.core.arrays import Floats, Ints
from jqexp.core.jets import Jets
from jqexp.learning.base import Classifier, Lesson, Parameters, Schedule, Widths
from jqexp.learning.packing import Packed, angular_features, momentum_fractions

if TYPE_CHECKING:
    from jqexp.learning.networks.training import Network

_JETS_FOR_MOMENTS = 2000


class FlowNetwork(Schedule, Classifier):
    """F(pooled Phi(particle)), with the layer widths `phi` and `f`."""

    irc_safe: ClassVar[bool]
    phi: Widths = [32, 32, 48]
    f: Widths = [32, 32]

    def features(self, jets: Jets) -> list[Floats]:
        if self.irc_safe:
            return angular_features(jets)
        z = momentum_fractions(jets)
        return [*angular_features(jets), z, np.log(z)]

    def network(self, packed: Packed, seed: int = 0) -> "Network":
        from jqexp.learning.networks.deep_sets import DeepSet
        from jqexp.learning.networks.training import Network

        return Network(lambda: DeepSet(packed.features.shape[1], self.phi, self.f, self.irc_safe), packed.batch, seed)

    def fit(self, inputs: Jets, lesson: Lesson) -> Parameters:
        packed = Packed.of(inputs, self.features)
        network = self.network(packed, lesson.seed)
        sample = np.random.default_rng(lesson.seed).permutation(lesson.training)[:_JETS_FOR_MOMENTS]
        features, z, _, counts = packed.batch(sample)
        # Weighted by z, the standardisation is itself unchanged by soft and collinear emissions.
        weights = z if self.irc_safe else np.ones_like(z)
        centre = np.average(features, 0, weights)
        scale = np.sqrt(np.average((features - centre) ** 2, 0, weights))
        network.model.conditioning.adapt(centre, np.where(scale > 1e-6, scale, 1), counts.mean())
        return network.fit(lesson, self)

    def score(self, parameters: Parameters, inputs: Jets, rows: Ints) -> Floats:
        network = self.network(Packed.of(inputs.take(rows), self.features))
        network.load(parameters)
        return network.score(np.arange(len(rows)))


class PFN(FlowNetwork):
    """A particle flow network on (dy, dphi, dR, log dR, z, log z), pooled by sum and by z-weighted sum."""

    type: Literal["pfn"] = "pfn"
    irc_safe: ClassVar[bool] = False


class EFN(FlowNetwork):
    """An energy flow network on (dy, dphi, dR, log dR), pooled by z-weighted sum. It is IRC safe."""

    type: Literal["efn"] = "efn"
    irc_safe: ClassVar[bool] = True
