"""Whether a response has the background of its data. No closure test shows that: it takes both from the simulation."""

from dataclasses import dataclass

import numpy as np
import scipy

from jqexp.core.arrays import Floats, ratio
from jqexp.core.compute import Compute
from jqexp.core.jets import Jets
from jqexp.corrections.errors.closure import RATE
from jqexp.corrections.problem import Rows, Source
from jqexp.results.base import Verdict

# Where nothing is subtracted, a background shows in particles under this pT (GeV) beyond this share of the radius.
_SOFT_PT = 2.0
_RIM = 0.75


@dataclass(frozen=True)
class _Measure:
    """A density of pT, whose means may differ by a `share` of the larger one and by a `margin` in GeV."""

    title: str
    share: float
    margin: float


# Fluctuations go with the root of rho, so they then differ by 5%. The margin is a pp event's whole density.
_RHO = _Measure("rho", share=0.1, margin=3.0)
# Quenching itself moves soft particles to a jet's rim.
_RIM_DENSITY = _Measure("the soft pT density at the jets' rim", share=0.3, margin=20.0)


def _sums(jets: Jets, rows: Rows) -> Floats:
    """For rho and for the rim's density x: the sums of w, w x, w^2, w^2 x and w^2 x^2."""
    particles = jets.particles
    is_at_rim = (jets.dr > _RIM * jets.radius[particles.row]) & (particles.pt < _SOFT_PT)
    rim = particles.sum(particles.pt * is_at_rim) / (np.pi * jets.radius**2 * (1 - _RIM**2))
    seen = rows.select(rows.has_detector)
    w = seen.weight
    return np.array(
        [[w.sum(), w @ x, w @ w, w**2 @ x, w**2 @ x**2] for x in np.array([jets.rho, rim])[:, seen.detector]]
    )


def _means(source: Source, context: Compute) -> tuple[Floats, Floats]:
    """Of both densities, and the variances of these means."""
    parts = context.map(_sums, list(zip(source.detector, source.rows, strict=True)), "backgrounds")
    w, w_x, w2, w2_x, w2_x2 = np.sum(parts, axis=0).T
    mean = ratio(w_x, w)
    return mean, ratio(np.maximum(w2_x2 - 2 * mean * w2_x + mean**2 * w2, 0), w**2)


def background_verdict(name: str, data: Source, response: Source, context: Compute) -> Verdict:
    """Compares the subtracted density rho, or the density at the jets' rim if nothing was subtracted."""
    measured, measured_variance = _means(data, context)
    simulated, simulated_variance = _means(response, context)
    which = 0 if measured[0] or simulated[0] else 1
    measure = (_RHO, _RIM_DENSITY)[which]
    distance = abs(measured[which] - simulated[which])
    error = max(np.sqrt(measured_variance[which] + simulated_variance[which]), 1e-9)
    p_value = float(2 * scipy.special.ndtr(-distance / error))
    is_close = distance <= measure.share * max(measured[which], simulated[which]) + measure.margin
    passed = True if is_close else (False if p_value < RATE else None)
    summary = f"{measure.title} is {measured[which]:.1f} GeV in the data, {simulated[which]:.1f} GeV in the response"
    return Verdict(name=name, passed=passed, p_value=p_value, rate=RATE, summary=summary)
