"""Training the ensemble network, and what is kept of it."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt

from jqexp.core.arrays import Floats, Mask
from jqexp.core.plugins import Model
from jqexp.learning.base import Widths
from jqexp.learning.experiments import Experiments, Population

# Small experiments are never told apart perfectly, so they keep the per-jet layers learning.
_LEARNING_SIZE = 24
_LEARNING_EXPERIMENTS = 48
_ANALYSIS_EXPERIMENTS = 16
_SNAPSHOTS = 4
_USED = 0.02
_BOUND = 6.0


class Architecture(Model):
    """Hidden `per_jet` layers, the number of `observables` that they give, and hidden `analysis` layers."""

    per_jet: Widths = [32]
    observables: int = Field(16, ge=2, le=64)
    analysis: Widths = [16]
    steps: PositiveInt = 3000
    learning_rate: PositiveFloat = 5e-3


@dataclass(frozen=True)
class Discovered:
    """Every jet's learned observables, the analysis layers, and the input bounds after some steps of training."""

    observables: Floats
    analysis: list[Floats]
    bounds: dict[int, Floats]

    def symmetric_terms(self) -> Floats:
        """Each jet's observables, then their pairwise products: the symmetrisation layer takes their means."""
        columns = self.observables.T
        return np.column_stack([*columns, *(a * b for a, b in combinations(columns, 2))])

    def logits(self, experiments: Experiments) -> Floats:
        values = experiments.means(self.symmetric_terms())
        for index, (kernel, bias) in enumerate(zip(self.analysis[::2], self.analysis[1::2], strict=True)):
            values = (np.maximum(values, 0) if index else values) @ kernel + bias
        return values

    def inputs_used(self) -> int:
        """The inputs whose bound reaches 2% of the largest."""
        bound = self.bounds[max(self.bounds)].max(axis=1)
        return int(np.count_nonzero(bound >= _USED * bound.max()))


def discover(
    inputs: Floats, training: Population, size: int, architecture: Architecture, strength: float, seed: int
) -> Discovered:
    """Train everything on small experiments, then the analysis layers alone on experiments of the full size."""
    from jqexp.learning.networks.ensemble_network import EnsembleNetwork

    random, standard = np.random.default_rng(seed), _standardised(inputs, training.members)
    classes, steps = int(training.labels.max()) + 1, architecture.steps
    model = EnsembleNetwork([*architecture.per_jet, architecture.observables], [*architecture.analysis, classes], seed)
    model(standard[None, :2], np.ones((1, 2), np.float32))
    train, bounds = model.trainer(steps, architecture.learning_rate, analysis_only=False), {}
    for step in range(1, steps + 1):
        drawn = training.resampled(_LEARNING_EXPERIMENTS, min(size, _LEARNING_SIZE), random)
        # The regulariser sets in slowly, or it would prune before anything is learned.
        ramped = np.float32(strength * min(3 * step / steps, 1))
        train(standard[drawn.rows], drawn.shares.astype(np.float32), drawn.labels, np.array(ramped))
        if step == 1 or step * (_SNAPSHOTS - 1) % steps < _SNAPSHOTS - 1:
            bounds[step] = np.array(model.c.input_bound())
    pieces = np.array_split(standard, len(standard) // 10_000 + 1)
    observables = np.concatenate([np.array(model.c(piece[None]))[0] for piece in pieces])
    train = model.trainer(steps // 6 + 1, architecture.learning_rate / 5, analysis_only=True)
    for _ in range(steps // 6 + 1):
        drawn = training.resampled(_ANALYSIS_EXPERIMENTS, size, random)
        train(observables[drawn.rows], drawn.shares.astype(np.float32), drawn.labels, np.array(strength, np.float32))
    return Discovered(observables.astype(np.float64), model.d.get_weights(), bounds)


def _standardised(inputs: Floats, rows: Mask) -> Floats:
    centre, spread = inputs[rows].mean(axis=0), inputs[rows].std(axis=0)
    return np.clip((inputs - centre) / np.where(spread > 0, spread, 1), -_BOUND, _BOUND).astype(np.float32)
