"""Showing and pruning a cache."""

import time
from pathlib import Path

from rich.console import Console
from rich.filesize import decimal

from jqexp.core.errors import InputError
from jqexp.core.terminal import print_table
from jqexp.workflow.cache import KINDS, OWN_NAME

_DAY = 86400


def _files(cache: Path) -> dict[str, list[Path]]:
    """Only what jqexp wrote, recognised by its folder and its name."""
    if not cache.is_dir():
        raise InputError(f"{cache}: no such cache")
    return {kind: [path for path in (cache / kind).rglob("*") if _is_own(path)] for kind in KINDS}


def _is_own(path: Path) -> bool:
    return OWN_NAME.fullmatch(path.name) is not None and path.is_file() and not path.is_symlink()


def show(cache: Path) -> None:
    rows = [
        [kind, f"{len(found):,}", decimal(sum(p.stat().st_size for p in found))]
        for kind, found in _files(cache).items()
    ]
    print_table(Console(), str(cache), ["kind", "files", "size"], rows)


def prune(cache: Path, days: float) -> None:
    """Remove what was made more than `days` ago."""
    own = [path for found in _files(cache).values() for path in found]
    old = [path for path in own if time.time() - path.stat().st_mtime >= days * _DAY]
    size = sum(path.stat().st_size for path in old)
    for path in old:
        path.unlink(missing_ok=True)
        if not path.parent.is_symlink() and not any(path.parent.iterdir()):
            path.parent.rmdir()
    Console().print(f"Removed {len(old):,} files, {decimal(size)}")
