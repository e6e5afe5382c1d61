"""The columns of an unknown ROOT file that look like momenta, and what their names say they are."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import awkward as ak

from jqexp.core.errors import InputError
from jqexp.readers.table import Table

LOOKED_AT = 200
"""Entries of a tree with lists. Of a tree with one row per particle, a hundred times as many."""

_SPELLINGS = {
    "mass": ("mass", "m"),
    "e": ("e", "energy"),
    "pid": ("pid", "pdgid", "pdg", "pdgcode", "pdg_id"),
    "charge": ("charge", "chg", "q"),
    "status": ("status", "sta", "statuscode"),
}
# How ROOT's four-vectors name their members: TLorentzVector, and ROOT::Math's Cartesian ones.
_VECTORS = {
    "fp.fx": {"py": "fp.fy", "pz": "fp.fz", "e": "fe"},
    "fcoordinates.fx": {
        "py": "fcoordinates.fy",
        "pz": "fcoordinates.fz",
        "e": "fcoordinates.ft",
        "mass": "fcoordinates.fm",
    },
}
# Patterns over a name's words, each of which has a space on both sides.
_ERRORS = re.compile(r"err|sigma|uncert|resol| (res|unc|var|cov|pull|delta|diff|up|down) ")
_OBJECTS = re.compile(
    r"electron|muon|photon|lepton|boson|parton|quark|higgs|vertex|vertices|ghost|hole"
    r"| (gen|mc|reco)?(e|el|ele|elec|gsf|mu|tau|pho|gamma|lep|z|w|met|sv|v0|k0s|d0|lambda)s? "
)
_JETS = re.compile(r"jet(?!.*(constit|track|trk|part))")
_GENERATED = re.compile(r" (gen(?!eral)|mc|sim)|truth|true|(gen|mc) ")
_TRACKS = re.compile(r"track|trk| pf|cand|reco| det")
_SUBSETS = re.compile(r"jet|lead|match|lost|pixel|tower|cluster|calo|(track|trk)s? (gen|mc|sim|tru)")


def _split_words(name: str) -> str:
    words = re.findall(r"[A-Z]+(?![a-z])\d*|[A-Z]?[a-z]+\d*", name)
    return f" {' '.join(words).lower()} "


@dataclass(frozen=True)
class Tree:
    """A tree's columns of numbers, each with its first values."""

    name: str
    table: Table

    @cached_property
    def columns(self) -> dict[str, ak.Array]:
        empty = {}
        for branch in self.table.branches:
            with suppress(InputError):
                for name in self.table.columns_of(branch):
                    with suppress(InputError):
                        self.table.require([name])
                        empty[name] = self.table.values(name, 0, 0)
        has_lists = any(values.ndim > 1 for values in empty.values())
        stop = min(len(self.table), LOOKED_AT if has_lists else 100 * LOOKED_AT)
        columns = {}
        for name in empty:
            with suppress(InputError):
                columns[name] = self.table.values(name, 0, stop)
        return columns

    def scalars(self) -> list[str]:
        return [name for name, values in self.columns.items() if values.ndim == 1]

    @cached_property
    def candidates(self) -> list["Candidate"]:
        return [Candidate(self, label, branches) for label, branches in _momenta(list(self.columns))]


@dataclass(frozen=True)
class Candidate:
    """A collection with these `branches`. Its `label` is what their names share."""

    tree: Tree
    label: str
    branches: dict[str, str]

    @property
    def first_branch(self) -> str:
        return self.branches.get("pt") or self.branches["px"]

    @property
    def values(self) -> ak.Array:
        return self.tree.columns[self.first_branch]

    @property
    def _words(self) -> str:
        return _split_words(self.label)

    @property
    def _words_with_tree(self) -> str:
        return _split_words(f"{self.tree.name.rpartition('/')[2]} {self.label}")

    def objection(self) -> str | None:
        """Why these are not the particles to cluster."""
        # A tree is often named after the analysis, as `jetTree` is. Only one without lists is named after its rows.
        words = self._words_with_tree if self.values.ndim == 1 else self._words
        if _ERRORS.search(self._words):
            return "errors"
        if _OBJECTS.search(words) or _JETS.search(words):
            return "other objects"
        if self.values.ndim > 2:
            return "lists of lists"
        if self.values.ndim == 1 and any(other.values.ndim > 1 for other in self.tree.candidates):
            return "one per event"
        return None

    def is_generated(self) -> bool:
        """A tree's name counts only where the branches' names say nothing."""
        if _GENERATED.search(self._words):
            return True
        return not _TRACKS.search(self._words) and _GENERATED.search(self._words_with_tree) is not None

    def is_named_as_tracks(self) -> bool:
        return _TRACKS.search(self._words_with_tree) is not None

    def rank(self) -> tuple[bool, bool, float]:
        """Lowest for the likeliest: a whole collection, named as tracks, with the most particles."""
        is_subset = _SUBSETS.search(self._words) is not None
        size = len(self.tree.table) * ak.count(self.values) / max(len(self.values), 1)
        return is_subset, self.is_generated() or not self.is_named_as_tracks(), -size


def _momenta(columns: list[str]) -> Iterator[tuple[str, dict[str, str]]]:
    """The label and the branches of each set of columns that differ only in pt, eta, phi or in px, py, pz."""
    known = {name.lower(): name for name in columns}
    # Without the counters that come with lists, such as `npt`.
    known = {lower: name for lower, name in known.items() if not (lower.startswith("n") and lower[1:] in known)}
    labels = set()
    families = {"pt": {"eta": "eta", "phi": "phi"}, "px": {"py": "py", "pz": "pz"}} | _VECTORS
    for first, others in families.items():
        spellings = _SPELLINGS | {key: (spelling,) for key, spelling in others.items()}
        for lower, name in known.items():
            for match in re.finditer(re.escape(first), lower):
                prefix, suffix = lower[: match.start()], lower[match.end() :]
                branches = {"pt" if first == "pt" else "px": name}
                for key, each in reversed(spellings.items()):
                    if found := [known[full] for one in each if (full := prefix + one + suffix) in known]:
                        branches[key] = found[0]
                is_whole = {"pt", "eta", "phi"} <= branches.keys() or {"px", "py", "pz"} <= branches.keys()
                if is_whole and (prefix, suffix) not in labels:
                    labels.add((prefix, suffix))
                    yield f"{name[: match.start()]} {name[match.end() :]}", branches
