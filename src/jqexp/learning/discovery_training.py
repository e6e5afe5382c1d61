"""Training the ensemble network, and what is kept of it."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt

from jqexp.core.arrays import Floats, Mask
from jqexp.core.plugins import Model
from jqexp.learning.base import Widths
from jqexp.learning.experiments import Experiments, Population
from jqexp.learning.sparse import Moments, SparseFit

# Small experiments are never told apart perfectly, so they keep the per-jet layers learning.
_LEARNING_SIZE = 24
_LEARNING_EXPERIMENTS = 48
_ANALYSIS_EXPERIMENTS = 16
_SNAPSHOTS = 4
_USED = 0.02
_BOUND = 6.0
# On JEWEL in a thermal background, eight of the 489 EFPs already tell what a linear fit to all of them does.
_MOST_START_TERMS = 12


class Architecture(Model):
    """The network of a `discovery` study: it learns observables of each jet, and analyses their means."""

    per_jet: Widths = [32]
    """The widths of the hidden layers that turn one jet's inputs into its learned observables."""
    observables: int = Field(16, ge=2, le=64)
    """How many observables those layers give for each jet."""
    analysis: Widths = [16]
    """The widths of the hidden layers that tell the class from the means over a pseudo-experiment."""
    steps: PositiveInt = 3000
    """The number of training steps of the whole network. The analysis layers alone then get a sixth as many more."""
    learning_rate: PositiveFloat = 5e-3
    """The optimiser's step size. The analysis layers' further training uses a fifth of it."""


@dataclass(frozen=True)
class Discovered:
    """Every jet's learned observables, the analysis layers, and the input bounds after some steps of training.

    `inputs_used` counts those whose bound reaches 2% of the largest, and with the head start's all that it is made of.
    """

    observables: Floats
    analysis: list[Floats]
    bounds: dict[int, Floats]
    inputs_used: int

    def symmetric_terms(self) -> Floats:
        """Each jet's observables, then their pairwise products: the symmetrisation layer takes their means."""
        columns = self.observables.T
        return np.column_stack([*columns, *(a * b for a, b in combinations(columns, 2))])

    def logits(self, experiments: Experiments) -> Floats:
        values = experiments.means(self.symmetric_terms())
        for index, (kernel, bias) in enumerate(zip(self.analysis[::2], self.analysis[1::2], strict=True)):
            values = (np.maximum(values, 0) if index else values) @ kernel + bias
        return values


@dataclass(frozen=True)
class NetworkInputs:
    """Jets x the standardised inputs and, last, the head start: their sum with these `coefficients`, most of them 0.

    EFPs are so nearly collinear that gradient descent does not find their small differences, where much of the
    information lies. A stepwise linear fit does.
    """

    table: Floats
    coefficients: Floats

    @classmethod
    def of(cls, inputs: Floats, target: Floats, training: Population, validation: Population) -> "NetworkInputs":
        """With as many terms as give the least squared error of the `target` on the validation jets."""
        standard = _standardised(inputs, training.members)
        fits = Moments.of(standard, target, training.weights, np.flatnonzero(training.members)).stepwise(
            _MOST_START_TERMS
        )
        rows = np.flatnonzero(validation.members)

        def error(fit: SparseFit) -> float:
            found = standard[np.ix_(rows, fit.terms)] @ fit.coefficients + fit.intercept
            return float(validation.weights[rows] @ (found - target[rows]) ** 2)

        coefficients = np.zeros(inputs.shape[1])
        if fits:
            best = min(fits.values(), key=error)
            coefficients[best.terms] = best.coefficients
        start = standard @ coefficients
        scale = start[training.members].std() or 1.0
        table = np.column_stack([standard, np.clip(start / scale, -_BOUND, _BOUND)])
        return cls(table.astype(np.float32), coefficients / scale)

    def costs(self) -> Floats:
        """For the regulariser: the head start counts as the inputs that it is made of."""
        return np.append(np.ones(len(self.coefficients)), np.count_nonzero(self.coefficients)).astype(np.float32)

    def chained(self, bound: Floats) -> Floats:
        """A bound on the derivatives by the table's columns, as one on those by the inputs."""
        return bound[:-1] + np.outer(np.abs(self.coefficients), bound[-1])

    def used(self, bound: Floats) -> int:
        largest = bound.max(axis=1)
        is_used = largest >= _USED * largest.max()
        return int(np.count_nonzero(is_used[:-1] | (is_used[-1] & (self.coefficients != 0))))


def discover(
    inputs: NetworkInputs, training: Population, size: int, architecture: Architecture, strength: float, seed: int
) -> Discovered:
    """Train everything on small experiments, then the analysis layers alone on experiments of the full size."""
    from jqexp.learning.networks.ensemble_network import EnsembleNetwork

    random = np.random.default_rng(seed)
    table = inputs.table
    classes = int(training.labels.max()) + 1
    model = EnsembleNetwork([*architecture.per_jet, architecture.observables], [*architecture.analysis, classes], seed)
    model(table[None, :2], np.ones((1, 2), np.float32))

    steps = architecture.steps
    train = model.trainer(steps, architecture.learning_rate, inputs.costs())
    bounds = {}
    for step in range(1, steps + 1):
        drawn = training.resampled(_LEARNING_EXPERIMENTS, min(size, _LEARNING_SIZE), random)
        # The regulariser sets in slowly, or it would prune before anything is learned.
        ramped = np.float32(strength * min(3 * step / steps, 1))
        train(table[drawn.rows], drawn.shares.astype(np.float32), drawn.labels, np.array(ramped))
        if step == 1 or step * (_SNAPSHOTS - 1) % steps < _SNAPSHOTS - 1:
            bounds[step] = inputs.chained(np.array(model.c.input_bound()))
    pieces = np.array_split(table, len(table) // 10_000 + 1)
    observables = np.concatenate([np.array(model.c(piece[None]))[0] for piece in pieces])

    steps = steps // 6 + 1
    train = model.trainer(steps, architecture.learning_rate / 5, costs=None)
    for _ in range(steps):
        drawn = training.resampled(_ANALYSIS_EXPERIMENTS, size, random)
        train(observables[drawn.rows], drawn.shares.astype(np.float32), drawn.labels, np.array(strength, np.float32))
    used = inputs.used(np.array(model.c.input_bound()))
    return Discovered(observables.astype(np.float64), model.d.get_weights(), bounds, used)


def _standardised(inputs: Floats, rows: Mask) -> Floats:
    centre, spread = inputs[rows].mean(axis=0), inputs[rows].std(axis=0)
    return np.clip((inputs - centre) / np.where(spread > 0, spread, 1), -_BOUND, _BOUND)
