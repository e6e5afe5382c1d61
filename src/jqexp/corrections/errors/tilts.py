"""Truths that are tilted along the measured observable, to measure how much of such a change is recovered.

What the detector cannot see comes back as the simulation has it, and neither the data nor a closure test shows that.
So the simulation is tilted, folded and unfolded, and what does not come back is an error. There are two tilts. One
is along the observable. The other is its part at a fixed hard core: the jets change in their soft particles alone,
which a detector may lose altogether, while the rest of the observable is seen well and would hide that.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from jqexp.core.arrays import Floats, ratio
from jqexp.core.compute import Compute, Handle
from jqexp.core.jets import Jets
from jqexp.corrections.base import Solution
from jqexp.corrections.errors.look_alikes import MOST_ROWS, as_trials
from jqexp.corrections.problem import Problem, Rows, Variable, at_rows, per_jet
from jqexp.corrections.trials import FactorsById, Trial
from jqexp.statistics.ranks import normal_midpoints

MOSTLY_UNSEEN = 0.1
"""Half of the 20% of the jets that the least tilt moves."""
# In standard deviations, by how much a tilt moves the observable's mean: what the data show, within these bounds.
_LEAST_SHIFT = 0.5
_MOST_SHIFT = 1.5
# In GeV. Trackers lose softer particles, and a background's subtraction blurs them.
_SOFT_PT = 1.0
_COUNT = 4


@dataclass(frozen=True)
class _WithHardCore:
    """Makes jets x (a `variable`, and its value without the soft particles)."""

    variable: Variable

    def __call__(self, jets: Jets) -> Floats:
        if len(jets) == 0:
            return np.empty((0, 2))
        return np.column_stack(
            [_one_number(self.variable(each)) for each in (jets, jets.above(_SOFT_PT).with_kept_z())]
        )


def _one_number(values: Floats) -> Floats:
    """A correlator has a value in each bin, and is tilted in its mean bin."""
    if values.ndim == 1:
        return values
    return ratio(values @ np.arange(values.shape[1]), values.sum(axis=1))


def tilts(
    problems: Sequence[Problem], directions: Sequence[Variable], nominal: Sequence[Handle[Solution]], context: Compute
) -> list[list[Trial]]:
    """Each problem's: both tilts, either way, along each of the directions."""
    trials: list[list[Trial]] = [[] for _ in problems]
    for direction in directions:
        calls = []
        for problem, solution in zip(problems, nominal, strict=True):
            thinned = problem.simulation.thinned(MOST_ROWS, context)
            values = per_jet(context, _WithHardCore(direction), thinned.truth, "hard cores")
            calls.append((thinned.rows, values, problem.simulation.rows, solution, problem.target.windows))
        truths = context.store(tilted_truths, calls, "tilted truths")
        for own, more in zip(trials, as_trials(problems, truths, _COUNT), strict=True):
            own += more
    return trials


def tilted_truths(
    thinned: list[Handle[Rows]],
    values: list[Handle[Floats]],
    whole: list[Handle[Rows]],
    nominal: Solution,
    windows: list[float],
) -> FactorsById:
    """Factors exp(+-a z) and exp(+-a (z - z_fit)) on the `thinned` rows. A fake's is 1.

    z is the observable's normal rank, so the first moves its mean by a standard deviations. z_fit is the linear fit of
    z to the normal ranks of its hard core's value and of the pT.
    """
    parts = [part.load() for part in thinned]
    table = np.concatenate([at_rows(each.load(), part.truth) for each, part in zip(values, parts, strict=True)])
    rows = Rows.concatenate(parts)
    order = np.argsort(rows.id)
    rows = rows.select(order)
    true = rows.select(rows.has_truth)
    weights = np.abs(true.weight)
    z, hard_core, pt = (_normal_ranks(each, weights) for each in (*table[order][rows.has_truth].T, true.truth_pt))

    known = np.column_stack([np.ones(len(true)), hard_core, pt])
    roots = np.sqrt(weights)
    soft_part = z - known @ np.linalg.lstsq(known * roots[:, None], z * roots)[0]

    is_reported = (true.truth_pt >= windows[0]) & (true.truth_pt < windows[-1])
    shown = _shift(z, weights * is_reported, _unfolded_factors(true, whole, nominal))
    size = np.clip(shown, _LEAST_SHIFT, _MOST_SHIFT)

    tilted = np.exp(size * np.array([z, -z, soft_part, -soft_part]))
    # The share of fakes stays as it is.
    tilted /= np.average(tilted, axis=1, weights=weights * true.has_detector)[:, None]
    factors = np.ones((_COUNT, len(rows)))
    factors[:, rows.has_truth] = tilted
    return FactorsById(rows.id, factors)


def _normal_ranks(values: Floats, weights: Floats) -> Floats:
    """The Gaussian quantile of each value's weighted rank. Ties share their mean rank."""
    _, place = np.unique(values, return_inverse=True)
    return normal_midpoints(np.bincount(place, weights))[place]


def _unfolded_factors(wanted: Rows, whole: list[Handle[Rows]], nominal: Solution) -> Floats:
    """Of the `wanted` rows, which are sorted by id."""
    factors = np.zeros(len(wanted))
    for number, part in enumerate(whole):
        _, places, own = np.intersect1d(wanted.id, part.load().id, return_indices=True)
        factors[places] = nominal.factors(number)[0, own]
    return factors


def _shift(z: Floats, weights: Floats, factors: Floats) -> float:
    """By how many standard deviations these factors move the mean of z."""
    centred = z - ratio(weights @ z, weights.sum())
    spread = np.sqrt(ratio(weights @ centred**2, weights.sum()))
    return abs(float(ratio((weights * factors) @ centred, (weights @ factors) * spread)))
