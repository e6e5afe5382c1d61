"""The network of arXiv:1810.00835: observables of each jet, a symmetrisation over jets, and an analysis."""

from collections.abc import Callable, Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import ops

from jqexp.core.arrays import Floats
from jqexp.learning.networks.dense import linear_layer


class BoundedLayers(keras.layers.Layer):
    """Dense layers, with a ReLU after all but the last, and optionally batch normalisation before each ReLU."""

    def __init__(self, widths: Sequence[int], normalised: bool, random: np.random.Generator) -> None:
        super().__init__()
        self.dense = [linear_layer(width, random) for width in widths]
        self.norms = [keras.layers.BatchNormalization(momentum=0.95) for _ in widths] if normalised else []

    def call(self, values: Any, training: bool = False) -> Any:
        for index, layer in enumerate(self.dense):
            values = layer(ops.relu(values) if index else values)
            values = self.norms[index](values, training=training) if self.norms else values
        return values

    def input_bound(self) -> Any:
        """Inputs x outputs: a bound on abs(d output / d input) for any input, by interval arithmetic."""
        centre = radius = None
        for index, layer in enumerate(self.dense):
            slope = layer.kernel
            if self.norms:
                norm = self.norms[index]
                slope = slope * norm.gamma * ops.rsqrt(norm.moving_variance + norm.epsilon)
            if centre is None or radius is None:
                centre, radius = slope, ops.zeros_like(slope)
                continue
            # A ReLU's slope lies in [0, 1], which stretches each interval to hold zero.
            low, high = ops.minimum(centre - radius, 0), ops.maximum(centre + radius, 0)
            centre, radius = ops.matmul((high + low) / 2, slope), ops.matmul((high - low) / 2, ops.abs(slope))
        return ops.abs(centre) + radius

    def complexity(self, costs: Floats | float = 1.0) -> Any:
        """sum(I) / max(I): about the number of inputs that the outputs need, added over the outputs.

        An input counts as many times as it `costs`.
        """
        bound = self.input_bound()
        return ops.sum(ops.sum(bound, axis=1) * costs) / ops.max(bound)


def symmetrise(observables: Any, shares: Any) -> Any:
    """Experiments x the means of the observables, then of the products of each two different ones."""
    count = observables.shape[-1]
    weighted = observables * shares[:, :, None]
    products = ops.reshape(ops.matmul(ops.transpose(weighted, (0, 2, 1)), observables), (-1, count * count))
    first, second = np.triu_indices(count, 1)
    return ops.concatenate([ops.sum(weighted, axis=1), ops.take(products, first * count + second, axis=1)], axis=1)


class EnsembleNetwork(keras.Model):
    """From experiments x jets x inputs, and each jet's share of its experiment, to the logits of the classes."""

    def __init__(self, per_jet: Sequence[int], analysis: Sequence[int], seed: int) -> None:
        super().__init__()
        random = np.random.default_rng(seed)
        self.c, self.d = BoundedLayers(per_jet, True, random), BoundedLayers(analysis, False, random)

    def call(self, inputs: Any, shares: Any, training: bool = False) -> Any:
        return self.d(symmetrise(self.c(inputs, training=training), shares))

    def trainer(self, steps: int, learning_rate: float, costs: Floats | None) -> Callable[..., Any]:
        """A step on cross-entropy + strength (R_c + R_d), with these `costs` of the inputs.

        With none, it is given the observables, and trains the analysis layers alone.
        """
        analysis_only = costs is None
        variables = self.d.trainable_variables if analysis_only else self.trainable_variables
        optimizer = keras.optimizers.Adam(keras.optimizers.schedules.CosineDecay(learning_rate, steps, alpha=0.003))
        optimizer.build(variables)

        def step(inputs: Floats, shares: Floats, labels: Any, strength: Any) -> None:
            with tf.GradientTape() as tape:
                logits = self.d(symmetrise(inputs, shares)) if analysis_only else self(inputs, shares, training=True)
                loss = ops.mean(ops.sparse_categorical_crossentropy(labels, logits, from_logits=True))
                loss += strength * (self.d.complexity() + (0 if costs is None else self.c.complexity(costs)))
            optimizer.apply(tape.gradient(loss, variables), variables)

        return tf.function(step, autograph=False)
