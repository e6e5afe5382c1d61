"""The usual measures of a subtractor, with bootstrap errors."""

import numpy as np

from jqexp.core.arrays import Floats, ratio
from jqexp.core.jets import Jets
from jqexp.results.base import Estimate
from jqexp.statistics.bootstrap import Bootstrap, estimate


def moments(values: Floats, jets: Jets, bootstrap: Bootstrap) -> tuple[Floats, Floats]:
    """The weighted mean and standard deviation, each followed by its replicas."""
    powers = np.array([np.ones(len(values)), values, values**2])
    total, first, second = np.array([powers @ drawn for drawn in bootstrap.weights(jets.weight, jets.group)]).T
    mean = ratio(first, total)
    return mean, np.sqrt(np.maximum(ratio(second, total) - mean**2, 0))


def scale_and_resolution(cones: Jets, bootstrap: Bootstrap) -> tuple[Estimate, Estimate]:
    """The resolution is not divided by the scale: background that is left in would then seem to improve it."""
    residual = cones.pt - cones.anchor_pt
    scatter = (residual - np.average(residual, weights=cones.weight)) / cones.anchor_pt
    return estimate(moments(cones.pt / cones.anchor_pt, cones, bootstrap)[0]), estimate(
        moments(scatter, cones, bootstrap)[1]
    )
