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
        total_weight = self.target_weights.sum(dtype=np.float64) + self.source_weights.sum(dtype=np.float64)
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
        of_target = self.target_weights @ np.logaddexp(0, -self.target.times(coefficients), dtype=np.float64)
        of_source = self.source_weights @ np.logaddexp(0, self.source.times(coefficients), dtype=np.float64)
        return float(of_target + of_source + self.ridge * coefficients @ coefficients / 2)

    def derivatives(self, coefficients: Floats) -> tuple[Floats, Hessian]:
        """The gradient and the Hessian."""
        p = probabilities(self.source, coefficients)
        if self.target is self.source:
            # Step 2 has the same rows on both sides, so one pass serves both.
            gradient = self.source.sums(self.target_weights * (1 - p) - self.source_weights * p)
            curvature = self.source.gram((np.abs(self.target_weights) + np.abs(self.source_weights)) * p * (1 - p))
        else:
            gradient = -self.source.sums(self.source_weights * p)
            curvature = self.source.gram(self.source_weights * p * (1 - p))
            p = probabilities(self.target, coefficients)
            gradient += self.target.sums(self.target_weights * (1 - p))
            curvature += self.target.gram(self.target_weights * p * (1 - p))
        return gradient - self.ridge * coefficients, Hessian.of(regularised(curvature, self.ridge))


def probabilities(features: Features, coefficients: Floats) -> Floats:
    """p = 1 / (1 + exp(-c . x))."""
    if not coefficients.any():
        return np.full(len(features), 0.5, np.float32)
    return scipy.special.expit(features.times(coefficients))
