"""Which collisions a sample stands for."""

import re

from pydantic import PositiveFloat

from jqexp.core.plugins import Model

# What colliders have had or plan. Any pair of letters would take "MC" or "AA" for a reaction.
_BEAM = "(p|d|he|o|ne|al|ar|ca|cu|kr|zr|ru|in|xe|au|pb|u)"
# As people write them: Pb-Pb, Pb+Pb, PbPb, pPb, d+Au, pp.
_BEAMS = re.compile(rf"{_BEAM}[-+\u2013\u2014 ]*{_BEAM}", re.IGNORECASE)


class Conditions(Model):
    """The collisions that a sample stands for, as figures and HEPData state them. They cut nothing."""

    system: str = ""
    """The two beams, such as `Pb-Pb`, `Au+Au`, `pPb` or `pp`. HEPData's reaction is made from them."""
    centrality: str = ""
    """The centrality class, such as `0-10%`."""
    sqrt_s_nn: PositiveFloat | None = None
    """The collision energy per nucleon pair in TeV, if it is not the one under `style`."""

    def text(self) -> str:
        """Such as "Pb-Pb 0-10%"."""
        return f"{self.system} {self.centrality}".strip()

    def beams(self) -> tuple[str, str] | None:
        """In capitals, or None if the system is not written as two beams."""
        found = _BEAMS.fullmatch(self.system.strip())
        return (found[1].upper(), found[2].upper()) if found else None
