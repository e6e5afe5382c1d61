"""Equal cells over rapidity and azimuth, laid out as FastJet does."""

from dataclasses import dataclass

import numpy as np

from jqexp.core.arrays import Floats, Ints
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
        row = np.floor((events.rapidity + self.max_y) * (self.rows / (2 * self.max_y))).astype(np.int64)
        turns = events.phi / (2 * np.pi)
        column = np.minimum(((turns - np.floor(turns)) * self.columns).astype(np.int64), self.columns - 1)
        cell = np.where((row >= 0) & (row < self.rows), row * self.columns + column, len(self))
        return events.row * (len(self) + 1) + cell
