"""HepMC 2 and 3 text.

Only the final particles are needed, so the lines are read directly: pyhepmc fails on JEWEL's padded fields.
"""

from collections.abc import Iterator
from typing import Literal

import numpy as np

from jqexp.readers.text import Line, LineError, TextEvent, TextReader, numbers

# JEWEL writes a status-1 pi0 of 1e-6 GeV along each scattering centre, and gives the centres status 3.
_DUMMY_ENERGY = 2e-6
_SCATTERING_CENTRE = 3
_HOLE = -1


def _is_version_2(block: list[Line]) -> bool:
    return len(block[0][1]) > 10


class HepMC(TextReader):
    """The particles of status 1, with the first weight. JEWEL's scattering centres are holes, and its dummies go."""

    type: Literal["hepmc"] = "hepmc"

    def blocks(self, lines: Iterator[Line]) -> Iterator[list[Line]]:
        block: list[Line] = []
        for line in lines:
            kind = line[1][0]
            if block and (kind == "E" or kind.startswith("HepMC::")):
                yield self._complete(block)
                block = []
            if kind == "E" or block:
                block.append(line)
        if block:
            yield self._complete(block)

    def _complete(self, block: list[Line]) -> list[Line]:
        found = sum(words[0] == "P" for _, words in block)
        if _is_version_2(block):
            vertices = [line for line in block if line[1][0] == "V"]
            whole = numbers(vertices, [7, 8]).sum() == found and numbers(block[:1], [8]).item() == len(vertices)
        else:
            whole = numbers(block[:1], [3]).item() == found
        if not whole:
            raise LineError(block[0][0], "this event is truncated: it has not the particles that it announces")
        return block

    def parse(self, block: list[Line]) -> TextEvent:
        first = 2 if _is_version_2(block) else 3
        rows = numbers([line for line in block if line[1][0] == "P"], [first + k for k in (1, 2, 3, 5, 0, 4, 6)])
        if any(words[0] == "U" and "MEV" in " ".join(words).upper() for _, words in block):
            rows[:, [0, 1, 2, 3, 5]] *= 1e-3
        energy, status = rows[:, 5:].T
        dummy = (status == 1) & (rows[:, 4] == 111) & (energy < _DUMMY_ENERGY)
        holes = (status == _HOLE) | ((status == _SCATTERING_CENTRE) & dummy.any())
        return TextEvent(rows[(status == 1) & ~dummy, :5], self._weight(block), rows[holes, :5])

    def _weight(self, block: list[Line]) -> float:
        if not _is_version_2(block):
            weights = [line for line in block if line[1][0] == "W"]
            return numbers(weights[:1], [1]).item() if weights else 1.0
        # The weights follow their count, which follows a list of random states.
        count_at = 12 + int(np.clip(np.nan_to_num(numbers(block[:1], [11]).item()), 0, 1e6))
        return numbers(block[:1], [count_at + 1]).item() if numbers(block[:1], [count_at]).item() else 1.0
