"""OmniFold on plain arrays."""

from typing import Any, Literal

import awkward as ak
import numpy as np
from numpy.typing import ArrayLike

from jqexp.core.arrays import Array, Floats, Mask
from jqexp.core.compute import Here, InMemory
from jqexp.core.errors import InputError
from jqexp.core.jets import Jets
from jqexp.core.particles import Particles
from jqexp.core.streams import key, mix
from jqexp.corrections.errors.driver import Wanted, unfold
from jqexp.corrections.problem import ABSENT, Problem, Rows, Source, Target
from jqexp.corrections.unbinned.inputs import Inputs, JetTable, Level, Part, Tables
from jqexp.corrections.unbinned.omnifold import OmniFold
from jqexp.observables.base import Observable
from jqexp.observables.shapes import JetPt
from jqexp.statistics.sums import NOMINAL, REPLICAS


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
    With `replicas`, the result is row 0 of a matrix. The spread of any result over the other rows is its
    statistical error, from data and simulation together.
    """
    if (iterations is not None and iterations < 1) or ensemble < 1 or replicas < 0:
        raise InputError("iterations and ensemble must be positive, and replicas not negative")
    tables = tables_of(data, reco, truth, pass_reco, pass_truth, data_weights, weights, seed)
    settings: dict[str, Any] = {"classifier": classifier}
    if tables.has_pt:
        settings = {"inputs": "particles"}
    method = OnArrays.model_construct(
        to="", response="", iterations=iterations, ensemble=ensemble, given=tables, **settings
    )
    (unfolded,) = unfold(method, [problem_of(tables)], Wanted(replicas), Here(seed))
    final = np.array([each for kind, each in unfolded.pieces()[0].weights() if kind in (NOMINAL, REPLICAS)])
    return final if replicas else final[0]


class OnArrays(OmniFold):
    """OmniFold on tables that are `given`."""

    given: Any

    def tables(self, problem: Problem, context: Any) -> Tables:
        return self.given


def problem_of(tables: Tables) -> Problem:
    data = Source([], [], [part.rows for part in tables.data])
    simulation = Source([], [], [part.rows for part in tables.simulation])
    return Problem("data", data, simulation, Target(JetPt(), [], [], []))


def tables_of(
    data: Any,
    reco: Any,
    truth: Any,
    pass_reco: ArrayLike | None = None,
    pass_truth: ArrayLike | None = None,
    data_weights: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    seed: int = 1,
) -> Tables:
    """`omnifold`'s arguments, checked, as a problem of one piece."""
    if len(reco) != len(truth):
        raise InputError(f"reco has {len(reco)} rows but truth has {len(truth)}")
    is_measured = np.ones(len(data), bool)
    has_reco = _per_row("pass_reco", pass_reco, len(reco), bool)
    has_truth = _per_row("pass_truth", pass_truth, len(reco), bool)
    data_rows = _rows(is_measured, ~is_measured, _per_row("data_weights", data_weights, len(data), float), seed, "data")
    simulated_rows = _rows(has_reco, has_truth, _per_row("weights", weights, len(reco), float), seed, "mc")
    present = [_present("data", data, is_measured), _present("reco", reco, has_reco)]
    present.append(_present("truth", truth, has_truth))

    are_jets = [isinstance(each, Jets) for each in present]
    if all(are_jets):
        inputs = Inputs.standard()
        observables: list[list[Observable]] = [inputs.detector, inputs.detector, inputs.truth]
        levels = [
            Level(InMemory(JetTable(each)(jets)), InMemory(jets))
            for each, jets in zip(observables, present, strict=True)
        ]
    elif any(are_jets) or present[0].shape[1] != present[1].shape[1]:
        raise InputError("data and reco must have the same columns, and particles must be given at every level or none")
    else:
        # Centred, so that single precision loses nothing to a large offset.
        centres = [present[1].mean(axis=0), present[1].mean(axis=0), present[2].mean(axis=0)]
        levels = [
            Level(InMemory((table - centre).astype(np.float32))) for table, centre in zip(present, centres, strict=True)
        ]
    return Tables(
        data=[Part(InMemory(data_rows), levels[0])],
        simulation=[Part(InMemory(simulated_rows), levels[1], levels[2])],
        has_pt=all(are_jets),
    )


def _rows(has_detector: Mask, has_truth: Mask, weights: Floats, seed: int, name: str) -> Rows:
    """Each row is an event of its own."""
    ids = mix(np.arange(len(weights)), key(seed, name))
    no_pt = np.zeros(len(weights))
    detector = np.where(has_detector, np.cumsum(has_detector) - 1, ABSENT)
    truth = np.where(has_truth, np.cumsum(has_truth) - 1, ABSENT)
    none_mixed = np.zeros(len(ids), bool)
    return Rows(detector, truth, ids, ids, ids, weights, no_pt, no_pt, no_pt, none_mixed)


def _per_row(name: str, given: ArrayLike | None, count: int, dtype: type) -> Array:
    values: Array = np.ones(count, dtype) if given is None else np.array(given, dtype)
    if values.shape != (count,) or not np.isfinite(values).all():
        raise InputError(f"{name} must hold one finite value for each of the {count} rows")
    return values


def _present(name: str, given: Any, is_present: Mask) -> Any:
    """The rows that exist at this level, as jets or as a table."""
    if not is_present.any():
        raise InputError(f"{name} has no rows")
    if isinstance(given, ak.Array) and given.fields:
        return Jets.of(Particles.from_awkward(given[is_present]))
    table = np.asarray(given, np.float64).reshape(len(is_present), -1)
    is_bad = is_present & ~np.isfinite(table).all(axis=1)
    if is_bad.any():
        raise InputError(f"{name} has a non-finite value in row {is_bad.argmax()}")
    return table[is_present]
