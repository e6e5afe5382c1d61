"""Weighted ROC curves and their area."""

import numpy as np
from numpy.typing import ArrayLike

from jqexp.core.arrays import Floats, Mask
from jqexp.core.errors import InputError
from jqexp.results.base import Estimate
from jqexp.statistics.bootstrap import Bootstrap, estimate

FPR = np.round(np.concatenate([[0, 0.005, 0.01], np.arange(0.02, 1.001, 0.02)]), 3)


class Ranking:
    """Scores sorted once, for ROC curves under many sets of weights."""

    def __init__(self, scores: Floats, labels: Mask) -> None:
        distinct, rank = np.unique(-scores, return_inverse=True)
        self._cells = 2 * rank + labels
        self._size = 2 * len(distinct)

    def rates(self, weights: Floats) -> tuple[Floats, Floats]:
        """False- and true-positive rates at each distinct threshold, from (0, 0) to (1, 1)."""
        passed = np.bincount(self._cells + 2, weights, self._size + 2).reshape(-1, 2).cumsum(axis=0)
        total = np.where(passed[-1] > 0, passed[-1], np.nan)
        return passed[:, 0] / total[0], passed[:, 1] / total[1]

    def auc(self, weights: Floats) -> float:
        return area(*self.rates(weights))


def area(fpr: Floats, tpr: Floats) -> float:
    """The area under straight lines between the points, which counts ties half."""
    return float(np.trapezoid(tpr, fpr))


def on_grid(fpr: Floats, tpr: Floats) -> Floats:
    """The true-positive rate at `FPR`. Negative weights can turn a curve back; its first crossing counts."""
    return np.interp(FPR, np.maximum.accumulate(fpr), tpr)


def auc(
    scores: ArrayLike, labels: ArrayLike, weights: ArrayLike | None = None, groups: ArrayLike | None = None
) -> Estimate:
    """The weighted area under the ROC curve, with label 1 positive, and its bootstrap error.

    Rows with the same value in `groups` are one event and are resampled together.
    """
    score, label = np.asarray(scores, np.float64), np.asarray(labels)
    weight = np.ones(score.shape) if weights is None else np.asarray(weights, np.float64)
    group = np.arange(score.size) if groups is None else np.asarray(groups)
    if score.ndim != 1 or not score.shape == label.shape == weight.shape == group.shape:
        raise InputError("scores, labels, weights and groups must be one-dimensional and equally long")
    if np.isnan(score).any() or not np.isfinite(weight).all():
        raise InputError("scores must not be NaN, and weights must be finite")
    if not np.isin(label, (0, 1)).all():
        raise InputError("labels must be 0 or 1")
    positive = label.astype(bool)
    if min(weight[positive].sum(), weight[~positive].sum()) <= 0:
        raise InputError("each of the two classes needs a positive total weight")
    ranking, events = Ranking(score, positive), np.unique(group, return_inverse=True)[1].astype(np.uint64)
    return estimate(np.array([ranking.auc(drawn) for drawn in Bootstrap().weights(weight, events)]))
