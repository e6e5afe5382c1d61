"""Opening ROOT files, with the checks that uproot leaves out."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import uproot

from jqexp.core.errors import InputError, first_line
from jqexp.readers.base import Contents
from jqexp.readers.locations import status

NOTE_KEY = "jqexp_note"
SEED_KEY = "jqexp_seed"


@contextmanager
def open_root(path: str) -> Iterator[Any]:
    """The top directory of a whole ROOT file. A failure to read it becomes an `InputError`."""
    try:
        size, _ = status(path)
        if size == 0:
            raise InputError(f"{path}: the file is empty")
        # As a mapping, so that a colon in the name is not taken for the start of an object's path.
        with uproot.open({path: None}, array_cache=None) as directory:
            if size < directory.file.fEND:
                raise InputError(f"{path}: the file is truncated, {size} of {directory.file.fEND} bytes")
            yield directory
    except (InputError, MemoryError):
        raise
    except FileNotFoundError:
        raise InputError(f"{path}: no such file") from None
    # Damaged bytes surface as whatever uproot or a decompressor happens to raise.
    except Exception as cause:
        raise InputError(f"{path}: not a ROOT file, or damaged or truncated ({first_line(cause)})") from cause


def table_names(directory: Any) -> list[str]:
    """Each tree below a directory, once however many cycles it has."""
    classes = directory.classnames(cycle=False)
    return [key for key, kind in classes.items() if kind.endswith(("TTree", "TNtuple", "TNtupleD", "RNTuple"))]


def contents_of(directory: Any, entries: int, collisions: int | None = None) -> Contents:
    """With what the file says of itself. ROOT's `reproducible` option writes a UUID of zeros, which is none."""
    return Contents(
        entries,
        note=str(directory.get(NOTE_KEY, "")),
        collisions=collisions,
        has_uuid=directory.file.uuid.int != 0,
        seed=str(directory.get(SEED_KEY, "")),
    )
