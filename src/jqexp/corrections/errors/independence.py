"""Checks that a response is fit to correct its data."""

from collections.abc import Mapping
from itertools import combinations

import numpy as np

from jqexp.core.arrays import Floats
from jqexp.core.compute import Compute, Handle
from jqexp.core.errors import InputError
from jqexp.corrections.problem import Rows, Source, per_jet
from jqexp.corrections.unbinned.inputs import JetTable, Level, Part, standard_observables
from jqexp.corrections.unbinned.sampling import Sample, at_truth, gathered
from jqexp.statistics.balancing import balance

# Enough to see a shift of 0.05 standard deviations at the significance below.
_JETS_COMPARED = 40_000
_LEAST_SHIFT = 0.05
# In standard errors. Seventeen observables are looked at, and jets of one event are counted as independent.
_SIGNIFICANCE = 5.0


def share_events(first: list[Handle[Rows]], second: list[Handle[Rows]]) -> bool:
    events = np.sort(np.concatenate([np.array(part.load().event) for part in first]))
    for part in second:
        others = part.load().event
        places = np.minimum(np.searchsorted(events, others), len(events) - 1)
        if np.any(events[places] == others):
            return True
    return False


def require_one_prior(responses: Mapping[str, Source], context: Compute) -> None:
    """Responses may differ in their detector and their pT spectrum, but not in what a truth jet looks like."""
    tabulated = {}
    for name, source in responses.items():
        thinned = source.thinned(_JETS_COMPARED, context)
        tables = per_jet(context, JetTable(standard_observables()), thinned.truth, "observables")
        tabulated[name] = [
            Part(rows, Level(each), Level(each)) for rows, each in zip(thinned.rows, tables, strict=True)
        ]
    for first, second in combinations(tabulated, 2):
        (shifts,) = context.map(_significant_shifts, [(tabulated[first], tabulated[second])], "comparing responses")
        if shifts.max() > _LEAST_SHIFT:
            observable = standard_observables()[shifts.argmax()].title()
            raise InputError(
                f"the responses '{first}' and '{second}' differ at truth level: at equal pT, the mean of {observable} "
                f"by {shifts.max():.2f} standard deviations. What the detector cannot see would stay at that "
                "difference and look measured. Use one generator for both, with the same cuts on the truth"
            )


def _significant_shifts(first: list[Part], second: list[Part]) -> Floats:
    """For each standard observable, the difference of its means in standard deviations, or 0 if it may be noise."""
    samples = [gathered(parts, at_truth) for parts in (first, second)]
    both = Sample.concatenate(samples)
    is_first = np.arange(len(both)) < len(samples[0])
    table = both.table.astype(np.float64)
    weights = balance(both.rows.weight, is_first, [table[:, 0]])
    shares = 2 * weights / weights.sum()
    centred = table[:, 1:] - shares @ table[:, 1:] / 2
    difference = np.abs(np.where(is_first, shares, -shares) @ centred)
    error = np.sqrt(shares**2 @ centred**2)
    deviation = np.sqrt(np.abs(shares) @ centred**2 / 2)
    return np.divide(difference, deviation, out=np.zeros_like(error), where=difference > _SIGNIFICANCE * error)
