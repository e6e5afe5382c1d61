"""Which detector-level jets an unfolding counts: those of the sample's own events, within a range of pT."""

from dataclasses import dataclass

import numpy as np

from jqexp.core.arrays import Floats, Mask
from jqexp.core.compute import Compute
from jqexp.core.jets import Jets
from jqexp.core.pieces import Pieces
from jqexp.reconstruction.ownership import is_from_own_event, own_pt

# In widths of the background's fluctuations. Combinatorial jets are a few percent of those above the first, which
# mixed events measure well enough, and under one percent above the second.
_WIDTHS_IF_SUBTRACTED = 4.0
_WIDTHS = 5.0
# The share of a Gaussian's values that lie below its mean, and below two widths above it.
_MIDDLE, _TWO_WIDTHS = 0.5, 0.977


@dataclass(frozen=True)
class Counted:
    """The jets with low <= anchor pT < high. Of a sample that `is_embedded` into real events, only its own."""

    pt: tuple[float, float] | None = None
    is_embedded: bool = False

    def __call__(self, jets: Jets) -> Mask:
        if self.is_embedded:
            return jets.within(self.pt) & is_from_own_event(jets)
        return jets.within(self.pt)


ALL = Counted()


def lowest_clean_pt(detector: Pieces, min_pt: float, is_subtracted: bool, context: Compute) -> float:
    """In whole GeV, where combinatorial jets end: those that a fluctuation of the soft background makes alone.

    It is lower if the last of them are subtracted. The jets at a window's start are then measured, not extrapolated.
    """
    calls = [(piece, min_pt) for piece in detector]
    added = np.concatenate(context.map(_added_pt, calls, "background fluctuations"))
    if len(added) == 0:
        return 0.0
    middle, high = np.quantile(added, [_MIDDLE, _TWO_WIDTHS])
    widths = _WIDTHS_IF_SUBTRACTED if is_subtracted else _WIDTHS
    return float(np.round(widths * (high - middle) / 2))


def added_pt(detector: Jets, min_pt: float) -> tuple[Floats, Floats]:
    """What the background adds to the jets that have `min_pt` without it, and their weights."""
    own = own_pt(detector)
    is_wanted = is_from_own_event(detector) & (own >= min_pt)
    return (detector.pt - own)[is_wanted], detector.weight[is_wanted]


def _added_pt(detector: Jets, min_pt: float) -> Floats:
    """Of jets that would be stored without it, so that no threshold has selected it."""
    return added_pt(detector, min_pt)[0].astype(np.float32)
