"""What every observable does."""

from abc import abstractmethod
from typing import ClassVar

from jqexp.core.arrays import Floats
from jqexp.core.jets import Jets
from jqexp.core.plugins import Plugin


class Observable(Plugin):
    """A number for each jet. `symbol` is its name in LaTeX, for axes."""

    kind: ClassVar[str] = "observable"
    symbol: ClassVar[str] = "x"
    unit: ClassVar[str] = ""

    @abstractmethod
    def __call__(self, jets: Jets) -> Floats:
        """Finite values, also for jets without constituents."""
