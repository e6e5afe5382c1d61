"""From names, globs, URLs and lists of files to the files themselves."""

from collections.abc import Iterable
from pathlib import Path

import fsspec
from wcmatch import glob

from jqexp.core.errors import InputError

_LIST_SUFFIXES = (".list", ".lst")
_FLAGS = glob.BRACE | glob.GLOBSTAR | glob.GLOBTILDE | glob.NODIR


def is_url(name: str) -> bool:
    return "://" in name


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
    """The files that these patterns give, relative to `folder`. Each pattern must match.

    A `.list` or `.lst` file lists further names, one on each line and relative to itself. So does a `.txt` file,
    unless the data themselves are text.
    """
    found: list[str] = []
    for pattern in patterns:
        for path in _matches(pattern, folder):
            is_list = path.lower().endswith(_LIST_SUFFIXES if text_data else (*_LIST_SUFFIXES, ".txt"))
            found += _listed(Path(path)) if is_list and not is_url(path) else [path]
    return list(dict.fromkeys(found))


def _matches(pattern: str, folder: Path) -> list[str]:
    if is_url(pattern):
        names = _remote_matches(pattern) if "*" in pattern else [pattern]
    else:
        literal = folder / Path(pattern).expanduser()
        local = [str(literal)] if literal.is_file() else glob.glob(pattern, flags=_FLAGS, root_dir=folder)
        names = [str((folder / name).resolve()) for name in local]
    if not names:
        raise InputError(f"no file matches '{pattern}'" + ("" if is_url(pattern) else f" in {folder}"))
    return sorted(names)


def _remote_matches(pattern: str) -> list[str]:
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
    names = []
    for line in (line for line in lines if line and not line.startswith("#")):
        literal = line if is_url(line) else str((path.parent / Path(line).expanduser()).resolve())
        names += _matches(line, path.parent) if "*" in line else [literal]
    if not names:
        raise InputError(f"{path}: the list names no file")
    return names
