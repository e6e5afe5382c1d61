"""Arrays of a fixed size, such as `pt[5000]/F`, of which a counter says how many slots hold particles."""

import re
from contextlib import suppress

import awkward as ak
import numpy as np

from jqexp.core.arrays import Ints
from jqexp.core.errors import InputError
from jqexp.readers.table import Table

_LOOKED_AT = 200
_COUNTER_NAME = re.compile(r"(^|[./])(f?n|num|mult|count|size)|(_n|num|mult|multiplicity|count|size)$", re.IGNORECASE)
_OTHER_NAME = re.compile(r"run|lumi|ev(en)?t|trig|flag|bin|status|label|id$", re.IGNORECASE)


def possible_counters(table: Table, pt_branch: str) -> list[str]:
    """The branches that may count this array's particles, the likeliest first.

    There are none if its length varies, or if only zeros follow the particles: it can then be read whole.
    """
    if table.is_plainly_jagged(pt_branch):
        return []
    stop = min(len(table), _LOOKED_AT)
    lists = table.lists(pt_branch, 0, stop)
    if not isinstance(lists.type.content, ak.types.RegularType):
        return []
    size = lists.type.content.size
    used = ((ak.to_numpy(lists) != 0) * np.arange(1, size + 1)).max(axis=1, initial=0)
    # Slots that are not cleared keep an earlier event's particles, so the used part never shrinks.
    is_cleared = (np.diff(used) < 0).any()
    counters = []
    for name, counts in _whole_numbers(table, stop).items():
        is_named_so = _COUNTER_NAME.search(name) is not None
        if not is_named_so and (is_cleared or _OTHER_NAME.search(name)):
            continue
        if np.array_equal(counts, used):
            return []
        if ((counts >= 0) & (counts <= size)).all() and (counts < used).any():
            counters.append((not is_named_so, -int(counts.sum()), name))
    return [name for *_, name in sorted(counters)]


def _whole_numbers(table: Table, stop: int) -> dict[str, Ints]:
    """The columns that hold one whole number in each entry."""
    found = {}
    for branch in table.branches:
        with suppress(InputError):
            for name in table.columns_of(branch):
                kind = table.values(name, 0, 0).type.content
                if isinstance(kind, ak.types.NumpyType) and "int" in kind.primitive:
                    table.require([name])
                    found[name] = table.numbers(name, 0, stop).astype(np.int64)
    return found
