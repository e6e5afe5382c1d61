"""What every correction does."""

from abc import abstractmethod
from typing import ClassVar

from jqexp.core.arrays import Floats
from jqexp.core.plugins import Plugin
from jqexp.corrections.response import Response


class Correction(Plugin):
    """Corrects to the view `to`, with the migrations of the simulated sample `response`."""

    kind: ClassVar[str] = "correction"
    to: str
    response: str

    @abstractmethod
    def __call__(self, measured: Floats, response: Response) -> Floats:
        """The weight in each truth cell, from the weight in each detector cell."""

    @abstractmethod
    def alternative(self, measured: Floats, response: Response) -> Floats:
        """The same under other assumptions. The distance between the two is the systematic error."""
