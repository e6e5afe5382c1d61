"""An observable in automatic bins."""

from typing import ClassVar

from jqexp.results.base import Points, Record, Vector


class Distribution(Record):
    """Each class's (1/N) dN/dx for one observable; x is its logarithm if the symbol says so."""

    # Its bins follow its jets, so a variation's cannot be compared with them.
    has_systematics: ClassVar[bool] = False
    view: str
    label: str
    symbol: str
    edges: Vector
    classes: dict[str, Points]
