"""Guessing a file's layout."""

import re
import zipfile
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import h5py

from jqexp.core.errors import InputError
from jqexp.core.plugins import make_plugin
from jqexp.readers.locations import is_url
from jqexp.readers.padded import open_arrays
from jqexp.readers.root import Table, open_root, table_names
from jqexp.readers.text import read_lines

Settings = dict[str, Any]
_PRESETS: tuple[Settings, ...] = (
    {"type": "hiforest"},
    {"type": "hiforest", "tracks": True},
    *({"type": name} for name in ("nanoaod", "delphes", "alice_run2", "alice_o2")),
)
_SPELLINGS = {"mass": ("mass", "m"), "pid": ("pid", "pdgid", "pdg", "pdgcode"), "charge": ("charge", "chg", "q")}
_SCALARS = {
    "centrality": ("centrality", "cent"),
    "vz": ("vz", "vtx_z", "zvtx"),
    "run": ("run", "run_number"),
    "pthat": ("pthat",),
}
_KEYS = re.compile(r"(run|lumi|evt?|event)_?(id|no|num|number)?", re.IGNORECASE)
_TRUTH = re.compile(r"gen|truth|true|mc", re.IGNORECASE)


def recognise(path: str) -> Settings:
    """A reader's settings for this file. Raises `InputError`, saying what is there, if none fits."""
    if not is_url(path) and (h5py.is_hdf5(path) or zipfile.is_zipfile(path)):
        with open_arrays(path) as arrays:
            jets = [name for name in arrays if name.startswith("X")]
        return {"type": "padded", "particles": min(jets, key=lambda name: "hard" not in name, default="X")}
    if _is_root(path):
        return _root_layout(path)
    for _, words in islice(read_lines(path), 2000):
        if words[0].startswith("HepMC::"):
            return {"type": "hepmc"}
        if words[0].startswith("#") and ("Event" in words[:2] or "JETSCAPE_FINAL_STATE" in words):
            return {"type": "jetscape"}
        if words == ["end"] or words[:2] == ["#", "event"]:
            return {"type": "pu14"}
    raise InputError(f"{path}: not a ROOT, HepMC, JETSCAPE, PU14, npz or HDF5 file")


def _is_root(path: str) -> bool:
    if path.lower().endswith(".root") or is_url(path):
        return ".root" in path.lower()
    with Path(path).open("rb") as stream:
        return stream.read(4) == b"root"


def _root_layout(path: str) -> Settings:
    with open_root(path) as directory:
        tables = {name: Table.of(directory, name, path) for name in table_names(directory)}
        guesses = [guess for name, table in tables.items() for guess in _guesses(name, table)]
        listing = [f"  {name}: {', '.join(table.branches[:30])}" for name, table in list(tables.items())[:10]]
    for settings in [*_PRESETS, *guesses]:
        try:
            make_plugin(settings, "reader").scan(path)
        except InputError:
            continue
        return dict(settings)
    raise InputError("\n".join([f"{path}: no known layout, and no branches named like momenta. It has:", *listing]))


def _guesses(tree: str, table: Table) -> Iterator[Settings]:
    """A jagged or a flat reader for branches that differ only in `pt`, `eta`, `phi` or in `px`, `py`, `pz`."""
    branches = {name.lower(): name for name in table.branches}
    # Without the counters that come with jagged branches, such as `npt`.
    branches = {lower: name for lower, name in branches.items() if not (lower[0] == "n" and lower[1:] in branches)}
    found: list[Settings] = []
    for names in (["pt", "eta", "phi"], ["px", "py", "pz"]):
        for prefix, _, suffix in (lower.rpartition(names[0]) for lower in branches if names[0] in lower):
            if all(prefix + name + suffix in branches for name in names) and "jet" not in prefix:
                spellings = {name: (name,) for name in names} | _SPELLINGS
                spellings |= {"e": ("e", "energy")} if "px" in names else {}
                mapping = _matching(branches, spellings, prefix, suffix)
                found.append({k: v for k, v in mapping.items() if k != "e" or "mass" not in mapping})
    if not found:
        return
    first = [next(iter(mapping.values())) for mapping in found]
    truth = next((m for m, name in zip(found, first, strict=True) if _TRUTH.search(name)), None)
    plain = next((m for m, name in zip(found, first, strict=True) if not _TRUTH.search(name)), None)
    # A lone collection that names its species comes from a generator.
    levels = {"truth": plain} if truth is None and plain and "pid" in plain else {"truth": truth, "detector": plain}
    settings: Settings = {"tree": tree} | {level: mapping for level, mapping in levels.items() if mapping}
    settings |= _matching(branches, {"weight": ("weight", "genweight", "w")})
    settings |= {"scalars": scalars} if (scalars := _matching(branches, _SCALARS)) else {}
    if table.source[first[0]].array(entry_stop=1).ndim == 2:
        yield {"type": "jagged"} | settings
    elif keys := [name for name in branches.values() if _KEYS.fullmatch(name)]:
        yield {"type": "flat", "keys": keys} | settings


def _matching(branches: dict[str, str], spellings: dict[str, Any], prefix: str = "", suffix: str = "") -> Settings:
    options = {name: [prefix + each + suffix for each in known] for name, known in spellings.items()}
    return {name: branches[found[0]] for name, each in options.items() if (found := [o for o in each if o in branches])}
