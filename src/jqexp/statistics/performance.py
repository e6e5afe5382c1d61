"""How well held-out scores separate two classes: ROC curve, AUC and bits."""

from dataclasses import dataclass

import numpy as np

from jqexp.core.arrays import Floats, Ids, Ints, Mask
from jqexp.results.roc import Separation
from jqexp.statistics.bootstrap import Bootstrap
from jqexp.statistics.logistic import Logistic, Splines
from jqexp.statistics.ranks import NormalRanks
from jqexp.statistics.roc import Ranking, area, on_grid
from jqexp.statistics.uncertainty import Measured

_KNOTS = 5
# In jets. It keeps a spline that covers few of them from following their noise.
_RIDGE = 1.0


@dataclass(frozen=True)
class Performance:
    """A score's AUC, its bits, and its true-positive rate on the grid of false-positive rates."""

    auc: Measured
    bits: Measured
    tpr: Measured

    @classmethod
    def of(cls, numbers: Measured) -> "Performance":
        """From numbers in the order of `separation`."""
        return cls(auc=numbers[0:1], bits=numbers[1:2], tpr=numbers[2:])

    def record(self) -> Separation:
        return Separation(auc=self.auc.estimate(), bits=self.bits.estimate(), tpr=self.tpr.points())


def separation(fpr: Floats, tpr: Floats, mean_losses: Floats) -> Floats:
    """The AUC, the bits, and the curve on its grid. `mean_losses` is each class's mean cross-entropy in bits.

    bits = 1 - (mean loss of one class + mean loss of the other) / 2, a lower bound on the Jensen-Shannon divergence.
    """
    return np.concatenate([[area(fpr, tpr), 1 - np.mean(mean_losses)], on_grid(fpr, tpr)])


@dataclass(frozen=True)
class Calibration:
    """The log-odds of the positive class, as a spline of a score's normal rank. So the score may have any scale."""

    splines: Splines
    model: Logistic

    @classmethod
    def without(cls, is_held_out: Mask, ranks: Floats, labels: Mask, weights: Floats) -> "Calibration":
        """Fitted to the rows that are not held out."""
        splines = Splines.at_quantiles(ranks, _KNOTS)
        basis = np.column_stack([ranks, splines(ranks)])
        is_used = ~is_held_out
        return cls(splines, Logistic.fit(basis[is_used], labels[is_used], weights[is_used], _RIDGE))

    def losses(self, ranks: Floats, labels: Mask | bool) -> Floats:
        """Each row's cross-entropy: -log2 of the probability of its class."""
        odds = self.model.log_odds(np.column_stack([ranks, self.splines(ranks)]))
        return np.logaddexp(0, np.where(labels, -odds, odds)) / np.log(2)


def cross_entropy(scores: Floats, labels: Mask, weights: Floats, folds: Ints) -> Floats:
    """Each row's loss under a calibration fitted to the other folds."""
    ranks = NormalRanks.of(scores)(scores)
    losses = np.empty(len(scores))
    for fold in np.unique(folds):
        is_held_out = folds == fold
        calibration = Calibration.without(is_held_out, ranks, labels, weights)
        losses[is_held_out] = calibration.losses(ranks[is_held_out], labels[is_held_out])
    return losses


def measure(
    scores: Floats, labels: Mask, weights: Floats, groups: Ids, folds: Ints, bootstrap: Bootstrap
) -> Performance:
    """Of jets as they are. The scores and their calibration stay fixed in the replicas."""
    ranking = Ranking(scores, labels)
    losses = cross_entropy(scores, labels, weights, folds)
    members = np.array([~labels, labels], np.float64)
    samples = []
    for drawn in bootstrap.weights(weights, groups):
        totals = members @ drawn
        mean_losses = members @ (drawn * losses) / np.where(totals > 0, totals, np.nan)
        samples.append(separation(*ranking.rates(drawn), mean_losses))
    return Performance.of(Measured.of(np.array(samples)))
