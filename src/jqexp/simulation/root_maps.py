"""Reading a map from a ROOT file: a histogram, a profile or an efficiency."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from jqexp.core.arrays import Floats, Mask, ratio
from jqexp.core.errors import InputError
from jqexp.readers.root import open_root

_MAPS = ("TH1", "TH2", "TH3", "TProfile", "TEfficiency")
# ALICE's tasks store their histograms in lists.
_LISTS = ("TList", "THashList", "TObjArray")


@dataclass(frozen=True)
class StoredMap:
    """`is_empty` marks the bins that hold no measurement. A plain histogram `cannot_tell` those from a true 0."""

    values: Floats
    edges: list[Floats]
    is_empty: Mask
    cannot_tell: bool


def read_map(path: str, name: str) -> StoredMap:
    """`name` may lead through directories and lists, as `task/output/efficiency` does."""
    with open_root(path) as directory:
        classes = directory.classnames(cycle=False)
        name = name.strip("/")
        if classes.get(name, "").startswith(_MAPS):
            return _decoded(directory[name])
        listed: dict[str, Any] = {}
        for key in (key for key, kind in classes.items() if kind in _LISTS):
            listed |= _members(key, directory[key])
        if name in listed:
            return _decoded(listed[name])
        known = [*(key for key, kind in classes.items() if kind.startswith(_MAPS)), *listed]
        raise InputError(f"{path}: no histogram '{name}'; it has: {', '.join(known) or 'none'}")


def _members(prefix: str, items: Any) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for item in items:
        kind = getattr(item, "classname", "")
        if kind in _LISTS:
            found |= _members(f"{prefix}/{item.member('fName')}", item)
        elif kind.startswith(_MAPS):
            found[f"{prefix}/{item.member('fName')}"] = item
    return found


def _decoded(stored: Any) -> StoredMap:
    if stored.classname == "TEfficiency":
        passed, total = (stored.member(each) for each in ("fPassedHistogram", "fTotalHistogram"))
        return StoredMap(ratio(passed.values(), total.values()), _edges(total), total.values() == 0, False)
    values = np.array(stored.values(), np.float64)
    if stored.classname.startswith("TProfile"):
        return StoredMap(values, _edges(stored), np.asarray(stored.counts()) == 0, False)
    return StoredMap(values, _edges(stored), (values == 0) | np.isnan(values), True)


def _edges(histogram: Any) -> list[Floats]:
    return [np.asarray(axis.edges(), np.float64) for axis in histogram.axes]


def filled_along(stored: StoredMap, pt_axis: int | None) -> Floats:
    """Each empty bin takes the value of the nearest filled one in pT, or stays NaN if there is none.

    A simulation runs out of hard tracks, so that the last bins of its maps are empty. In a plain histogram, the zeros
    below the first filled bin are where the tracker finds nothing, and stay 0.
    """
    values = np.where(stored.is_empty, np.nan, stored.values)
    if pt_axis is None:
        return values
    columns = np.moveaxis(values, pt_axis, -1)
    bins = np.arange(columns.shape[-1])
    for place in np.ndindex(columns.shape[:-1]):
        filled = np.flatnonzero(~np.isnan(columns[place]))
        if len(filled):
            nearest = filled[np.abs(bins[:, None] - filled).argmin(axis=1)]
            columns[place] = np.where(stored.cannot_tell & (bins < filled[0]), 0.0, columns[place][nearest])
    return values
