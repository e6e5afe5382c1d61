"""Files to events."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import awkward as ak

from jqexp.core.plugins import make_plugin
from jqexp.readers.base import Reader
from jqexp.readers.files import survey
from jqexp.readers.locations import find_files

__all__ = ["Reader", "read_events"]


def read_events(files: Iterable[str | Path] | str | Path, reader: Mapping[str, Any] | Reader) -> ak.Array:
    """Every event of these files or globs, without cuts.

    The fields are `id`, `group`, `weight`, `detector`, and `truth` and `scalars` where the reader has them.
    """
    chosen = make_plugin(dict(reader) if isinstance(reader, Mapping) else reader, "reader")
    patterns = [str(files)] if isinstance(files, str | Path) else [str(file) for file in files]
    inputs = survey(find_files(patterns, Path.cwd(), chosen.reads_text), chosen).require()
    return ak.concatenate([file.read(chosen, 0, file.entries) for file in inputs])
