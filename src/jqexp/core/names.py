"""Users' names as parts of paths."""

import hashlib
from collections.abc import Callable, Iterable
from itertools import chain, count
from urllib.parse import quote

# File systems allow 255 bytes, suffix included, and one Chinese letter takes nine once it is encoded.
_LONGEST_NAME = 240
_KEPT_OF_LONG_NAME = 90


def safe_name(names: Iterable[str], joint: str) -> str:
    """Names joined into a path, percent-encoded so that none can leave its folder."""
    return joint.join(quote(name, safe="").replace("..", "%2E%2E") if name != "." else "%2E" for name in names)


def file_name(*names: str) -> str:
    """Names joined into that of one file or folder. A long one is cut, and ends with a hash of the whole."""
    whole = safe_name(names, "_")
    if len(whole) <= _LONGEST_NAME:
        return whole
    return f"{whole[:_KEPT_OF_LONG_NAME]}-{hashlib.blake2b(whole.encode(), digest_size=8).hexdigest()}"


def unused(name: str, is_taken: Callable[[str], bool]) -> str:
    """The name, or else `name~2`, `name~3` and so on: the view `a_b` with `c`, and `a` with `b_c`, join alike."""
    options = chain([name], (f"{name}~{number}" for number in count(2)))
    return next(option for option in options if not is_taken(option))
