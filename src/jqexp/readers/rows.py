"""Gathering events from tables with one row per particle."""

import awkward as ak
import numpy as np

from jqexp.core.arrays import Array, Ints
from jqexp.readers.mapping import ParticleMapping
from jqexp.readers.table import Table

ROWS_AT_ONCE = 2_000_000


def at_rows(table: Table, branch: str, rows: Ints) -> Array:
    """A branch at these rows, read a stretch at a time, so that scattered rows need no more memory than close ones."""
    order = np.argsort(rows, kind="stable")
    stretches = np.split(rows[order], np.flatnonzero(np.diff(rows[order] // ROWS_AT_ONCE)) + 1)
    read = [table.numbers(branch, each[0], each[-1] + 1)[each - each[0]] for each in stretches if len(each)]
    return np.concatenate(read)[np.argsort(order)] if read else table.numbers(branch, 0, 0)


def gather(table: Table, mapping: ParticleMapping, rows: Ints, counts: Array) -> ak.Array:
    """Events x particles, from the particles' rows in the order of their events."""
    return mapping.particles(
        {name: at_rows(table, branch, rows) for name, branch in mapping.branches().items()}, counts
    )
