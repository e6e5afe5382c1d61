"""Paths as users write them."""

import os
from pathlib import Path

from jqexp.core.errors import InputError


def with_home(name: str | Path) -> Path:
    """With `~` or `~user` replaced by that home folder."""
    if "\0" in str(name):
        raise InputError(f"{str(name)!r} is not a path")
    try:
        os.fsencode(name)
        return Path(name).expanduser()
    except UnicodeEncodeError:
        raise InputError(f"{str(name)!a} cannot be a path in this locale; set LC_ALL=C.UTF-8") from None
    except RuntimeError:
        raise InputError(f"'{name}': there is no such user; write './~' for a name that starts with '~'") from None


def absolute(name: str | Path, folder: str | Path = ".") -> Path:
    """Relative to `folder`, with links resolved. A loop of links is left for whoever opens the path to report."""
    return Path(os.path.realpath(Path(folder) / with_home(name)))
