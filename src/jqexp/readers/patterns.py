"""Matching a pattern against local files.

The libraries' globs take the brackets of `run[1]` for a set of characters, and either skip linked folders or follow
their loops. Here a name that exists is meant literally, and each linked folder is entered once.
"""

import os
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

import bracex

from jqexp.core.errors import InputError
from jqexp.core.paths import absolute, with_home

MAX_ALTERNATIVES = 10_000


def alternatives(pattern: str) -> list[str]:
    """The patterns that `{a,b}` and `{1..9}` stand for."""
    try:
        return bracex.expand(pattern, limit=MAX_ALTERNATIVES) if "{" in pattern else [pattern]
    except (bracex.ExpansionLimitException, RecursionError):
        raise InputError(f"'{pattern[:100]}' stands for more than {MAX_ALTERNATIVES:,} patterns") from None


def matches(pattern: str, folder: Path) -> dict[str, list[str]]:
    """The files that each alternative of the pattern matches, with their links resolved."""
    parts = list(with_home(pattern).parts)
    while parts and os.path.lexists(folder / parts[0]):
        folder /= parts.pop(0)
    try:
        return {
            each: [str(absolute(path)) for path in _below(folder, Path(each).parts)]
            for each in alternatives("/".join(parts))
        }
    except OSError as cause:
        raise InputError(f"{cause.filename}: {cause.strerror}") from None


def _below(path: Path, parts: Sequence[str]) -> Iterator[Path]:
    """A link that leads nowhere is kept, to be reported as a missing file."""
    if not parts:
        if not path.is_dir():
            yield path
    elif parts[0] == "**":
        for folder in _folders(path, set()) if path.is_dir() else []:
            yield from _below(folder, parts[1:] or ["*"])
    elif os.path.lexists(path / parts[0]):
        yield from _below(path / parts[0], parts[1:])
    elif path.is_dir():
        for name in _named(path, parts[0]):
            yield from _below(path / name, parts[1:])
    elif path.is_symlink() and not path.exists():
        yield path.joinpath(*parts)


def _named(folder: Path, part: str) -> list[str]:
    """As in a shell, a wildcard does not match the dot of a hidden name."""
    names = [each.name for each in folder.iterdir() if part.startswith(".") or not each.name.startswith(".")]
    with_brackets = [name for name in names if fnmatchcase(name, part.replace("[", "[[]"))]
    return with_brackets or [name for name in names if fnmatchcase(name, part)]


def _folders(top: Path, entered: set[Path]) -> Iterator[Path]:
    """This folder and all below it that are not hidden."""
    if (real := absolute(top)) in entered:
        return
    entered.add(real)
    yield top
    for name in _named(top, "*"):
        if (top / name).is_dir():
            yield from _folders(top / name, entered)
