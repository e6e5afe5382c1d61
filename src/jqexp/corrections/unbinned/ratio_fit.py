"""The ratio of two weighted samples' densities, as a logistic regression on given features."""

from dataclasses import dataclass

import numpy as np
import scipy

from jqexp.core.arrays import Floats
from jqexp.corrections.unbinned.features import RIDGE, Features, regularised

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
        """H^-1 g for each trial's g."""
        return scipy.linalg.cho_solve(self.factor, gradients.T, check_finite=False).T


@dataclass(frozen=True)
class Ratio:
    """log(target / source) = coefficients . x, for each trial, and the Hessian at the first trial's last step."""

    coefficients: Floats
    hessian: Hessian


def fit_ratio(target: Features, target_weights: Floats, source: Features, source_weights: Floats) -> Ratio:
    """Newton's method on the cross-entropy. With p = 1 / (1 + exp(-c . x)):

        loss     = -sum_target w log(p) - sum_source w log(1 - p) + ridge c . c / 2
        gradient = sum_target w (1 - p) x - sum_source w p x - ridge c          (downhill)
        Hessian  = sum_both w p (1 - p) x x^T + ridge

    A step is halved until the loss falls: where few rows meet many features, a whole one can overshoot without bound.
    """
    # A row at p = 1/2 adds a quarter of its weight to the Hessian.
    ridge = RIDGE * float(np.abs(source_weights[0]).mean()) / 4
    # Of the product of step and gradient, for a step with the spread `LINEAR`.
    short = LINEAR**2 * float(source_weights[0].sum()) / 2

    def loss(coefficients: Floats) -> float:
        of_target = target_weights[0] @ np.logaddexp(0, -target.times(coefficients[:1])[0], dtype=np.float64)
        of_source = source_weights[0] @ np.logaddexp(0, source.times(coefficients[:1])[0], dtype=np.float64)
        return float(of_target + of_source + ridge * coefficients[0] @ coefficients[0] / 2)

    coefficients = np.zeros((len(target_weights), target.size))
    least_loss = np.log(2) * float(target_weights[0].sum(dtype=np.float64) + source_weights[0].sum(dtype=np.float64))
    for _ in range(_NEWTON_STEPS):
        gradient, curvature = _derivatives(target, target_weights, source, source_weights, coefficients)
        gradient -= ridge * coefficients
        hessian = Hessian.of(regularised(curvature, ridge))
        step = hessian.solve(gradient)
        if step[0] @ gradient[0] < short:
            return Ratio(coefficients + step, hessian)
        for _ in range(_HALVINGS):
            new_loss = loss(coefficients + step)
            if new_loss < least_loss:
                break
            step /= 2
        coefficients = coefficients + step
        least_loss = new_loss
    return Ratio(coefficients, hessian)


def _derivatives(
    target: Features, target_weights: Floats, source: Features, source_weights: Floats, coefficients: Floats
) -> tuple[Floats, Floats]:
    """Each trial's gradient and the first one's Hessian, without the ridge."""
    p = _probabilities(source, coefficients)
    source_curvature = np.abs(source_weights[0]) * p[0] * (1 - p[0])
    if target is source:
        # Step 2 has the same rows on both sides, so one pass serves both.
        target_curvature = np.abs(target_weights[0]) * p[0] * (1 - p[0])
        gradient = source.sums(target_weights - p * (target_weights + source_weights))
        return gradient, source.gram(source_curvature + target_curvature)
    p *= source_weights
    gradient = -source.sums(p)
    del p
    one_less_p = _probabilities(target, -coefficients)
    target_curvature = target_weights[0] * one_less_p[0] * (1 - one_less_p[0])
    one_less_p *= target_weights
    return gradient + target.sums(one_less_p), source.gram(source_curvature) + target.gram(target_curvature)


def _probabilities(features: Features, coefficients: Floats) -> Floats:
    """1 / (1 + exp(-z)) as (1 + tanh(z / 2)) / 2, which cannot overflow. In place, as the array is large."""
    if not coefficients.any():
        return np.full((len(coefficients), len(features)), 0.5, np.float32)
    p = features.times(coefficients / 2)
    np.tanh(p, out=p)
    p += 1
    p /= 2
    return p
