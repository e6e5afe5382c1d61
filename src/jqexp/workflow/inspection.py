"""What is in a file, and a config to start from."""

import os
from collections.abc import Sequence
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
from jqexp.core.plugins import make_plugin
from jqexp.readers.expression import parse_cuts
from jqexp.readers.files import survey
from jqexp.readers.locations import find_files, is_url
from jqexp.readers.recognition import recognise
from jqexp.readers.selection import Selection
from jqexp.reconstruction.clustering import cluster

_LOOKED_AT = 200
_RADIUS = 0.4
# Beyond these, momenta are taken for MeV and events for heavy-ion ones.
_LARGEST_MEDIAN_PT = 50
_CROWDED = 150


@dataclass(frozen=True)
class Inspection:
    """A file's reader settings, the usual cuts for its layout, and its first events."""

    path: str
    reader: dict[str, Any]
    select: dict[str, str]
    entries: int
    events: ak.Array

    @classmethod
    def of(cls, path: str) -> "Inspection":
        settings = recognise(path)
        inspection = cls._with(path, settings)
        pt = ak.to_numpy(ak.flatten(inspection.events.detector.pt))
        if len(pt) and np.median(pt) > _LARGEST_MEDIAN_PT and "tree" in settings:
            in_mev = {level: settings[level] | {"unit": "MeV"} for level in ("truth", "detector") if level in settings}
            return cls._with(path, settings | in_mev)
        return inspection

    @classmethod
    def _with(cls, path: str, settings: dict[str, Any]) -> "Inspection":
        reader = make_plugin(settings, "reader")
        found = survey([path], reader)
        (file,) = found.require()
        fields = found.reader.collection_fields()
        known = fields | {"events": found.reader.scalar_names(), "particles": set.intersection(*fields.values())}
        select = {
            place: text
            for place, text in getattr(reader, "selection", {}).items()
            if all(cut.names <= known.get(place, set()) for cut in parse_cuts(text))
        }
        return cls(path, settings, select, file.entries, file.read(found.reader, 0, min(file.entries, _LOOKED_AT)))

    def block(self) -> dict[str, Any]:
        return {"reader": self.reader} | ({"select": self.select} if self.select else {})

    def summary(self) -> str:
        """Comments and then YAML, so that all of it can be pasted under a sample."""
        events = self.events
        lines = [f"{self.path}: {self.reader['type']}, {self.entries:,} events. In the first {len(events)}:"]
        for level in (
            name for name in ("truth", "detector", "holes") if name in events.fields and ak.count(events[name].pt)
        ):
            particles = events[level]
            if level != "detector" or "truth" not in events.fields or not ak.array_equal(particles, events.truth):
                lines.append(
                    f"  {level}: {ak.mean(ak.num(particles)):.1f} particles per event, "
                    f"mean pT {ak.mean(particles.pt):.3g} GeV, "
                    f"abs(eta) up to {ak.max(abs(particles.eta)):.2f}; fields {', '.join(particles.fields)}"
                )
        scalars = {name: events.scalars[name] for name in events.scalars.fields} if "scalars" in events.fields else {}
        lines += [
            f"  {name}: {ak.min(values):g} to {ak.max(values):g}"
            for name, values in ({"weight": events.weight} | scalars).items()
        ]
        return "".join(f"# {line}\n" for line in lines) + to_yaml(self.block())


def inspect(name: str) -> str:
    return Inspection.of(find_files([name], Path.cwd(), text_data=True)[0]).summary()


def write_config(names: Sequence[str], target: Path) -> None:
    """A commented config for these files, with cuts that leave jets in them."""
    if target.exists():
        raise InputError(f"{target} exists; name another file with --config")
    paths = find_files(names, Path.cwd(), text_data=True)
    inspection = Inspection.of(paths[0])
    particles = Selection(**inspection.select)(inspection.events).detector
    acceptance = min(np.floor(10 * np.abs(particles.eta).max(initial=0.5) + 0.5) / 10, 2.4)
    crowded = np.sum(np.abs(particles.eta) < 0.5) > _CROWDED * max(len(particles), 1)
    jets = Momenta.of(cluster(particles, _RADIUS, 1.0)[0])
    max_eta = round(max(acceptance - _RADIUS, 0.1), 1)
    hardest = np.sort(jets.pt[np.abs(jets.eta) < max_eta])[::-1][: max(len(particles) // 2, 1)]
    listed = [path if is_url(path) else os.path.relpath(path, target.resolve().parent) for path in paths]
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
