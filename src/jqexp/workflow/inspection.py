"""What is in a file, and a config to start from."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

import awkward as ak
import jinja2
import numpy as np

from jqexp.config.document import to_yaml
from jqexp.core.errors import InputError
from jqexp.core.jets import Momenta
from jqexp.core.paths import absolute
from jqexp.core.plugins import make_plugin
from jqexp.readers.base import NoEvents, Reader
from jqexp.readers.candidates import LOOKED_AT
from jqexp.readers.expression import parse_cuts
from jqexp.readers.identity import Identities
from jqexp.readers.locations import find_files, is_url
from jqexp.readers.recognition import recognise, value_range
from jqexp.readers.selection import Selection
from jqexp.readers.survey import opened, survey
from jqexp.readers.values import wrong_units
from jqexp.reconstruction.clustering import cluster

_RADIUS = 0.4
# With more particles than this in the central unit of eta, events are taken for heavy-ion ones.
_CROWDED = 150


@dataclass(frozen=True)
class Inspection:
    """A file's reader settings, the usual cuts for its layout, its first events, and what else it holds."""

    path: str
    reader: dict[str, Any]
    select: dict[str, str]
    collisions: int
    levels: list[str]
    events: ak.Array
    listing: list[str]

    @classmethod
    def of(cls, path: str) -> "Inspection":
        layout = recognise(path)
        settings = _with_units(layout.settings, path)
        reader = make_plugin(settings, "reader")
        found = survey([path], reader)
        (file,) = found.require()
        events = file.read(found.reader, 0, min(file.entries, LOOKED_AT))
        select = _usable_cuts(getattr(reader, "selection", {}), found.reader)
        return cls(path, settings, select, file.collisions, [*found.reader.collection_fields()], events, layout.listing)

    def block(self) -> dict[str, Any]:
        return {"reader": self.reader} | ({"select": self.select} if self.select else {})

    def summary(self) -> str:
        """Comments and then YAML, so that all of it can be pasted under a sample."""
        events = self.events
        lines = [f"{self.path}: {self.reader['type']}, {self.collisions:,} events. Ranges are those of the first ones."]
        lines += [*self.listing, "As the block below reads it:"]
        for level in [*self.levels, "holes"]:
            if level in events.fields and ak.count(events[level].pt):
                particles = events[level]
                lines.append(f"  {level}: {ak.mean(ak.num(particles)):.1f} particles per event")
                lines += [f"    {name}: {value_range(particles[name])}" for name in particles.fields]
        scalars = {name: events.scalars[name] for name in events.scalars.fields} if "scalars" in events.fields else {}
        lines += [f"  {name}: {value_range(values)}" for name, values in ({"weight": events.weight} | scalars).items()]
        # A line break in a name would end its comment.
        printable = ("".join(letter if letter.isprintable() else "?" for letter in line) for line in lines)
        return "".join(f"# {line}\n" for line in printable) + to_yaml(self.block())


def _with_units(settings: dict[str, Any], path: str) -> dict[str, Any]:
    """With MeV or degrees for the mappings whose values show them."""
    levels = [level for level in ("truth", "detector") if level in settings]
    if not levels:
        return settings
    file, reader = opened(path, make_plugin(settings, "reader"), Identities())
    events = file.read(reader, 0, min(file.entries, LOOKED_AT))
    units = {level: {unit.key: unit.value for unit in wrong_units(events[level])} for level in levels}
    return settings | {level: settings[level] | units[level] for level in levels}


def _usable_cuts(usual: dict[str, str], reader: Reader) -> dict[str, str]:
    """Those of a layout's usual cuts for which this file has the branches."""
    fields = reader.collection_fields()
    known = fields | {"events": reader.scalar_names(), "particles": set.intersection(*fields.values())}
    usable = {
        place: [cut.text for cut in parse_cuts(text) if cut.names <= known.get(place, set())]
        for place, text in usual.items()
    }
    return {
        place: " and ".join(f"({cut})" if " or " in cut else cut for cut in cuts)
        for place, cuts in usable.items()
        if cuts
    }


def _first_with_events(paths: Sequence[str]) -> Inspection:
    for path in paths[:-1]:
        with suppress(NoEvents):
            return Inspection.of(path)
    return Inspection.of(paths[-1])


def inspect(name: str) -> str:
    return Inspection.of(find_files([name], Path.cwd(), text_data=True)[0]).summary()


def write_config(names: Sequence[str], target: Path) -> None:
    """A commented config for these files, with cuts that leave jets in them."""
    if os.path.lexists(target):
        raise InputError(f"{target} exists; name another file with --config")
    paths = find_files(names, Path.cwd(), text_data=True)
    inspection = _first_with_events(paths)
    particles = Selection(**inspection.select)(inspection.events).detector
    acceptance = min(np.floor(10 * np.abs(particles.eta).max(initial=0.5) + 0.5) / 10, 2.4)
    crowded = np.sum(np.abs(particles.eta) < 0.5) > _CROWDED * max(len(particles), 1)
    jets = Momenta.of(cluster(particles, _RADIUS, 1.0)[0])
    max_eta = round(max(acceptance - _RADIUS, 0.1), 1)
    hardest = np.sort(jets.pt[np.abs(jets.eta) < max_eta])[::-1][: max(len(particles) // 2, 1)]
    listed = [path if is_url(path) else os.path.relpath(path, absolute(target).parent) for path in paths]
    listed = [f"./{path}" if path.startswith("~") else path for path in listed]
    template = jinja2.Template(
        files(__package__).joinpath("starter.yaml.j2").read_text("utf-8"), keep_trailing_newline=True
    )
    text = template.render(
        sample=to_yaml({"files": listed} | inspection.block()),
        max_eta=max_eta,
        min_pt=20 if crowded else int(np.clip(hardest.min(initial=60), 1, 60)),
        crowded=crowded,
    )
    target.write_text(text, encoding="utf-8")
