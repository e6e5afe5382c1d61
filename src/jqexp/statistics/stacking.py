"""One score from several: stacking, with a logistic regression that rises with each of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import scipy

from jqexp.core.arrays import Floats, Mask
from jqexp.statistics.calibration import Calibration
from jqexp.statistics.logistic import equal_classes
from jqexp.statistics.ranks import NormalRanks

# In normal ranks. Each score has a slope of its own in its lowest fifth, its middle and its highest fifth.
_BENDS = (-np.inf, -0.85, 0.85, np.inf)
# In jets. It keeps the slopes finite where a score parts the classes completely.
_RIDGE = 1.0


def _terms(ranks: Sequence[Floats]) -> Floats:
    return np.column_stack([np.clip(each, low, high) for each in ranks for low, high in pairwise(_BENDS)])


@dataclass(frozen=True)
class Stack:
    """log-odds = `intercept` + sum over the scores of a piecewise-linear function of the score's normal rank.

    No slope is negative. Scores that are much alike could otherwise fit noise with their differences.
    """

    intercept: float
    slopes: Floats

    @classmethod
    def fit(cls, ranks: Sequence[Floats], labels: Mask, weights: Floats) -> "Stack":
        """Of all scores, or of one alone if that has more bits: a sum can blur an edge that each has sharply."""
        candidates = [cls._regression(ranks, labels, weights)]
        for alone in np.eye(len(ranks)):
            candidates.append(cls(0.0, np.repeat(alone, len(_BENDS) - 1)))

        def calibrated_loss(stack: "Stack") -> float:
            odds = stack.log_odds(ranks)
            ranked = NormalRanks.of(odds)(odds)
            calibration = Calibration.without(np.zeros(len(labels), bool), ranked, labels, weights)
            return float(equal_classes(weights, labels) @ calibration.losses(ranked, labels))

        return min(candidates, key=calibrated_loss)

    @classmethod
    def _regression(cls, ranks: Sequence[Floats], labels: Mask, weights: Floats) -> "Stack":
        terms = _terms(ranks)
        centre = terms.mean(axis=0)
        basis = np.column_stack([np.ones(len(terms)), terms - centre])
        shares = equal_classes(weights, labels) / len(terms)
        ridge = _RIDGE / len(terms)

        def loss_and_gradient(coefficients: Floats) -> tuple[float, Floats]:
            odds = basis @ coefficients
            loss = shares @ (np.logaddexp(0, odds) - labels * odds) + ridge * coefficients @ coefficients / 2
            gradient = (shares * (scipy.special.expit(odds) - labels)) @ basis + ridge * coefficients
            return float(loss), gradient

        bounds = [(None, None)] + [(0, None)] * len(centre)
        found = scipy.optimize.minimize(loss_and_gradient, np.zeros(len(bounds)), jac=True, bounds=bounds, tol=1e-9)
        slopes = found.x[1:]
        return cls(found.x[0] - centre @ slopes, slopes)

    def log_odds(self, ranks: Sequence[Floats]) -> Floats:
        return self.intercept + _terms(ranks) @ self.slopes
