"""A jagged, flat or indexed reader for a ROOT file of no known layout."""

import keyword
import re
from collections.abc import Iterator, Sequence
from typing import Any

import awkward as ak
import numpy as np

from jqexp.readers.candidates import Candidate, Tree
from jqexp.readers.counters import possible_counters

Settings = dict[str, Any]
Levels = dict[str, Candidate]

_ORDER = ("pt", "eta", "phi", "px", "py", "pz", "mass", "e", "pid", "charge")
_WEIGHT = re.compile(r"f?((gen|mc|event|evt|ev)_?)?weights?|w|wgt", re.IGNORECASE)
_KNOWN_SCALARS = {
    "centrality": re.compile(r"f?cent(rality)?", re.IGNORECASE),
    "vz": re.compile(r"vz|vtx_?z|z_?vtx|vertex_?z|fposz", re.IGNORECASE),
    "run": re.compile(r"f?run(_?number)?", re.IGNORECASE),
    "pthat": re.compile(r"f?pt_?ha(t|rd)", re.IGNORECASE),
}
# More would slow the reading for nothing. The rest are listed beside the block.
_MOST_SCALARS = 30
_KEYS = re.compile(r"[fi]?_?(run|lumi|evt?|event|entry|collision)_?(id|no|num|number|idx|index)?", re.IGNORECASE)
_RUN_KEYS = re.compile(r"[fi]?_?(run|lumi)", re.IGNORECASE)
# An index that is named after something else, as `fIndexBCs` and `mother_index` are, points to no event.
_INDEX = re.compile(r"coll|event|evt|^[fi]?_?(ev_?)?(index|idx)$|^i?_?ev(_?(id|row|no|num))?$", re.IGNORECASE)
_EVENT_TABLE = re.compile(r"coll|ev(en)?t|header|vert", re.IGNORECASE)
_GENERATOR = re.compile(r"mc|gen|tru", re.IGNORECASE)
# PYTHIA's own record gives its hadrons these statuses, and negates those of all that is not final.
_PYTHIA_HADRONS = range(81, 100)


def guesses(trees: Sequence[Tree]) -> Iterator[Settings]:
    """The likeliest first. Each is still to be tried on the file."""
    usable = sorted((c for tree in trees for c in tree.candidates if not c.objection()), key=Candidate.rank)
    for ndim, layouts in ((2, [_jagged]), (1, [_indexed, _flat])):
        levels = _levels([each for each in usable if each.values.ndim == ndim])
        alone = [{level: levels[level]} for level in reversed(levels)] if len(levels) > 1 else []
        for chosen in [levels, *alone] if levels else []:
            for layout in layouts:
                if settings := layout(chosen, trees):
                    yield settings


def _levels(ranked: list[Candidate]) -> Levels:
    generated = [each for each in ranked if each.is_generated()]
    # Where nothing is named so, a collection that knows its species comes from a generator.
    generated = generated or [each for each in ranked if "pid" in each.branches and not each.is_named_as_tracks()]
    measured = [each for each in ranked if not any(each is other for other in generated)]
    return {level: found[0] for level, found in (("truth", generated), ("detector", measured)) if found}


def _mapping(candidate: Candidate) -> Settings:
    branches = candidate.branches
    mapping: Settings = {key: branches[key] for key in _ORDER if key in branches}
    if "mass" in mapping:
        mapping.pop("e", None)
    if "status" in branches:
        statuses = np.unique(ak.to_numpy(ak.ravel(candidate.tree.columns[branches["status"]])))
        mapping["fields"] = {"status": branches["status"]}
        if (statuses < 0).any() and np.isin(statuses, _PYTHIA_HADRONS).any():
            mapping["where"] = "status > 0"
        elif "pid" in branches and 1 in statuses:
            mapping["where"] = "status == 1"
    return mapping


def _particles(levels: Levels, with_folder: bool = True) -> Settings:
    """The tree of the last level is the reader's own."""
    names = {level: each.tree.name if with_folder else _base_name(each.tree) for level, each in levels.items()}
    own = list(names.values())[-1]
    settings: Settings = {"tree": own}
    for level, candidate in levels.items():
        settings[level] = ({"tree": names[level]} if names[level] != own else {}) | _mapping(candidate)
    return settings


def _per_event(tree: Tree, names: Sequence[str], prefix: str = "") -> Settings:
    """The weight and the scalars among these columns, under names that a cut can use."""
    weights = [name for name in names if _WEIGHT.fullmatch(_last_part(name))]
    weights += [f"{name}[0]" for name in tree.columns if _WEIGHT.fullmatch(name) and _lists_event_weights(tree, name)]
    scalars = {}
    for known, pattern in _KNOWN_SCALARS.items():
        if found := [name for name in names if pattern.fullmatch(_last_part(name))]:
            scalars[known] = found[0]
    for name in names:
        word = re.sub(r"\W+|^(?=\d)", "_", name, flags=re.ASCII)
        is_free = word not in scalars and word != "weight" and not keyword.iskeyword(word) and ":" not in name
        if is_free and name not in [*scalars.values(), *weights[:1]] and len(scalars) < _MOST_SCALARS:
            scalars[word] = name
    settings: Settings = {"weight": prefix + weights[0]} if weights else {}
    return settings | ({"scalars": {key: prefix + name for key, name in scalars.items()}} if scalars else {})


