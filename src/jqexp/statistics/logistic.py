"""Smooth logistic models of a few variables, for balancing and calibration."""

from dataclasses import dataclass

import numpy as np
import scipy

from jqexp.core.arrays import Array, Floats, Ints, Mask


def equal_classes(weights: Floats, labels: Array) -> Floats:
    """Weights scaled to a mean of 1, with an equal share of their sum in each class."""
    totals = np.bincount(labels, weights)
    return weights * len(weights) / (len(totals) * totals[labels.astype(int)])


@dataclass(frozen=True)
class Splines:
    """Quadratic B-splines of one variable. Beyond the outer knots they stay constant."""

    knots: Floats

    @classmethod
    def at_quantiles(cls, values: Floats, count: int) -> "Splines":
        return cls(np.unique(np.quantile(values, np.linspace(0, 1, count))))

    def __call__(self, values: Floats) -> Floats:
        if len(self.knots) < 2:
            return np.ones((len(values), 1))
        # Quadratic B-splines need two more knots at each end. Those keep the distance of the last two.
        below = self.knots[0] - (self.knots[1] - self.knots[0]) * np.array([2, 1])
        above = self.knots[-1] + (self.knots[-1] - self.knots[-2]) * np.array([1, 2])
        knots = np.concatenate([below, self.knots, above])
        basis = scipy.interpolate.BSpline(knots, np.eye(len(self.knots) + 1), 2)
        return basis(np.clip(values, self.knots[0], self.knots[-1]))


@dataclass(frozen=True)
class Logistic:
    """Class probabilities that are the softmax of a linear function. `coefficients` is classes x terms."""

    coefficients: Floats
    intercepts: Floats

    @classmethod
    def fit(cls, basis: Floats, labels: Array, weights: Floats, ridge: float) -> "Logistic":
        """A class-balanced fit, which minimises sum(weight * cross-entropy) + ridge * sum(coefficient^2) / 2."""
        from sklearn.linear_model import LogisticRegression

        # The strength goes into the weights, since scikit-learn names its own parameter for it differently by version.
        model = LogisticRegression(solver="newton-cholesky", tol=1e-8)
        model.fit(basis, labels, equal_classes(weights, labels) / ridge)
        if len(model.coef_) > 1:
            return cls(model.coef_, model.intercept_)
        # Of two classes, scikit-learn gives only the second's row.
        return cls(np.vstack([0 * model.coef_, model.coef_]), np.append(0, model.intercept_))

    def probabilities(self, basis: Floats) -> Floats:
        return scipy.special.softmax(basis @ self.coefficients.T + self.intercepts, axis=1)

    def log_odds(self, basis: Floats) -> Floats:
        """Of the second of two classes."""
        return basis @ self.coefficients[1] + self.intercepts[1]


def held_out_log_odds(basis: Floats, labels: Mask, weights: Floats, folds: Ints, ridge: float) -> Floats:
    """Each row's log-odds from a fit to the other folds."""
    odds = np.empty(len(labels))
    for fold in np.unique(folds):
        is_held_out = folds == fold
        model = Logistic.fit(basis[~is_held_out], labels[~is_held_out], weights[~is_held_out], ridge)
        odds[is_held_out] = model.log_odds(basis[is_held_out])
    return odds
