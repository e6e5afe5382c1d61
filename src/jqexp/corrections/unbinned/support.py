"""Whether the simulation has jets wherever the data have."""

import numpy as np

from jqexp.core.errors import InputError
from jqexp.corrections.unbinned.inputs import Tables
from jqexp.corrections.unbinned.sampling import at_detector, gathered

_MOST_ROWS = 100_000
_MOST_OUTSIDE = 0.01
# Data like the simulation leave the range of its n rows with a share of about 2 / n. They exceed this many over n
# a few times in a million. A few data rows may do so by chance too.
_BY_CHANCE = 15


def require_support(tables: Tables, name: str, windows: list[float]) -> None:
    """Raise if too much of the data in the pT `windows` lie beyond the simulation's range in some input.

    No reweighting can make jets there, so their weight would be given to other jets.
    """
    data = gathered(tables.data, at_detector, _MOST_ROWS)
    if windows:
        data = data.select((data.rows.detector_pt >= windows[0]) & (data.rows.detector_pt < windows[-1]))
    simulation = gathered(tables.simulation, at_detector, _MOST_ROWS)
    simulated = simulation.table[simulation.rows.weight > 0]
    if len(data) == 0 or len(simulated) == 0:
        return
    is_outside = (data.table < simulated.min(axis=0)) | (data.table > simulated.max(axis=0))
    weights = np.where(data.rows.is_mixed, data.rows.weight, np.abs(data.rows.weight))
    shares = weights @ is_outside / weights.sum()
    worst = int(shares.argmax())
    by_chance = _BY_CHANCE * max(1 / len(simulated), (weights @ weights) / weights.sum() ** 2)
    if shares[worst] > max(_MOST_OUTSIDE, min(by_chance, 0.5)):
        column = tables.names[worst] if tables.names else f"column {worst}"
        raise InputError(
            f"the simulation does not cover the data: {shares[worst]:.1%} of '{name}' lie beyond its range in "
            f"{column}. Simulate that region, and check that the simulation has the data's cuts and background"
        )
