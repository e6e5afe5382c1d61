"""The error that a user can fix, and help in wording it."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """A bad config or input file. The message names the file, the place and the cause."""


def suggest(name: str, known: Iterable[str]) -> str:
    """Name the near miss among `known`, or else list them."""
    choices = sorted(known)
    if near := get_close_matches(name, choices, n=1):
        return f"did you mean '{near[0]}'?"
    return f"choose from: {', '.join(choices) or '(none)'}"


def first_line(cause: BaseException) -> str:
    """Of a library's message, which can run to a page."""
    return str(cause).strip().partition("\n")[0][:200] or type(cause).__name__
