"""OmniFold on plain arrays."""

from typing import Any, Literal

import awkward as ak
import numpy as np
from numpy.typing import ArrayLike

from jqexp.core.arrays import Array, Floats, Ids, Mask
from jqexp.core.errors import InputError
from jqexp.core.jets import Jets
from jqexp.core.particles import Particles
from jqexp.core.streams import key, mix
from jqexp.corrections.ensemble import Task, solve
from jqexp.corrections.inputs import Inputs, Level, Levels, jet_table
from jqexp.corrections.omnifold_jets import learner
from jqexp.corrections.rows import Weights
from jqexp.learning.compute import Here
from jqexp.observables.base import Observable
from jqexp.statistics.bootstrap import SplitBootstrap


def omnifold(
    data: Any,
    reco: Any,
    truth: Any,
    pass_reco: ArrayLike | None = None,
    pass_truth: ArrayLike | None = None,
    data_weights: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    iterations: int | None = None,
    seed: int = 1,
    *,
    ensemble: int = 2,
    classifier: Literal["network", "trees"] = "network",
    replicas: int = 0,
) -> Floats:
    """One final weight for each simulated row, its own weight included, normalised to the data's yield.

    `data`, `reco` and `truth` are rows x columns, or awkward jets x particles x {pt, eta, phi[, mass]}. A row
    that fails `pass_reco` (a miss) or `pass_truth` (a fake) may hold anything at that level, NaN included.
    With an even number of `replicas`, the result is row 0 of a matrix. The spread of any result over the other
    rows is its statistical error, from data and simulation together.
    """
    if len(reco) != len(truth):
        raise InputError(f"reco has {len(reco)} rows but truth has {len(truth)}")
    if (iterations is not None and iterations < 1) or ensemble < 1 or replicas % 2 or replicas < 0:
        raise InputError("iterations and ensemble must be positive, and replicas even")
    given = Weights(
        _per_row("data_weights", data_weights, len(data), float),
        _per_row("weights", weights, len(reco), float),
        _per_row("pass_reco", pass_reco, len(reco), bool),
        _per_row("pass_truth", pass_truth, len(reco), bool),
    )
    data_rows, rows = (mix(np.arange(len(each)), key(seed, name)) for name, each in (("data", data), ("mc", reco)))
    inputs = Inputs.standard()
    each = (
        _level("data", data, np.ones(len(data), bool), data_rows, inputs.detector),
        _level("reco", reco, given.pass_reco, rows, inputs.detector),
        _level("truth", truth, given.pass_truth, rows, inputs.truth),
    )
    kinds = {isinstance(level.inputs, Jets) for level in each}
    if each[0].table.shape[1] != each[1].table.shape[1] or len(kinds) > 1:
        raise InputError("data and reco must have the same columns, and particles must be given at every level or none")
    task = Task(Levels(*each, jets=all(kinds)), given, SplitBootstrap(seed, replicas))
    solution = solve([task], learner(classifier, *kinds), ensemble, iterations, Here(seed))[0]
    drawn = np.array([*task.bootstrap.of("simulation", given.prior, rows)])
    final = SplitBootstrap.joint(drawn * solution.factors)
    return final if replicas else final[0]


def _per_row(name: str, given: ArrayLike | None, count: int, dtype: type) -> Array:
    values: Array = np.ones(count, dtype) if given is None else np.array(given, dtype)
    if values.shape != (count,) or not np.isfinite(values).all():
        raise InputError(f"{name} must hold one finite value for each of the {count} rows")
    return values


def _level(name: str, given: Any, present: Mask, groups: Ids, shapes: list[Observable]) -> Level:
    if not present.any():
        raise InputError(f"{name} has no rows")
    # Absent rows repeat a present one, so that their placeholders reach nothing.
    rows = np.where(present, np.arange(len(present)), present.argmax())
    if isinstance(given, ak.Array) and given.fields:
        jets = Jets.of(Particles.from_awkward(given[rows]))
        return Level(jet_table(jets, shapes, Here()), jets, groups)
    values = np.asarray(given, np.float64).reshape(len(rows), -1)[rows]
    if not np.isfinite(values).all():
        raise InputError(f"{name} has a non-finite value in row {np.isfinite(values).all(axis=1).argmin()}")
    return Level(values, values, groups)
