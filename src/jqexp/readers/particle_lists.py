"""Plain lists of final particles: JETSCAPE's, and the PU14 format of JetToyHI."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import ClassVar, Literal

import numpy as np

from jqexp.readers.text import Line, LineError, TextEvent, TextReader, numbers


def _header_value(header: Line, name: str) -> float | None:
    number, words = header
    following = [[value] for label, value in pairwise(words) if label == name]
    return numbers([(number, following[0])], [0]).item() if following else None


class Jetscape(TextReader):
    """JETSCAPE's final-state text. Status -1 marks a hole; any other is a real hadron."""

    type: Literal["jetscape"] = "jetscape"

    def blocks(self, lines: Iterator[Line]) -> Iterator[list[Line]]:
        block: list[Line] = []
        for number, words in lines:
            if not words[0].startswith("#"):
                if not block:
                    raise LineError(number, "a particle comes before any '# Event' line")
                block.append((number, words))
            elif "Event" in (each.lstrip("#") for each in words[:2]):
                if block:
                    yield self._complete(block)
                block = [(number, words)]
        if block:
            yield self._complete(block)

    def _complete(self, block: list[Line]) -> list[Line]:
        announced = _header_value(block[0], "N_hadrons")
        if announced is not None and announced != len(block) - 1:
            raise LineError(block[0][0], f"this event is truncated: it has {len(block) - 1} of {announced:g} hadrons")
        return block

    def parse(self, block: list[Line]) -> TextEvent:
        rows = numbers(block[1:], [4, 5, 6, 3, 1, 2])
        with np.errstate(over="ignore", invalid="ignore"):
            rows[:, 3] = np.sqrt(np.maximum(rows[:, 3] ** 2 - (rows[:, :3] ** 2).sum(axis=1), 0))
        weight, hole = _header_value(block[0], "weight"), rows[:, 5] == -1
        return TextEvent(rows[~hole, :5], 1.0 if weight is None else weight, rows[hole, :5])


class PU14(TextReader):
    """Lines of `px py pz m pdg vertex`, closed by `end`. A negative vertex marks a parton; `weight` lines multiply."""

    type: Literal["pu14"] = "pu14"
    has_holes: ClassVar[bool] = False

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
        rows = numbers([line for line in block if line[1][0] != "weight"], range(6))
        weights = numbers([line for line in block if line[1][0] == "weight"], [1])
        return TextEvent(rows[rows[:, 5] >= 0, :5], math.prod(weights.ravel().tolist()))
