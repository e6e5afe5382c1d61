"""HepMC 2 and 3 text.

Only the final particles are needed, so the lines are read directly: pyhepmc fails on JEWEL's padded fields.
"""

import re
from collections.abc import Iterator
from typing import Literal

import numpy as np

from jqexp.core.arrays import Floats, Mask
from jqexp.core.errors import suggest
from jqexp.readers.base import PICOBARN
from jqexp.readers.statuses import EventRecord, final_and_holes
from jqexp.readers.text import Line, LineError, TextEvent, TextReader, numbers

# What generators call the nominal weight, as Rivet recognises it. Where several are there, the earlier counts.
_NOMINAL_NAMES = ("weight", "default", "nominal", "0", "")
# The word of a GenHeavyIon line that holds the centrality, for each version of that line.
_CENTRALITY_AT = {"v0": 17, "v1": 14}


def _is_version_2(block: list[Line]) -> bool:
    return len(block[0][1]) > 10


def _lines(block: list[Line], *start: str) -> list[Line]:
    return [line for line in block if line[1][0] == start[0] and tuple(line[1][: len(start)]) == start]


class HepMC(TextReader):
    """The final particles of a HepMC 2 or 3 file. The medium's partons are holes, and are subtracted."""

    type: Literal["hepmc"] = "hepmc"
    weight: str | None = None
    """The name of the event weight to use, among those that the file lists. Null takes the nominal one."""

    def blocks(self, lines: Iterator[Line]) -> Iterator[list[Line]]:
        """HepMC 3 names its weights before the events. Each event gets these names as a line `names`."""
        block: list[Line] = []
        names: list[Line] = []
        for number, words in lines:
            if block and (words[0] == "E" or words[0].startswith("HepMC::")):
                yield self._complete(block + names)
                block = []
            if words[0] == "E" or block:
                block.append((number, words))
            elif words[0] == "W":
                names = [(number, ["names", *words[1:]])]
            elif words[0].startswith("HepMC::"):
                names = []
        if block:
            yield self._complete(block + names)

    def _complete(self, block: list[Line]) -> list[Line]:
        found = sum(words[0] == "P" for _, words in block)
        if _is_version_2(block):
            vertices = _lines(block, "V")
            whole = numbers(vertices, [7, 8]).sum() == found and numbers(block[:1], [8]).item() == len(vertices)
        else:
            whole = numbers(block[:1], [3]).item() == found
        if not whole:
            raise LineError(block[0][0], "this event is truncated: it has not the particles that it announces")
        return block

    def parse(self, block: list[Line]) -> TextEvent:
        pid_at = 2 if _is_version_2(block) else 3
        px, py, pz, energy, mass, pid, status = numbers(_lines(block, "P"), pid_at + np.array([1, 2, 3, 4, 5, 0, 6])).T
        unit = 1e-3 if any("MEV" in " ".join(words).upper() for _, words in _lines(block, "U")) else 1.0
        is_childless, at_first_vertex = _links_2(block) if _is_version_2(block) else _links_3(block)
        record = EventRecord(pid, status, unit * np.hypot(px, py), unit * energy, is_childless, at_first_vertex)
        try:
            is_final, is_hole = final_and_holes(record)
        except ValueError as cause:
            raise LineError(block[0][0], str(cause)) from None
        rows = np.column_stack([unit * px, unit * py, unit * pz, unit * mass, pid])
        return TextEvent(rows[is_final], self.weight_of(block), rows[is_hole], _scalars(block))

    def weight_of(self, block: list[Line]) -> float:
        weights = _weights(block)
        names = _weight_names(block, len(weights))
        if self.weight is not None:
            if self.weight not in names:
                raise LineError(block[0][0], f"no weight is called '{self.weight}'; {suggest(self.weight, names)}")
            return weights[names.index(self.weight)]
        lower = [name.lower() for name in names]
        for nominal in (name for name in _NOMINAL_NAMES if name in lower):
            return weights[lower.index(nominal)]
        # HepMC 3 puts the nominal weight first, but HepMC 2 sorts the weights by name.
        if _is_version_2(block) and len(names) > 1:
            listed = ", ".join(names[:20])
            raise LineError(block[0][0], f"which weight is the nominal one? Name it as the reader's 'weight': {listed}")
        return weights[0] if len(weights) else 1.0


def _links_2(block: list[Line]) -> tuple[Mask, Mask]:
    """Whether each particle has no end vertex, and whether it is listed under the first vertex."""
    kinds = np.array([words[0] for _, words in block])
    return numbers(_lines(block, "P"), [11])[:, 0] == 0, np.cumsum(kinds == "V")[kinds == "P"] == 1


def _links_3(block: list[Line]) -> tuple[Mask, Mask]:
    """The same for HepMC 3, where a particle names its vertex, or else its only parent."""
    particle, origin = numbers(_lines(block, "P"), [1, 2]).T
    listed = (re.search(r"\[(.*)\]", "".join(words)) for _, words in _lines(block, "V"))
    incoming = [float(each) for found in listed if found for each in re.findall(r"\d+", found[1])]
    has_children = np.isin(particle, [*incoming, *origin[origin > 0]])
    return ~has_children, np.isin(origin, [0, *origin[origin != 0][:1]])


def _weights(block: list[Line]) -> Floats:
    if not _is_version_2(block):
        listed = _lines(block, "W")[:1]
        return numbers(listed, range(1, len(listed[0][1]))).ravel() if listed else np.zeros(0)

    def count_at(word: int) -> int:
        return int(np.clip(np.nan_to_num(numbers(block[:1], [word]).item()), 0, len(block[0][1])))

    # The weights follow their count, which follows a list of random states and its count.
    first = 13 + count_at(11)
    return numbers(block[:1], range(first, first + count_at(first - 1))).ravel()


def _weight_names(block: list[Line], count: int) -> list[str]:
    """Empty if the weights have none. A name may hold spaces."""
    for number, words in _lines(block, "N") or _lines(block, "names"):
        text = " ".join(words[1:])
        spellings = [re.findall(r'"([^"]*)"', text)] if words[0] == "N" else [text.split("\\|"), words[1:]]
        for names in spellings:
            if len(names) == count:
                return names
        if count > 1:
            raise LineError(number, f"these are not the names of {count} weights, as the event has")
    return []


def _scalars(block: list[Line]) -> dict[str, float]:
    scalars = {}
    for line in _lines(block, "C"):
        scalars["cross_section"] = PICOBARN * numbers([line], [1]).item()
    for line in _lines(block, "A", "0", "GenCrossSection"):
        scalars["cross_section"] = PICOBARN * numbers([line], [3]).item()
    for version, word in _CENTRALITY_AT.items():
        for line in _lines(block, "A", "0", "GenHeavyIon", version):
            if (centrality := numbers([line], [word]).item()) >= 0:
                scalars["centrality"] = centrality
    return scalars
