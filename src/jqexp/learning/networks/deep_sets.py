"""Particle and energy flow networks (arXiv:1810.05165), with or without attention, on packed batches."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from jqexp.core.arrays import Floats
from jqexp.learning.networks.dense import Head, dense_layers, drawn_seed, linear_layer


def summed(values: Any, jet: Any, jets: Any) -> Any:
    """Over each jet's particles. The sum over sorted rows is the quick one, but ends with the last particle."""
    sums = ops.segment_sum(values, jet, sorted=True)
    without_particles = jets - ops.shape(sums)[0]
    return ops.pad(sums, [(0, without_particles)] + [(0, 0)] * (len(values.shape) - 1))


class Conditioning(keras.layers.Layer):
    """Standardises particle features. In training it can mirror each jet at random in the first two, dy and dphi."""

    def __init__(self, features: int, random: np.random.Generator) -> None:
        super().__init__()
        self.centre = self.add_weight((features,), "zeros", trainable=False)
        self.scale = self.add_weight((features,), "ones", trainable=False)
        self.multiplicity = self.add_weight((), "ones", trainable=False)
        self.coin = keras.random.SeedGenerator(drawn_seed(random))

    def adapt(self, centre: Floats, scale: Floats, multiplicity: float) -> None:
        self.centre.assign(centre)
        self.scale.assign(scale)
        self.multiplicity.assign(multiplicity)

    def call(self, features: Any, jet: Any, jets: Any, training: bool = False) -> Any:
        if training:
            signs = ops.sign(keras.random.normal((jets, 2), seed=self.coin))
            signs = ops.pad(signs, [(0, 0), (0, features.shape[1] - 2)], constant_values=1)
            features = features * ops.take(signs, jet, axis=0)
        return (features - self.centre) / self.scale


class AttentionBlock(keras.layers.Layer):
    """Each particle hears a summary of its jet, to which every head attends with a softmax of its own.

    Attention through a summary (arXiv:1810.00825) costs time linear in the particles, and needs no padding.
    """

    def __init__(self, width: int, heads: int, random: np.random.Generator) -> None:
        super().__init__()
        self.heads, self.size = heads, -(-width // heads)
        self.relevance, self.value = linear_layer(heads, random), linear_layer(heads * self.size, random)
        self.own, self.heard = linear_layer(width, random), linear_layer(width, random)
        self.update = keras.layers.Dense(width, kernel_initializer="zeros")

    def call(self, latent: Any, jet: Any, jets: Any) -> Any:
        # Bounded logits need no running maximum to be exponentiated safely.
        attention = ops.exp(10 * ops.tanh(self.relevance(latent) / 10))[:, :, None]
        values = ops.reshape(self.value(latent), (-1, self.heads, self.size))
        summary = summed(attention * values, jet, jets) / (summed(attention, jet, jets) + 1e-9)
        heard = self.heard(ops.reshape(summary, (-1, self.heads * self.size)))
        return latent + self.update(ops.relu(self.own(latent) + ops.take(heard, jet, axis=0)))


class DeepSet(keras.Model):
    """F(sums of Phi): `weighted` of Phi's outputs are summed with z, and `counted` without.

    Unless `conditioned`, inputs and sums are used as they are, as in arXiv:2111.14589.
    """

    def __init__(
        self,
        features: int,
        phi: Sequence[int],
        weighted: int,
        counted: int,
        f: Sequence[int],
        random: np.random.Generator,
        blocks: Sequence[Any] = (),
        conditioned: bool = True,
        is_mirrored: bool = False,
    ) -> None:
        super().__init__()
        self.is_mirrored = is_mirrored
        self.conditioning = Conditioning(features, random)
        self.phi, self.blocks = dense_layers(phi, random), list(blocks)
        self.weighted, self.counted = (dense_layers([width] if width else [], random) for width in (weighted, counted))
        # The sums over a cone's background have a large mean and a small spread, which slows learning.
        self.normalisation = keras.layers.BatchNormalization(momentum=0.9) if conditioned else None
        self.head = Head(f, random)

    def call(self, batch: Sequence[Any], training: bool = False) -> Any:
        features, z, jet, counts = batch
        jets = ops.shape(counts)[0]
        latent = self.conditioning(features, jet, jets=jets, training=training and self.is_mirrored)
        for layer in self.phi:
            latent = layer(latent)
        for block in self.blocks:
            latent = block(latent, jet, jets=jets)
        sums = [summed(layer(latent) * z[:, None], jet, jets) for layer in self.weighted]
        sums += [summed(layer(latent), jet, jets) / self.conditioning.multiplicity for layer in self.counted]
        pooled = ops.concatenate(sums, axis=1)
        return self.head(self.normalisation(pooled, training=training) if self.normalisation else pooled)
