"""Guessing a file's layout."""

import zipfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import awkward as ak
import h5py
import numpy as np

from jqexp.core.errors import InputError
from jqexp.core.plugins import make_plugin
from jqexp.readers.base import NoEvents
from jqexp.readers.candidates import Tree
from jqexp.readers.guesses import Settings, guesses
from jqexp.readers.jetscape import is_event_header
from jqexp.readers.locations import is_url
from jqexp.readers.padded import open_arrays
from jqexp.readers.pu14 import is_hybrid
from jqexp.readers.root import open_root, table_names
from jqexp.readers.table import Table
from jqexp.readers.text import read_lines

_PRESETS: tuple[Settings, ...] = (
    {"type": "hiforest"},
    {"type": "hiforest", "tracks": True},
    *({"type": name} for name in ("nanoaod", "delphes", "alice_run2", "alice_o2")),
)
_HEAD_LINES = 2000
# A file of many directories repeats its tables in each, and the first of them show the layout.
_MOST_TREES = 60


@dataclass(frozen=True)
class Layout:
    """A reader's `settings` for a file. Where they are a guess, the `listing` says what else the file holds."""

    settings: Settings
    listing: list[str] = field(default_factory=list)


def recognise(path: str) -> Layout:
    """Raises `InputError`, saying what is there, if no reader fits."""
    if not is_url(path) and (h5py.is_hdf5(path) or zipfile.is_zipfile(path)):
        with open_arrays(path) as arrays:
            jets = [name for name in arrays if name.startswith("X")]
        return Layout({"type": "padded", "particles": min(jets, key=lambda name: "hard" not in name, default="X")})
    if _is_root(path):
        return _root_layout(path)
    if is_hybrid(path):
        return Layout({"type": "hybrid"})
    for _, words in islice(read_lines(path), _HEAD_LINES):
        if words[0].startswith("HepMC::"):
            return Layout({"type": "hepmc"})
        if is_event_header(words) or (words[0].startswith("#") and "JETSCAPE_FINAL_STATE" in words):
            return Layout({"type": "jetscape"})
        if words == ["end"] or words[:2] == ["#", "event"]:
            return Layout({"type": "pu14"})
    raise InputError(f"{path}: not a ROOT, HepMC, JETSCAPE, PU14, Hybrid, npz or HDF5 file")


def _is_root(path: str) -> bool:
    if path.lower().endswith(".root") or is_url(path):
        return ".root" in path.lower()
    with Path(path).open("rb") as stream:
        return stream.read(4) == b"root"


def _fits(settings: Settings, path: str) -> bool:
    try:
        make_plugin(settings, "reader").scan(path)
    except NoEvents:
        raise
    except InputError:
        return False
    return True


def _root_layout(path: str) -> Layout:
    for settings in _PRESETS:
        if _fits(settings, path):
            return Layout(dict(settings))
    with open_root(path) as directory:
        trees = [Tree(name, Table.of(directory, name, path)) for name in table_names(directory)[:_MOST_TREES]]
        guessed = list(guesses(trees))
        listing = _listing(trees)
    for settings in guessed:
        if _fits(settings, path):
            return Layout(settings, listing)
    raise InputError("\n".join([f"{path}: no known layout, and no branches that look like particles.", *listing]))


def _listing(trees: Sequence[Tree]) -> list[str]:
    """Of tables that recur in numbered directories, only the first."""
    first: dict[str, Tree] = {}
    for tree in trees:
        folder, _, name = tree.name.rpartition("/")
        first.setdefault(f"{folder.rstrip('0123456789')}/{name}", tree)
    lines = []
    for tree in first.values():
        lines.append(f"Tree '{tree.name}', {len(tree.table):,} entries:")
        for candidate in tree.candidates:
            kind = candidate.objection() or ("generated particles" if candidate.is_generated() else "particles")
            lines.append(f"  candidate {candidate.first_branch}: {kind}")
        for name, values in tree.columns.items():
            lines.append(f"  {'scalar' if values.ndim == 1 else 'list'} {name}: {value_range(values)}")
    return lines


def value_range(values: ak.Array) -> str:
    """Whole numbers in full, since a cut on a trigger word or an event number needs every digit."""
    flat = ak.to_numpy(ak.ravel(values))
    known = flat[~np.isnan(flat)]
    if len(known) == 0:
        return "no values"
    low, high = (f"{end:.4g}" if flat.dtype.kind == "f" else str(int(end)) for end in (known.min(), known.max()))
    return f"{low} to {high}" + (", some missing" if len(known) < len(flat) else "")
