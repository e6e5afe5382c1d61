"""Background densities, subtraction, jet finding and matching."""

from jqexp.reconstruction.constituent import ConstituentSubtraction

__all__ = ["ConstituentSubtraction"]
