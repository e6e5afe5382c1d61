"""Particle and energy flow networks (arXiv:1810.05165) on packed batches."""

from collections.abc import Sequence
from typing import Any

import keras
from keras import ops

from jqexp.core.arrays import Floats


def dense_layers(widths: Sequence[int]) -> list[Any]:
    return [keras.layers.Dense(width, "relu", kernel_initializer="he_uniform") for width in widths]


class Conditioning(keras.layers.Layer):
    """Standardises particle features. In training it also mirrors each jet at random in dy and in dphi."""

    def __init__(self, features: int) -> None:
        super().__init__()
        self.centre = self.add_weight((features,), "zeros", trainable=False)
        self.scale = self.add_weight((features,), "ones", trainable=False)
        self.multiplicity = self.add_weight((), "ones", trainable=False)
        self.coin = keras.random.SeedGenerator()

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


class DeepSet(keras.Model):
    """F(sum of z Phi). Unless `irc_safe`, half of Phi's outputs are summed without z."""

    def __init__(self, features: int, phi: Sequence[int], f: Sequence[int], irc_safe: bool) -> None:
        super().__init__()
        counted = 0 if irc_safe else (phi[-1] + 1) // 2
        self.conditioning = Conditioning(features)
        self.phi = dense_layers(phi[:-1])
        self.weighted = dense_layers([phi[-1] - counted] if phi[-1] > counted else [])
        self.counted = dense_layers([counted] if counted else [])
        # The sums over a cone's background have a large mean and a small spread, which slows learning.
        self.normalisation = keras.layers.BatchNormalization(momentum=0.9)
        self.f = [*dense_layers(f), keras.layers.Dense(1, kernel_initializer="zeros")]

    def call(self, batch: Sequence[Any], training: bool = False) -> Any:
        features, z, jet, counts = batch
        jets = ops.shape(counts)[0]
        latent = self.conditioning(features, jet, jets=jets, training=training)
        for layer in self.phi:
            latent = layer(latent)
        sums = [ops.segment_sum(layer(latent) * z[:, None], jet, jets) for layer in self.weighted]
        sums += [ops.segment_sum(layer(latent), jet, jets) / self.conditioning.multiplicity for layer in self.counted]
        pooled = self.normalisation(ops.concatenate(sums, axis=1), training=training)
        for layer in self.f:
            pooled = layer(pooled)
        return pooled[:, 0]
