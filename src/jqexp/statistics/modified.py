"""The least share of the first class's jets that cannot be jets of the second (compare arXiv:1802.00008).

If a share f of the first class is modified and the rest is like the second, then any selection keeps

    efficiency of the first >= (1 - f) efficiency of the second

So f >= 1 - their ratio, and the jets that are most like the second class give the tightest bound.
"""

import numpy as np

from jqexp.core.arrays import Floats, Ints, Mask, ratio
from jqexp.core.streams import key

# The second class's efficiencies at which a selection is tried.
_EFFICIENCIES = np.geomspace(0.005, 0.9, 30)
# In standard errors. A selection is judged by its bound less this, so that a few lucky jets do not choose it.
_CAUTION = 2.5


def modified_share(first: float, second: float) -> float:
    """From the two classes' efficiencies. Noise can take it below 0. A selection without jets bounds nothing."""
    return 1 - first / second if second > 0 else 0.0


def unseen_jet(weights: Floats, seed: int, replicas: int) -> Floats:
    """What one more jet of a class adds to its efficiency: 0, and then its fluctuation in each replica.

    A selection that happens to hold no jet of the first class would otherwise bound the share without any error.
    """
    typical_share = (weights @ weights) / weights.sum() ** 2
    fluctuations = np.random.default_rng(key(seed, "unseen jet")).poisson(1, replicas) - 1
    return typical_share * np.append(0, fluctuations)


def least_modified(scores: Floats, labels: Mask, weights: Floats, folds: Ints) -> Mask:
    """The rows whose score is at most a threshold, which for each fold is chosen on the other folds."""
    is_selected = np.zeros(len(scores), bool)
    for fold in np.unique(folds):
        is_own = folds == fold
        is_selected[is_own] = scores[is_own] <= _threshold(scores[~is_own], labels[~is_own], weights[~is_own])
    return is_selected


def _threshold(scores: Floats, labels: Mask, weights: Floats) -> float:
    thresholds = np.quantile(scores[~labels], _EFFICIENCIES, weights=np.abs(weights[~labels]), method="inverted_cdf")
    first, first_variance = _efficiencies(scores[labels], weights[labels], thresholds)
    second, second_variance = _efficiencies(scores[~labels], weights[~labels], thresholds)
    kept = ratio(first, second)
    error = ratio(np.sqrt(first_variance + kept**2 * second_variance), second)
    return float(thresholds[np.argmin(np.where(second > 0, kept + _CAUTION * error, np.inf))])


def _efficiencies(scores: Floats, weights: Floats, thresholds: Floats) -> tuple[Floats, Floats]:
    """Up to each threshold, with their variances. Those count one more jet, so that none is not taken as exact."""
    shares = weights / weights.sum()
    cell = np.searchsorted(thresholds, scores)
    efficiency = np.bincount(cell, shares, len(thresholds) + 1).cumsum()[:-1]
    squares = np.bincount(cell, shares**2, len(thresholds) + 1).cumsum()[:-1]
    return efficiency, squares + (shares @ shares) ** 2
