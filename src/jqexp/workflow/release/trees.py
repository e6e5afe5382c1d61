"""Truth jets with many sets of weights, as ROOT trees."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from jqexp.core.arrays import Array, Floats
from jqexp.core.jets import Jets
from jqexp.core.windows import Window
from jqexp.corrections.errors.unfolded import Unfolded
from jqexp.corrections.problem import Rows, Source
from jqexp.observables.symbolic import identifier
from jqexp.readers.export import write_jets
from jqexp.results.release import Weights
from jqexp.statistics.bootstrap import Bootstrap
from jqexp.statistics.sums import DATA_REPLICAS, NOMINAL, REPLICAS, with_replicas

Batch = tuple[Jets, dict[str, Array]]
"""Jets with their nominal weight, and for each other kind of weight a table of jets x its sets."""

_BRANCHES = {NOMINAL: "weight", REPLICAS: "replica_weights", DATA_REPLICAS: "data_replica_weights"}
_PRIOR = "prior_weight"


def branch_of(kind: str) -> str:
    return _BRANCHES.get(kind, f"variation_{identifier(kind)}")


def _batch(truth: Jets, rows: Rows, weights: Iterable[tuple[str, Floats]], pt: Window) -> Batch:
    """Of the jets in the window that have a row. Only the nominal weight needs double precision."""
    chosen = np.flatnonzero(rows.has_truth & (rows.truth_pt >= pt[0]) & (rows.truth_pt < pt[1]))
    chosen = chosen[np.argsort(rows.truth[chosen])]
    sets: dict[str, list[Array]] = {}
    for kind, of_rows in weights:
        sets.setdefault(kind, []).append(of_rows[chosen].astype(np.float64 if kind == NOMINAL else np.float32))
    jets = truth.take(rows.truth[chosen])
    (nominal,) = sets.pop(NOMINAL)
    tables = {kind: np.stack(columns, axis=1) for kind, columns in sets.items()}
    return replace(jets, weight=nominal), tables | {_PRIOR: jets.weight}


def unfolded_batches(unfolded: Unfolded, pt: Window) -> Iterator[Batch]:
    for piece, truth in zip(unfolded.pieces(), unfolded.simulation.truth, strict=True):
        yield _batch(truth.load(), piece.rows.load(), piece.weights(), pt)


def true_batches(pseudo_data: Source, bootstrap: Bootstrap, pt: Window) -> Iterator[Batch]:
    for rows, truth in zip(pseudo_data, pseudo_data.truth, strict=True):
        yield _batch(truth.load(), rows, with_replicas(bootstrap, rows.weight, rows.group), pt)


def fingerprint(unfolded: Unfolded, pt: Window) -> tuple[bytes, Floats]:
    """What tells its truth jets, in their order, from any others; and their unfolded weights."""
    digests = [hashlib.blake2b(), hashlib.blake2b(), hashlib.blake2b()]
    weights = []
    for jets, _ in unfolded_batches(unfolded.central(), pt):
        weights.append(jets.weight)
        of_jets = np.column_stack([jets.id, jets.group, jets.particles.counts.astype(np.uint64)])
        of_events = np.column_stack([jets.anchor_pt, *jets.scalars.values()]).astype(np.float64)
        of_particles = np.column_stack([*jets.particles.columns().values()])
        for digest, table in zip(digests, (of_jets, of_events, of_particles), strict=True):
            digest.update(table.tobytes())
    return b"".join(each.digest() for each in digests), np.concatenate(weights)


def write_tree(
    path: Path,
    batches: Iterable[Batch],
    named: Mapping[str, str] | None = None,
    whole: Mapping[str, Floats] | None = None,
) -> Weights:
    """`named` gives the branches of kinds that are no errors, and `whole` further branches for all jets at once."""
    named = {_PRIOR: _PRIOR, **(named or {})}
    branches = {NOMINAL: branch_of(NOMINAL)}

    def with_branches() -> Iterator[Batch]:
        start = 0
        for jets, tables in batches:
            branches.update({kind: branch_of(kind) for kind in tables if kind not in named})
            more = {(branches | named)[kind]: table for kind, table in tables.items()}
            yield jets, more | {name: values[start : start + len(jets)] for name, values in (whole or {}).items()}
            start += len(jets)

    write_jets(path, with_branches())
    return Weights(file=path.name, branches=branches)