def _lists_event_weights(tree: Tree, name: str) -> bool:
    """A generator's weights, the nominal one first, rather than one for each particle."""
    values = tree.columns[name]
    if values.ndim != 2 or not ak.all(ak.num(values) > 0):
        return False
    return not any(ak.all(ak.num(each.values) == ak.num(values)) for each in tree.candidates if each.values.ndim == 2)


def _last_part(name: str) -> str:
    return re.split("[./]", name)[-1]


def _jagged(levels: Levels, trees: Sequence[Tree]) -> Settings:
    settings: Settings = {"type": "jagged"} | _particles(levels)
    for level, candidate in levels.items():
        if counters := possible_counters(candidate.tree.table, candidate.first_branch):
            settings[level]["count"] = counters[0]
    own = list(levels.values())[-1].tree
    aligned = [tree for tree in trees if tree is not own and len(tree.table) == len(own.table)]
    for tree in [own, *aligned]:
        names = [name for name in tree.scalars() if not _is_counter(tree, name)]
        settings = _added(settings, _per_event(tree, names, "" if tree is own else f"{tree.name}:"))
    return settings


def _is_counter(tree: Tree, name: str) -> bool:
    lengths = (ak.num(values) for values in tree.columns.values() if values.ndim == 2)
    return name.lower().startswith("n") and any(ak.all(tree.columns[name] == each) for each in lengths)


def _added(settings: Settings, per_event: Settings) -> Settings:
    """With a further tree's weight and scalars, where these names are still free."""
    scalars = per_event.get("scalars", {}) | settings.get("scalars", {})
    free = {key: value for key, value in per_event.items() if key not in settings}
    return settings | free | ({"scalars": scalars} if scalars else {})


def _flat(levels: Levels, trees: Sequence[Tree]) -> Settings | None:
    own = [candidate.tree for candidate in levels.values()]
    keys = [name for name in own[0].scalars() if _KEYS.fullmatch(name) and name in own[-1].columns]
    if all(_RUN_KEYS.match(key) for key in keys):
        return None
    settings = {"type": "flat", "keys": keys} | _particles(levels)
    listings = [tree for tree in trees if not tree.candidates and set(keys) <= tree.columns.keys()]
    if listings:
        return settings | {"events": listings[0].name} | _per_event(listings[0], listings[0].scalars())
    columns = {name: ak.to_numpy(own[0].columns[name]) for name in own[0].scalars()}
    is_same_event = np.all([columns[key][1:] == columns[key][:-1] for key in keys], axis=0)
    of_particles = {branch for each in own[0].candidates for branch in each.branches.values()}
    constant = [name for name, values in columns.items() if (values[1:] == values[:-1])[is_same_event].all()]
    return settings | _per_event(own[0], [name for name in constant if name not in of_particles])


def _folder(tree: Tree) -> str:
    return tree.name.rpartition("/")[0]


def _base_name(tree: Tree) -> str:
    return tree.name.rpartition("/")[2]


def _pointer(rows: Tree, trees: Sequence[Tree], to_generator: bool) -> tuple[str, Tree] | None:
    """A column of whole numbers, and the table of events beside it whose rows they can be."""
    beside = [tree for tree in trees if _folder(tree) == _folder(rows) and tree is not rows and not tree.candidates]
    tables = [tree for tree in beside if _EVENT_TABLE.search(_base_name(tree))] or beside
    tables.sort(key=lambda tree: (bool(_GENERATOR.search(_base_name(tree))) != to_generator, len(tree.table)))
    for name in sorted(rows.scalars(), key=lambda name: bool(_GENERATOR.search(name)) != to_generator):
        if _INDEX.search(name) and rows.table.numbers(name, 0, 0).dtype.kind in "iu":
            last = rows.table.numbers(name).max(initial=0)
            for tree in tables:
                if name not in tree.columns and last < len(tree.table):
                    return name, tree
    return None


def _indexed(levels: Levels, trees: Sequence[Tree]) -> Settings | None:
    folder = _folder(list(levels.values())[-1].tree)
    pointers = {}
    for level, candidate in levels.items():
        here = [tree for tree in trees if tree.name == f"{folder}/{_base_name(candidate.tree)}".lstrip("/")]
        if not here or not (pointer := _pointer(here[0], trees, to_generator=level == "truth")):
            return None
        pointers[level] = pointer
    _, events = list(pointers.values())[-1]
    settings: Settings = {"type": "indexed", "directories": _directories(events, trees), "events": _base_name(events)}
    settings |= _particles(levels, with_folder=False)
    for level, (index, _) in pointers.items():
        settings[level]["index"] = index
    _, generated = next(iter(pointers.values()))
    if generated is not events:
        link = _pointer(events, [generated], to_generator=True)
        if link is None:
            return None
        settings |= {"truth_events": _base_name(generated), "truth_link": link[0]}
        of_generator = _per_event(generated, generated.scalars(), f"{_base_name(generated)}:")
        return _added(settings | _per_event(events, events.scalars()), of_generator)
    return settings | _per_event(events, events.scalars())


def _directories(events: Tree, trees: Sequence[Tree]) -> str:
    """A pattern for the directories that hold such a table, such as `DF_*`."""
    folders = [_folder(tree) for tree in trees if _base_name(tree) == _base_name(events)]
    if not _folder(events):
        return "."
    shared = re.split(r"\d", _folder(events))[0]
    if folders == [shared]:
        return shared
    return f"{shared}*" if all(folder.startswith(shared) for folder in folders) else "*"
