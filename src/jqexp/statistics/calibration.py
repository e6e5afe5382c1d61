"""From a score of any scale to the probability of each class, and the cross-entropy that follows."""

from dataclasses import dataclass

import numpy as np

from jqexp.core.arrays import Floats, Ints, Mask
from jqexp.statistics.bootstrap import effective_size
from jqexp.statistics.logistic import Logistic, Splines, equal_classes
from jqexp.statistics.ranks import NormalRanks

# From a straight line, for classes that hardly differ, to a spline that can follow the edge of a separate population.
_KNOT_COUNTS = (1, 3, 6, 13, 31)
# In normal ranks. Beyond the outer knots lies one jet in 400.
_REACH = 3.0
# In normal ranks, and a tenth of the finest knots' distance. The fits see one row for each class and cell.
_CELL = 0.02
# In jets. It keeps a spline that covers few of them from following their noise.
_RIDGE = 0.3


@dataclass(frozen=True)
class Calibration:
    """The log-odds of the positive class, as a spline of a score's normal rank."""

    splines: Splines
    model: Logistic

    @classmethod
    def without(cls, is_held_out: Mask, ranks: Floats, labels: Mask, weights: Floats) -> "Calibration":
        """Fitted to the rows that are not held out, with more knots as long as Akaike's criterion improves."""
        is_used = ~is_held_out
        shares = equal_classes(weights[is_used], labels[is_used]) / np.count_nonzero(is_used)
        jets = effective_size(shares)
        cells, cell = np.unique(2 * np.round(ranks[is_used] / _CELL) + labels[is_used], return_inverse=True)
        cell_ranks = cells // 2 * _CELL
        cell_labels = cells % 2 == 1
        cell_shares = np.bincount(cell, shares).astype(np.float64)

        def fitted(knots: int) -> "Calibration":
            splines = Splines(np.linspace(-_REACH, _REACH, knots))
            basis = np.column_stack([cell_ranks, splines(cell_ranks)])
            return cls(splines, Logistic.fit(basis, cell_labels, cell_shares, _RIDGE * len(cells) / jets))

        def akaike(candidate: "Calibration") -> float:
            nats = jets * np.log(2) * cell_shares @ candidate.losses(cell_ranks, cell_labels)
            return float(nats + len(candidate.splines.knots))

        best, least = None, np.inf
        for candidate in map(fitted, _KNOT_COUNTS):
            criterion = akaike(candidate)
            if best and not criterion < least:
                break
            best, least = candidate, criterion
        assert best
        return best

    def losses(self, ranks: Floats, labels: Mask | bool) -> Floats:
        return losses_of(self.model.log_odds(np.column_stack([ranks, self.splines(ranks)])), labels)


def losses_of(log_odds: Floats, labels: Mask | bool) -> Floats:
    """Each row's cross-entropy: -log2 of the probability of its class."""
    return np.logaddexp(0, np.where(labels, -log_odds, log_odds)) / np.log(2)


def cross_entropy(scores: Floats, labels: Mask, weights: Floats, folds: Ints) -> Floats:
    """Each row's loss under a calibration fitted to the other folds.

    Scores are ranked within their fold. Where a model's score is flat, ranks among all would only sort the folds.
    """
    ranks = np.empty(len(scores))
    for fold in np.unique(folds):
        own = scores[folds == fold]
        ranks[folds == fold] = NormalRanks.of(own)(own)
    losses = np.empty(len(scores))
    for fold in np.unique(folds):
        is_held_out = folds == fold
        calibration = Calibration.without(is_held_out, ranks, labels, weights)
        losses[is_held_out] = calibration.losses(ranks[is_held_out], labels[is_held_out])
    return losses
