"""How well held-out scores separate two classes: ROC curve, AUC and bits."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri
from scipy.stats import rankdata

from jqexp.core.arrays import Floats, Ids, Ints, Mask
from jqexp.results.roc import Separation
from jqexp.statistics.bootstrap import Bootstrap, estimate
from jqexp.statistics.logistic import held_out_log_odds, splines
from jqexp.statistics.roc import Ranking, area, on_grid
from jqexp.statistics.uncertainty import points


@dataclass(frozen=True)
class Performance:
    """Each array holds the measured value in row 0, and a bootstrap replica in each further row."""

    auc: Floats
    bits: Floats
    tpr: Floats

    def record(self) -> Separation:
        return Separation(auc=estimate(self.auc), bits=estimate(self.bits), tpr=points(self.tpr))


def cross_entropy(scores: Floats, labels: Mask, weights: Floats, folds: Ints) -> Floats:
    """Each row's -log2 of the probability of its class, after a calibration fitted to the other folds.

    The calibration is a spline of the score's rank, so the score may have any scale or shape.
    """
    normal = ndtri((rankdata(scores) - 0.5) / len(scores))
    basis = np.column_stack([normal, splines(normal, knots=5)])
    odds = held_out_log_odds(basis, labels, weights, folds, ridge=1.0)
    return np.logaddexp(0, np.where(labels, -odds, odds)) / np.log(2)


def measure(
    scores: Floats, labels: Mask, weights: Floats, groups: Ids, folds: Ints, bootstrap: Bootstrap
) -> Performance:
    """Bits are 1 minus the class-balanced cross-entropy: a lower bound on the Jensen-Shannon divergence."""
    ranking, loss = Ranking(scores, labels), cross_entropy(scores, labels, weights, folds)
    members = np.array([~labels, labels], np.float64)
    aucs, bits, curves = [], [], []
    for drawn in bootstrap.weights(weights, groups):
        rates, totals = ranking.rates(drawn), members @ drawn
        aucs.append(area(*rates))
        curves.append(on_grid(*rates))
        bits.append(1 - np.mean(members @ (drawn * loss) / np.where(totals > 0, totals, np.nan)))
    return Performance(np.array(aucs), np.array(bits), np.array(curves))
