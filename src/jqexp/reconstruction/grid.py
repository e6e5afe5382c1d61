"""Equal cells over rapidity and azimuth, laid out as FastJet does."""

from dataclasses import dataclass

import numpy as np

from jqexp.core.arrays import Floats, Ints, kernel
from jqexp.core.particles import Particles


@dataclass(frozen=True)
class Grid:
    """`rows` in abs(y) < `max_y` by `columns` in 0 <= phi < 2 pi. Cells are numbered row by row."""

    max_y: float
    rows: int
    columns: int

    @classmethod
    def of(cls, max_y: float, size: float) -> "Grid":
        """The grid whose cells' sides are nearest to `size`."""
        return cls(max_y, max(int(2 * max_y / size + 0.5), 1), max(int(2 * np.pi / size + 0.5), 1))

    def __len__(self) -> int:
        return self.rows * self.columns

    @property
    def area(self) -> float:
        return 4 * np.pi * self.max_y / len(self)

    def centres(self) -> tuple[Floats, Floats]:
        """The rapidity and azimuth of each cell."""
        row, column = np.divmod(np.arange(len(self)), self.columns)
        return (row + 0.5) * 2 * self.max_y / self.rows - self.max_y, (column + 0.5) * 2 * np.pi / self.columns

    def cells(self, events: Particles) -> Ints:
        """Each particle's cell, counted on through the events. Each event ends with a cell for the rest."""
        return _cells(events.offsets, events.rapidity, events.phi, self.max_y, self.rows, self.columns)

    def particles(self, pt: Floats) -> Particles:
        """A massless particle at each cell's centre, for each event's row of `pt`."""
        y, phi = (np.tile(each, len(pt)) for each in self.centres())
        return Particles.of(np.full(len(pt), len(self)), pt=pt.reshape(-1), eta=y, phi=phi)


@kernel
def _cells(offsets: Ints, y: Floats, phi: Floats, max_y: float, rows: int, columns: int) -> Ints:
    cells, size = np.empty(len(y), np.int64), rows * columns
    for event in range(len(offsets) - 1):
        for i in range(offsets[event], offsets[event + 1]):
            row, turns = (y[i] + max_y) * (rows / (2 * max_y)), phi[i] * (1 / (2 * np.pi))
            column = min(int((turns - np.floor(turns)) * columns), columns - 1)
            cells[i] = event * (size + 1) + (int(row) * columns + column if 0 <= row < rows else size)
    return cells
