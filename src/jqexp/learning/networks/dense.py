"""Dense layers, as a network of their own and as the end of every other."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import ops


def drawn_seed(random: np.random.Generator) -> int:
    """Keras would take its seeds from Python's global generator, on which a Dask worker's other threads also draw."""
    return int(random.integers(1, 2**31))


def linear_layer(width: int, random: np.random.Generator) -> Any:
    return keras.layers.Dense(width, kernel_initializer=keras.initializers.GlorotUniform(drawn_seed(random)))


def dense_layers(widths: Sequence[int], random: np.random.Generator) -> list[Any]:
    he = keras.initializers.HeUniform
    return [keras.layers.Dense(width, "relu", kernel_initializer=he(drawn_seed(random))) for width in widths]


class Head(keras.layers.Layer):
    """Hidden layers and one linear unit. It gives the log-odds in column 0, then the last hidden layer."""

    def __init__(self, widths: Sequence[int], random: np.random.Generator) -> None:
        super().__init__()
        self.hidden = dense_layers(widths, random)
        self.odds = keras.layers.Dense(1, kernel_initializer="zeros")

    def call(self, values: Any) -> Any:
        for layer in self.hidden:
            values = layer(values)
        return ops.concatenate([self.odds(values), values], axis=1)


class DenseNetwork(keras.Model):
    """A `Head` on an affine map of the inputs that is set beforehand and not trained."""

    def __init__(self, inputs: int, widths: Sequence[int], sparsity: float, random: np.random.Generator) -> None:
        super().__init__()
        self.sparsity = sparsity
        self.centre = self.add_weight((inputs,), "zeros", trainable=False)
        self.projection = self.add_weight((inputs, inputs), "zeros", trainable=False)
        self.head = Head(widths, random)

    def call(self, batch: Sequence[Any]) -> Any:
        if self.sparsity and (first := self.head.hidden[0]).built:
            # A group lasso, which switches off whole inputs that carry only noise.
            self.add_loss(self.sparsity * ops.sum(ops.sqrt(ops.sum(first.kernel**2, axis=1) + 1e-8)))
        return self.head(ops.matmul(batch[0] - self.centre, self.projection))
