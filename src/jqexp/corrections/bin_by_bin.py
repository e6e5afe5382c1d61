"""Bin-by-bin correction factors."""

from typing import Literal

from jqexp.core.arrays import Floats, ratio
from jqexp.corrections.base import Correction
from jqexp.corrections.bayes import iterative_bayes
from jqexp.corrections.response import Response

# Quenched jets lie far from a vacuum prior; the usual four iterations would stay close to it.
_ITERATIONS = 16


class BinByBin(Correction):
    """Multiplies each bin by the simulation's truth over its detector level.

    With large migrations this returns mostly the simulation's shape, so its distance from iterative
    Bayes is its systematic error.
    """

    type: Literal["bin_by_bin"] = "bin_by_bin"

    def __call__(self, measured: Floats, response: Response) -> Floats:
        return measured * ratio(response.truth, response.detector)

    def alternative(self, measured: Floats, response: Response) -> Floats:
        return iterative_bayes(measured, response, _ITERATIONS)
