"""From names, globs, URLs and lists of files to the files themselves."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import fsspec

from jqexp.core.errors import InputError
from jqexp.core.paths import absolute
from jqexp.readers.patterns import alternatives, matches

_LIST_SUFFIXES = (".list", ".lst")


def is_url(name: str) -> bool:
    return "://" in name


def file_system(path: str) -> tuple[Any, str]:
    """The fsspec file system that holds a file, and the file's name there."""
    return fsspec.url_to_fs(path) if is_url(path) else (fsspec.filesystem("file"), path)


def status(path: str) -> tuple[int, int]:
    """A file's size in bytes and the time of its last change."""
    if not is_url(path):
        local = Path(path).stat()
        return local.st_size, local.st_mtime_ns
    system, name = fsspec.url_to_fs(path)
    system.invalidate_cache()
    remote = system.info(name)
    return int(remote["size"]), int(remote.get("mtime", 0))


def find_files(patterns: Iterable[str], folder: Path, text_data: bool = False) -> list[str]:
    """The files that these patterns give, relative to `folder`. Each pattern must match, and each of its {a,b}.

    A `.list` or `.lst` file lists further names, one on each line and relative to itself. So does a `.txt` file,
    unless the data themselves are text.
    """
    found: list[str] = []
    for pattern in patterns:
        for path in _matches(pattern, folder):
            is_list = path.lower().endswith(_LIST_SUFFIXES if text_data else (*_LIST_SUFFIXES, ".txt"))
            found += _listed(Path(path)) if is_list and not is_url(path) else [path]
    for path in found:
        if path.encode(errors="replace").decode() != path:
            raise InputError(f"{path!a}: this name is not UTF-8, so results cannot record it; rename the file")
    return list(dict.fromkeys(found))


def _matches(pattern: str, folder: Path) -> list[str]:
    if is_url(pattern):
        found = {each: _remote_matches(each) for each in alternatives(pattern)}
    else:
        found = matches(pattern, folder)
    for alternative, names in found.items():
        if not names:
            part = f", the alternative '{alternative}'" if len(found) > 1 else ""
            raise InputError(f"no file matches '{pattern}'{part}" + ("" if is_url(pattern) else f" in {folder}"))
    return sorted(name for names in found.values() for name in names)


def _remote_matches(pattern: str) -> list[str]:
    if "*" not in pattern:
        return [pattern]
    try:
        system, name = fsspec.url_to_fs(pattern)
        return [system.unstrip_protocol(each) for each in system.glob(name)]
    except (OSError, ImportError, ValueError) as cause:
        raise InputError(f"{pattern}: {cause}") from None


def _listed(path: Path) -> list[str]:
    """A listed file that is missing is kept, to be reported with all other bad files."""
    try:
        lines = [line.strip() for line in path.read_text(encoding="utf-8-sig").splitlines()]
    except UnicodeDecodeError:
        raise InputError(f"{path}: a list of files must be UTF-8 text") from None
    except OSError as cause:
        raise InputError(f"{path}: {cause.strerror}") from None
    names = []
    for line in (line for line in lines if line and not line.startswith("#")):
        literal = line if is_url(line) else str(absolute(line, path.parent))
        is_pattern = any(symbol in line for symbol in "*?[{") and not os.path.lexists(literal)
        names += _matches(line, path.parent) if is_pattern else [literal]
    if not names:
        raise InputError(f"{path}: the list names no file")
    return names
