"""The PU14 format of JetToyHI, and the Hybrid model's variant of it."""

import math
from collections.abc import Iterator
from itertools import islice
from typing import ClassVar, Literal

import numpy as np

from jqexp.core.arrays import Floats, Mask
from jqexp.readers.base import Reader
from jqexp.readers.text import Line, LineError, TextEvent, TextReader, labelled, numbers, read_lines

_SCALARS = {"cross_section": "cross", "pthat": "pthat"}
_HADRON, _POSITIVE_WAKE, _NEGATIVE_WAKE, _HOLE = range(4)
# The Hybrid model's weight line is its second, after any lines that a user has put first.
_HEAD_LINES = 100


def is_hybrid(path: str) -> bool:
    return any(words[0] == "weight" and "cross" in words for _, words in islice(read_lines(path), _HEAD_LINES))


class PU14(TextReader):
    """Lines of `px py pz m pdg vertex`, closed by `end`. A negative vertex marks a parton; `weight` lines multiply.

    A file whose weight line has `cross` is read as `hybrid`.
    """

    type: Literal["pu14"] = "pu14"
    has_holes: ClassVar[bool] = False

    def adapted(self, path: str) -> Reader:
        if self.type == "pu14" and is_hybrid(path):
            return Hybrid(scalars=self.scalars).adapted(path)
        return super().adapted(path)

    def blocks(self, lines: Iterator[Line]) -> Iterator[list[Line]]:
        block: list[Line] = []
        for number, words in lines:
            if words[0] == "end":
                yield block
                block = []
            elif not words[0].startswith("#"):
                block.append((number, words))
        if block:
            raise LineError(block[0][0], "this event is truncated: no 'end' closes it")

    def parse(self, block: list[Line]) -> TextEvent:
        particles = [line for line in block if line[1][0] != "weight"]
        headers = [line for line in block if line[1][0] == "weight"]
        rows = numbers(particles, range(6))
        is_final, is_hole = self.final_and_holes(rows[:, 5], particles)
        found = ((name, labelled(header, label)) for header in headers for name, label in _SCALARS.items())
        scalars = {name: value for name, value in found if value is not None}
        weight = math.prod(numbers(headers, [1]).ravel().tolist())
        return TextEvent(rows[is_final, :5], weight, rows[is_hole, :5], scalars)

    def final_and_holes(self, last_column: Floats, lines: list[Line]) -> tuple[Mask, Mask]:
        return last_column >= 0, np.zeros(len(last_column), bool)


class Hybrid(PU14):
    """The Hybrid model's hadrons and positive wake, laid out as `pu14`. Its negative wake and holes are subtracted."""

    type: Literal["hybrid"] = "hybrid"  # type: ignore[assignment]
    has_holes: ClassVar[bool] = True

    def final_and_holes(self, last_column: Floats, lines: list[Line]) -> tuple[Mask, Mask]:
        is_final = np.isin(last_column, (_HADRON, _POSITIVE_WAKE))
        is_hole = np.isin(last_column, (_NEGATIVE_WAKE, _HOLE))
        for unknown in np.flatnonzero(~is_final & ~is_hole & ~(last_column < 0)):
            raise LineError(lines[unknown][0], f"the Hybrid model has no label {last_column[unknown]:g}")
        return is_final, is_hole
