"""JETSCAPE's lists of final particles."""

import math
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Literal

import numpy as np

from jqexp.readers.locations import status
from jqexp.readers.text import Line, LineError, TextEvent, TextReader, labelled, numbers, read_lines

_SCALARS = {"centrality": "centrality", "pthat": "pt_hat"}
_FIRST_VERSION = re.compile(r"Event\d+ID")


def is_event_header(words: list[str]) -> bool:
    """`# Event 1 weight ...`, or in version 1 `# PLANE Event1ID COUNT ...`."""
    first = [word.lstrip("#") for word in words[:3]]
    return words[0].startswith("#") and ("Event" in first[:2] or any(map(_FIRST_VERSION.fullmatch, first)))


def _announced(header: Line) -> float | None:
    """The number of particles that an event's header gives."""
    first_version = [word for word in header[1][:3] if _FIRST_VERSION.fullmatch(word)]
    counts = (labelled(header, label) for label in ("N_hadrons", "N_partons", *first_version))
    return next((count for count in counts if count is not None), None)


@lru_cache(maxsize=2)
def _cross_sections(path: str, version: tuple[int, int]) -> dict[int, float]:
    """Each `sigmaGen` by its line. `version` keeps a changed file out of this cache."""
    found = ((line[0], labelled(line, "sigmaGen")) for line in read_lines(path, only="sigmaGen"))
    return {number: value for number, value in found if value is not None}


class Jetscape(TextReader):
    """JETSCAPE's final-state text. A negative status marks a hole; any other is a real hadron."""

    type: Literal["jetscape"] = "jetscape"

    def blocks(self, lines: Iterator[Line]) -> Iterator[list[Line]]:
        block: list[Line] = []
        for number, words in lines:
            if not words[0].startswith("#"):
                if not block:
                    raise LineError(number, "a particle comes before any '# Event' line")
                block.append((number, words))
            elif is_event_header(words):
                if block:
                    yield self._complete(block)
                block = [(number, words)]
        if block:
            yield self._complete(block)

    def _complete(self, block: list[Line]) -> list[Line]:
        announced = _announced(block[0])
        if announced is not None and announced != len(block) - 1:
            raise LineError(block[0][0], f"this event is truncated: it has {len(block) - 1} of {announced:g} hadrons")
        return block

    def parse(self, block: list[Line]) -> TextEvent:
        pid, code, energy, px, py, pz = numbers(block[1:], range(1, 7)).T
        with np.errstate(over="ignore", invalid="ignore"):
            mass = np.sqrt(np.maximum(energy**2 - px**2 - py**2 - pz**2, 0))
        rows = np.column_stack([px, py, pz, mass, pid])
        weight = labelled(block[0], "weight")
        found = {name: labelled(block[0], label) for name, label in _SCALARS.items()}
        scalars = {name: value for name, value in found.items() if value is not None}
        return TextEvent(rows[~(code < 0)], 1.0 if weight is None else weight, rows[code < 0], scalars)

    def final_cross_section(self, path: str, line: int) -> float:
        """`sigmaGen` follows a run's last event. Runs that were joined into one file each have their own."""
        later = (value for number, value in _cross_sections(path, status(path)).items() if number > line)
        return next(later, math.nan)
