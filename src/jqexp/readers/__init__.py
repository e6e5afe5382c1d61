"""Files to events."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import awkward as ak
from pydantic import ValidationError

from jqexp.core.errors import InputError
from jqexp.core.particles import Particles
from jqexp.core.plugins import first_error, make_plugin
from jqexp.readers.base import Reader
from jqexp.readers.locations import find_files
from jqexp.readers.repeats import fingerprints, refuse_repeats
from jqexp.readers.survey import survey

__all__ = ["Reader", "read_events"]


def read_events(files: Iterable[str | Path] | str | Path, reader: Mapping[str, Any] | str | Reader) -> ak.Array:
    """Every event of these files or globs, without cuts.

    The fields are `id`, `group`, `weight`, `detector`, and `truth`, `holes` and `scalars` where the reader has them.
    """
    try:
        chosen = make_plugin(dict(reader) if isinstance(reader, Mapping) else reader, "reader")
    except ValidationError as failure:
        raise InputError(first_error(failure)) from None
    patterns = [str(files)] if isinstance(files, str | Path) else [str(file) for file in files]
    found = survey(find_files(patterns, Path.cwd(), chosen.reads_text), chosen)
    parts, prints = [], []
    for file in found.require():
        events = file.read(found.reader, 0, file.entries)
        levels = {level: Particles.from_awkward(events[level]) for level in found.reader.collection_fields()}
        file.refuse_impossible(ak.to_numpy(events.id), ak.to_numpy(events.weight), levels)
        prints.append((file.path, fingerprints(levels["detector" if "detector" in levels else "truth"])))
        parts.append(events)
    refuse_repeats(prints)
    return ak.concatenate(parts)
