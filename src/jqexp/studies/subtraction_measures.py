"""The usual measures of a subtractor, with bootstrap errors."""

import numpy as np

from jqexp.core.arrays import Floats, ratio
from jqexp.core.jets import Jets
from jqexp.reconstruction.ownership import PT_BEFORE_EMBEDDING
from jqexp.results.base import Estimate
from jqexp.statistics.bootstrap import Bootstrap, estimate


def moments(values: Floats, jets: Jets, bootstrap: Bootstrap) -> tuple[Floats, Floats]:
    """The weighted mean and standard deviation, each followed by its replicas."""
    powers = np.array([np.ones(len(values)), values, values**2])
    total, first, second = np.array([powers @ drawn for drawn in bootstrap.weights(jets.weight, jets.group)]).T
    mean = ratio(first, total)
    return mean, np.sqrt(np.maximum(ratio(second, total) - mean**2, 0))


def scale_and_resolution(cones: Jets, bootstrap: Bootstrap) -> tuple[Estimate, Estimate]:
    """Return 1 + the mean of (cone pT - true pT) / anchor pT, and the spread of that difference over the anchor's pT.

    The true pT is the anchor's, unless that was found in an embedded event: then it is the pT before the embedding.
    The resolution is not divided by the scale: background that is left in would then seem to improve it.
    """
    residual = cones.pt - cones.scalars.get(PT_BEFORE_EMBEDDING, cones.anchor_pt)
    scatter = (residual - np.average(residual, weights=cones.weight)) / cones.anchor_pt
    scale, _ = moments(1 + residual / cones.anchor_pt, cones, bootstrap)
    _, resolution = moments(scatter, cones, bootstrap)
    return estimate(scale), estimate(resolution)
