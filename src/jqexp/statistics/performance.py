"""How well held-out scores separate two classes: ROC curve, AUC, bits and the modified share."""

from dataclasses import dataclass
from itertools import chain, repeat

import numpy as np

from jqexp.core.arrays import Floats, Ids, Ints, Mask
from jqexp.results.roc import Separation
from jqexp.statistics.calibration import cross_entropy
from jqexp.statistics.logistic import equal_classes
from jqexp.statistics.modified import least_modified, modified_share, unseen_jet
from jqexp.statistics.refit import Refit
from jqexp.statistics.roc import Ranking, area, on_grid
from jqexp.statistics.uncertainty import Measured


@dataclass(frozen=True)
class Performance:
    """A score's AUC, its bits, the `modified` share, and its true-positive rate on the grid of false-positive rates."""

    auc: Measured
    bits: Measured
    modified: Measured
    tpr: Measured

    @classmethod
    def of(cls, numbers: Measured) -> "Performance":
        """From numbers in the order of `separation`."""
        return cls(auc=numbers[0:1], bits=numbers[1:2], modified=numbers[2:3], tpr=numbers[3:])

    def record(self) -> Separation:
        modified = self.modified.estimate()
        modified = modified.model_copy(update={"value": float(np.clip(modified.value, 0, 1))})
        return Separation(auc=self.auc.estimate(), bits=self.bits.estimate(), modified=modified, tpr=self.tpr.points())


def separation(fpr: Floats, tpr: Floats, mean_losses: Floats, modified: float) -> Floats:
    """The AUC, the bits, the `modified` share and the curve. `mean_losses` is each class's cross-entropy in bits.

    bits = 1 - (mean loss of one class + mean loss of the other) / 2, a lower bound on the Jensen-Shannon divergence.
    """
    return np.concatenate([[area(fpr, tpr), 1 - np.mean(mean_losses), modified], on_grid(fpr, tpr)])


def bits(scores: Floats, labels: Mask, weights: Floats, folds: Ints) -> float:
    return 1 - float(np.average(cross_entropy(scores, labels, weights, folds), weights=equal_classes(weights, labels)))


def measure(scores: Floats, labels: Mask, weights: Floats, groups: Ids, folds: Ints, refit: Refit) -> Performance:
    """Of jets as they are. Scores, calibration and the selection for `modified` stay fixed in the replicas."""
    ranking = Ranking(scores, labels)
    losses = cross_entropy(scores, labels, weights, folds)
    members = np.array([~labels, labels], np.float64)
    selected = members * least_modified(scores, labels, weights, folds)
    samples = []
    unseen = unseen_jet(weights[labels], refit.bootstrap.seed, refit.bootstrap.replicas)
    for drawn, one_more in zip(refit.weights(weights, groups), chain(unseen, repeat(0.0)), strict=False):
        totals = members @ drawn
        totals = np.where(totals > 0, totals, np.nan)
        mean_losses = members @ (drawn * losses) / totals
        second, first = selected @ drawn / totals
        samples.append(separation(*ranking.rates(drawn), mean_losses, modified_share(first + one_more, second)))
    return Performance.of(refit.measured(np.array(samples)))
