"""Background densities, subtraction, jet finding and matching."""

from jqexp.reconstruction.constituent import ConstituentSubtraction, IterativeConstituentSubtraction
from jqexp.reconstruction.soft_killer import SoftKiller

__all__ = ["ConstituentSubtraction", "IterativeConstituentSubtraction", "SoftKiller"]
