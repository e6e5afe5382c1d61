"""The ratio of two weighted samples' densities, as a logistic regression on given features."""

from dataclasses import dataclass

import numpy as np
import scipy

from jqexp.core.arrays import Floats
from jqexp.corrections.unbinned.features import Features, regularised

LINEAR = 0.25
"""Log-ratios with a smaller spread than this are linear enough for one Newton step."""
_NEWTON_STEPS = 8
_HALVINGS = 10


@dataclass(frozen=True)
class Hessian:
    """Kept as its Cholesky factor U, with H = U^T U, in the upper triangle of a matrix."""

    factor: tuple[Floats, bool]

    @classmethod
    def of(cls, matrix: Floats) -> "Hessian":
        return cls(scipy.linalg.cho_factor(matrix))

    def solve(self, gradients: Floats) -> Floats:
        """H^-1 g, for one gradient or for each row of several."""
        return scipy.linalg.cho_solve(self.factor, gradients.T, check_finite=False).T

    def size_of(self, coefficients: Floats) -> float:
        """c^T H c."""
        return float(np.sum((np.triu(self.factor[0]) @ coefficients) ** 2))


@dataclass(frozen=True)
class Ratio:
    """log(target / source) = coefficients . x, and the Hessian of the last step towards it."""

    coefficients: Floats
    hessian: Hessian


@dataclass(frozen=True)
class Regression:
    """The cross-entropy of telling a `target` from a `source`. With p = 1 / (1 + exp(-c . x)):

    loss     = -sum_target w log(p) - sum_source w log(1 - p) + ridge c . c / 2
    gradient = sum_target w (1 - p) x - sum_source w p x - ridge c          (downhill)
    Hessian  = sum_both w p (1 - p) x x^T + ridge

    A row of negative weight counts as a positive one of the other sample. Otherwise the loss would fall without end
    where such rows happen to stand alone. That damps the ratio, and leaves it 1 where the signed sums agree.
    """

    target: Features
    target_weights: Floats
    source: Features
    source_weights: Floats
    ridge_weight: float

    @property
    def ridge(self) -> float:
        # A row at p = 1/2 adds a quarter of its weight to the Hessian.
        return self.ridge_weight / 4

    def fit(self) -> Ratio:
        """Newton's method. Where few rows meet many features a step can overshoot, so it is halved until it gains."""
        # Of the product of step and gradient, for a step with the spread `LINEAR`.
        short = LINEAR**2 * float(self.source_weights.sum()) / 2
        coefficients = np.zeros(self.target.size)
        total_weight = sum(np.abs(each).sum(dtype=np.float64) for each in (self.target_weights, self.source_weights))
        least_loss = np.log(2) * total_weight
        for _ in range(_NEWTON_STEPS):
            gradient, hessian = self.derivatives(coefficients)
            step = hessian.solve(gradient)
            if step @ gradient < short:
                return Ratio(coefficients + step, hessian)
            for _ in range(_HALVINGS):
                new_loss = self._loss(coefficients + step)
                if new_loss < least_loss:
                    break
                step /= 2
            coefficients = coefficients + step
            least_loss = new_loss
        return Ratio(coefficients, hessian)

    def _loss(self, coefficients: Floats) -> float:
        of_target = _cross_entropy(self.target_weights, self.target.times(coefficients))
        of_source = _cross_entropy(-self.source_weights, self.source.times(coefficients))
        return float(of_target + of_source + self.ridge * coefficients @ coefficients / 2)

    def derivatives(self, coefficients: Floats) -> tuple[Floats, Hessian]:
        """The gradient and the Hessian."""
        p = probabilities(self.source, coefficients)
        of_source = self.source_weights * misjudged(-self.source_weights, p)
        if self.target is self.source:
            # Step 2 has the same rows on both sides, so one pass serves both.
            gradient = self.source.sums(self.target_weights * misjudged(self.target_weights, p) - of_source)
            curvature = self.source.gram((np.abs(self.target_weights) + np.abs(self.source_weights)) * p * (1 - p))
        else:
            gradient = -self.source.sums(of_source)
            curvature = self.source.gram(self.source_weights * p * (1 - p))
            p = probabilities(self.target, coefficients)
            gradient += self.target.sums(self.target_weights * misjudged(self.target_weights, p))
            curvature += self.target.gram(self.target_weights * p * (1 - p))
        return gradient - self.ridge * coefficients, Hessian.of(regularised(curvature, self.ridge))


def _cross_entropy(signed: Floats, log_odds: Floats) -> float:
    """Of rows whose weights are positive if they count for the target, and negative if for the source."""
    return float(np.abs(signed) @ np.logaddexp(0, -np.sign(signed) * log_odds, dtype=np.float64))


def misjudged(signed: Floats, p: Floats) -> Floats:
    """The probability of the sample that a row does not count for, with signs as in `_cross_entropy`."""
    return np.where(signed > 0, 1 - p, p)


def probabilities(features: Features, coefficients: Floats) -> Floats:
    """p = 1 / (1 + exp(-c . x))."""
    if not coefficients.any():
        return np.full(len(features), 0.5, np.float32)
    return scipy.special.expit(features.times(coefficients))
