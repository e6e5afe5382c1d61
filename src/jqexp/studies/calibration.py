"""Estimating the parameter that labels the classes, with an interval from Neyman's construction."""

from collections.abc import Sequence

import numpy as np
import scipy

from jqexp.core.arrays import Floats, ratio
from jqexp.learning.experiments import Experiments, Population, accuracy
from jqexp.results.base import Estimate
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
    size = held_out.rows.shape[1]
    drawn = known.resampled(_DRAWS, size, np.random.default_rng(seed))
    scatter = drawn.means(per_jet)
    widths = np.array([scatter[drawn.labels == label].std() for label in range(len(values))])
    widths *= np.sqrt(1 + size / known.effective_sizes())
    means = known.means(per_jet)
    belt = Calibration(name=name, values=[*values.values()], means=means.tolist(), widths=widths.tolist(), estimates=[])
    return estimated(belt, list(values), per_jet, held_out)


def estimated(belt: Calibration, samples: Sequence[str], per_jet: Floats, held_out: Experiments) -> Calibration:
    """The belt, with the estimates that it gives for each class of these experiments."""
    best, low, high = interval(held_out.means(per_jet), *map(np.array, (belt.values, belt.means, belt.widths)))
    estimates = []
    for label, (sample, true) in enumerate(zip(samples, belt.values, strict=True)):
        own = held_out.labels == label
        found = Estimate(value=best[own].mean(), stat=(high - low)[own].mean() / 2)
        coverage = accuracy((low[own] <= true) & (true <= high[own]))
        estimates.append(
            ParameterEstimate(
                sample=sample, true=true, mean=found.value, half_width=found.stat, coverage=coverage, estimate=found
            )
        )
    return belt.model_copy(update={"estimates": estimates})
