"""Classifiers that read a jet's particles."""

from abc import abstractmethod
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from jqexp.core.arrays import Floats, Ints
from jqexp.core.jets import Jets
from jqexp.learning.base import Widths
from jqexp.learning.network_classifier import NetworkClassifier
from jqexp.learning.packing import Packed, momentum_fractions, pairwise_features, radial_features, species_features

if TYPE_CHECKING:
    from optuna import Trial

    from jqexp.learning.networks.training import Batches, Network

_JETS_FOR_MOMENTS = 2000
_PAPER = {"conditioned": False, "batch_size": 500, "epochs": 10, "patience": 10, "learning_rate": 1e-3}


class FlowNetwork(NetworkClassifier):
    """These networks compute F(pooled Phi(particle)): Phi acts on each particle, and F on its sums over the jet."""

    presets: ClassVar[dict[str, dict[str, Any]]] = {
        "paper": _PAPER | {"phi": [100, 100, 256], "f": [100, 100, 100]},
        "paper_doubled": _PAPER | {"phi": [200, 200, 512], "f": [200, 200, 200]},
    }
    irc_safe: ClassVar[bool] = False
    phi: Widths = [32, 32, 48]
    """The widths of Phi's layers. The last is the number of sums."""
    f: Widths = [32, 32]
    """The widths of F's hidden layers."""
    conditioned: bool = True
    """Whether the inputs are extended and standardised, which eases learning. Otherwise the network sees only (z, dy,
    dphi), unscaled, and pools in one way, as in arXiv:2111.14589.
    """
    pairwise: bool = True
    """Whether a particle knows how the jet's energy lies around it, in place of its dy and dphi. A rotation about the
    jet's axis then changes nothing. It acts only if `conditioned`.
    """

    @abstractmethod
    def particle_features(self, jets: Jets) -> list[Floats]:
        """Per-particle inputs that a rotation about the axis leaves as they are."""

    def is_irc_safe(self) -> bool:
        return self.irc_safe

    def attention_blocks(self, random: np.random.Generator) -> list[Any]:
        return []

    def _all_features(self, jets: Jets) -> list[Floats]:
        if self.pairwise and self.conditioned:
            return self.particle_features(jets) + pairwise_features(jets)
        return [jets.dy, jets.dphi, *self.particle_features(jets)]

    def prepare(self, inputs: Jets, rows: Ints | None = None) -> Packed:
        return Packed.of(inputs, self._all_features, rows)

    def batches(self, prepared: Packed) -> "Batches":
        return prepared.batch

    def network(self, prepared: Packed, seed: int = 0) -> "Network":
        from jqexp.learning.networks.deep_sets import DeepSet
        from jqexp.learning.networks.training import Network

        *hidden, latent = self.phi
        weighted = latent if self.irc_safe else latent // 2 if self.conditioned else 0
        sizes = prepared.features.shape[1], hidden, weighted, latent - weighted, self.f
        is_mirrored = self.conditioned and not self.pairwise
        return Network(
            lambda random: DeepSet(*sizes, random, self.attention_blocks(random), self.conditioned, is_mirrored),
            prepared.batch,
            seed,
        )

    def adapt(self, model: Any, prepared: Packed, rows: Ints) -> None:
        features, z, _, counts = prepared.batch(rows[:_JETS_FOR_MOMENTS])
        if not self.conditioned or len(z) == 0:
            return
        # Weighted by z, the standardisation is itself unchanged by soft and collinear emissions.
        weights = z if self.irc_safe else np.ones_like(z)
        centre = np.average(features, 0, weights)
        scale = np.sqrt(np.average((features - centre) ** 2, 0, weights))
        indicator = np.all((features == 0) | (features == 1), axis=0)
        model.conditioning.adapt(centre, np.where((scale > 1e-6) & ~indicator, scale, 1), counts.mean())

    def widths(self, trial: "Trial") -> dict[str, list[int]]:
        scales = {name: trial.suggest_float(name, 0.5, 3, log=True) for name in ("phi", "f")}
        return {name: [int(np.ceil(scale * w)) for w in getattr(self, name)] for name, scale in scales.items()}


class EFN(FlowNetwork):
    """An energy flow network on dR and log dR, pooled by z-weighted sum. It is IRC safe."""

    type: Literal["efn"] = "efn"
    irc_safe: ClassVar[bool] = True

    def particle_features(self, jets: Jets) -> list[Floats]:
        return radial_features(jets) if self.conditioned else []


class UnsafeNetwork(FlowNetwork):
    """A network that sees each particle's z, and so is not IRC safe."""

    pid: bool = False
    """Whether the network also sees each particle's species. The reader must then give `pid`."""
    charge: bool = False
    """Whether the network also sees each particle's electric charge. The reader must then give `charge`."""

    def particle_fields(self) -> set[str]:
        return {name for name in ("pid", "charge") if getattr(self, name)}

    def particle_features(self, jets: Jets) -> list[Floats]:
        z = momentum_fractions(jets)
        features = [*radial_features(jets), z, np.log(z)] if self.conditioned else [z]
        features += species_features(jets) if self.pid else []
        return features + ([jets.particles.charge, np.abs(jets.particles.charge)] if self.charge else [])


class PFN(UnsafeNetwork):
    """A particle flow network on dR, log dR, z and log z, pooled by sum and by z-weighted sum."""

    type: Literal["pfn"] = "pfn"


class Attention(UnsafeNetwork):
    """A `pfn` in which particles attend to a summary of their jet before they are pooled. It is not IRC safe."""

    type: Literal["attention"] = "attention"
    presets: ClassVar[dict[str, dict[str, Any]]] = {}
    phi: Annotated[Widths, Field(min_length=2)] = [32, 32, 48]
    """The widths of Phi's layers, at least two. Attention acts before the last, which is the number of sums."""
    blocks: Annotated[int, Field(ge=1, le=12)] = 1
    """The number of rounds of attention."""
    heads: Annotated[int, Field(ge=1, le=32)] = 4
    """The number of differently weighted summaries of the jet in each round."""

    def attention_blocks(self, random: np.random.Generator) -> list[Any]:
        from jqexp.learning.networks.deep_sets import AttentionBlock

        return [AttentionBlock(self.phi[-2], self.heads, random) for _ in range(self.blocks)]
