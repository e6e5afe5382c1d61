"""Estimating the parameter that labels the classes, with an interval from Neyman's construction."""

import numpy as np
import scipy

from jqexp.core.arrays import Floats, ratio
from jqexp.learning.experiments import Experiments, Population, accuracy
from jqexp.results.discovery import Calibration, ParameterEstimate

_GRID = 2001
_DRAWS = 2000


def interval(statistic: Floats, values: Floats, means: Floats, widths: Floats) -> tuple[Floats, Floats, Floats]:
    """The best value for each measured `statistic`, and the lowest and highest within one width of it.

    Between the simulated `values` the mean is interpolated smoothly; beyond them, for half their range, linearly.
    """
    order = np.argsort(values)
    values, means, widths, reach = values[order], means[order], widths[order], np.ptp(values) / 2
    grid = np.linspace(values[0] - reach, values[-1] + reach, _GRID)
    inside, slopes = np.clip(grid, values[0], values[-1]), np.diff(means) / np.diff(values)
    expected = scipy.interpolate.PchipInterpolator(values, means)(inside) + (grid - inside) * np.where(
        grid < inside, slopes[0], slopes[-1]
    )
    pulls = np.abs(ratio(statistic[:, None] - expected, np.interp(grid, values, widths)))
    accepted = pulls <= np.maximum(pulls.min(axis=1, keepdims=True), 1)
    return grid[pulls.argmin(axis=1)], grid[accepted.argmax(axis=1)], grid[-1 - accepted[:, ::-1].argmax(axis=1)]


def calibrate(
    name: str, values: dict[str, float], per_jet: Floats, known: Population, held_out: Experiments, seed: int
) -> Calibration:
    """The belt comes from the `known` jets, and includes the error that their finite number puts on its centre."""
    size, true = held_out.rows.shape[1], np.array([*values.values()])
    drawn = known.resampled(_DRAWS, size, np.random.default_rng(seed))
    scatter, means = drawn.means(per_jet), known.moments(per_jet)[0]
    counts = np.bincount(known.labels[known.members])
    widths = np.array([scatter[drawn.labels == label].std() for label in range(len(true))]) * np.sqrt(1 + size / counts)
    best, low, high = interval(held_out.means(per_jet), true, means, widths)
    estimates = [
        ParameterEstimate(
            sample=sample,
            true=value,
            mean=best[own].mean(),
            half_width=(high - low)[own].mean() / 2,
            coverage=accuracy((low[own] <= value) & (value <= high[own])),
        )
        for (sample, value), own in zip(values.items(), held_out.labels == np.arange(len(true))[:, None], strict=True)
    ]
    return Calibration(
        name=name, values=true.tolist(), means=means.tolist(), widths=widths.tolist(), estimates=estimates
    )
