"""One training loop for every network: weighted cross-entropy, averaged weights, early stopping."""

from collections.abc import Callable
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import ops

from jqexp.core.arrays import Array, Floats, Ints
from jqexp.core.errors import InputError
from jqexp.learning.base import Lesson, Parameters, Schedule

Batches = Callable[[Ints], tuple[Array, ...]]
_SCORED_AT_ONCE = 512
_LEAST_STEPS = 30


class Network:
    """A Keras model that ends in a `Head`, for `batches` like these, which are made from row numbers."""

    def __init__(self, make_model: Callable[[np.random.Generator], Any], batches: Batches, seed: int = 0) -> None:
        self.model = make_model(np.random.default_rng(seed))
        example = batches(np.zeros(1, np.int64))
        self.model(tuple(map(ops.convert_to_tensor, example)))
        self._signature = tuple(tf.TensorSpec((None, *part.shape[1:]), part.dtype) for part in example)
        self._forward = tf.function(self.model, autograph=False).get_concrete_function(self._signature)

    @property
    def parameters(self) -> Parameters:
        return {f"weights_{index}": values for index, values in enumerate(self.model.get_weights())}

    def load(self, parameters: Parameters) -> None:
        self.model.set_weights([parameters[f"weights_{index}"] for index in range(len(self.model.weights))])

    def outputs(self, batches: Batches, rows: Ints, columns: int | None = None) -> Floats:
        """Each row's log-odds in column 0, then its last hidden layer; or only the first `columns`."""
        pieces = np.array_split(rows, len(rows) // _SCORED_AT_ONCE + 1)
        found = (self._forward(tuple(map(tf.constant, batches(piece)))).numpy() for piece in pieces)
        return np.concatenate([each[:, :columns].copy() for each in found])

    def fit(self, batches: Batches, lesson: Lesson, schedule: Schedule, report: Callable[[float], None]) -> Parameters:
        """The parameters with the least validation loss. `report` is given that loss after each epoch.

        The candidates are running averages of the weights over about an epoch. They are far less noisy
        than the weights themselves, which matters when the classes differ little.
        """
        random = np.random.default_rng(lesson.seed)
        size = min(schedule.batch_size, max(len(lesson.training) // _LEAST_STEPS, 16))
        steps = -(-len(lesson.training) // size)
        train, average = self.trainer(schedule.learning_rate, memory=steps)
        labels, weights = lesson.labels.astype(np.float32), lesson.weights.astype(np.float32)
        best, least, stale = self.parameters, np.inf, 0
        for _ in range(schedule.epochs):
            for rows in np.array_split(random.permutation(lesson.training), steps):
                train(batches(rows), labels[rows], weights[rows])
            current = self.parameters
            self.model.set_weights([variable.numpy() for variable in average])
            loss = self._validation_loss(batches, lesson)
            report(loss)
            stale = 0 if loss < least else stale + 1
            if loss < least:
                best, least = self.parameters, loss
            if stale == schedule.patience:
                break
            self.load(current)
        if not np.isfinite(least):
            raise InputError("the training diverged; lower learning_rate, and look for outlying weights")
        return best

    def trainer(self, learning_rate: float, memory: int) -> tuple[Callable[..., Any], list[Any]]:
        """A compiled training step, and the averages of the weights over its last `memory` calls."""
        optimizer = keras.optimizers.Adam(learning_rate)
        optimizer.build(self.model.trainable_variables)
        average = [tf.Variable(values) for values in self.model.get_weights()]

        def step(batch: tuple[Any, ...], labels: Any, weights: Any) -> None:
            with tf.GradientTape() as tape:
                odds = self.model(batch, training=True)[:, 0]
                loss = ops.mean(weights * (ops.softplus(odds) - labels * odds)) + sum(self.model.losses)
            optimizer.apply(tape.gradient(loss, self.model.trainable_variables))
            rate = ops.maximum(1 / memory, 2 / (1 + ops.cast(optimizer.iterations, "float32")))
            for mean, variable in zip(average, self.model.weights, strict=True):
                mean.assign_add(rate * (variable - mean))

        per_jet = tf.TensorSpec((None,), tf.float32)
        return tf.function(step, [self._signature, per_jet, per_jet], autograph=False), average

    def _validation_loss(self, batches: Batches, lesson: Lesson) -> float:
        rows = lesson.validation
        odds = self.outputs(batches, rows, 1)[:, 0]
        return float(np.mean(lesson.weights[rows] * (np.logaddexp(0, odds) - lesson.labels[rows] * odds)))
