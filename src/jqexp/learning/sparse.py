"""Sparse linear fits along the whole lasso or elastic-net path, or step by step."""

import warnings
from dataclasses import dataclass

import numpy as np

from jqexp.core.arrays import Floats, Ints, ratio
from jqexp.core.spill import blocks

# An input that the chosen ones leave less of its variance than this would need more digits than a formula prints.
_LEAST_NEW_VARIANCE = 1e-6


@dataclass(frozen=True)
class SparseFit:
    """target = intercept + raw inputs[:, terms] @ coefficients. `error` is its share of the target's variance."""

    terms: Ints
    coefficients: Floats
    intercept: float
    error: float


@dataclass(frozen=True)
class Moments:
    """Weighted second moments of standardised inputs and a centred target: all that least squares needs."""

    centre: Floats
    inverse_spread: Floats
    gram: Floats
    projection: Floats
    target_mean: float
    target_variance: float

    @classmethod
    def of(cls, inputs: Floats, target: Floats, weights: Floats, rows: Ints | None = None) -> "Moments":
        """Of all rows or of these, block by block, so that the inputs can stay on disk."""
        rows, width = np.arange(len(inputs)) if rows is None else rows, inputs.shape[1]
        share = weights / weights[rows].sum()
        centre = np.sum([share[block] @ inputs[block] for block in blocks(rows, width)], axis=0)
        mean, covariance, projection = float(share[rows] @ target[rows]), np.zeros((width, width)), np.zeros(width)
        for block in blocks(rows, width):
            centred = inputs[block] - centre
            weighted = centred.T * share[block]
            covariance += weighted @ centred
            projection += weighted @ (target[block] - mean)
        spread = np.sqrt(np.maximum(np.diag(covariance), 0))
        inverse = np.divide(1, spread, out=np.zeros_like(spread), where=spread > 1e-9 * np.abs(centre))
        variance = float(share[rows] @ (target[rows] - mean) ** 2)
        return cls(centre, inverse, covariance * np.outer(inverse, inverse), projection * inverse, mean, variance)

    def refit(self, terms: Ints) -> SparseFit:
        """Least squares on these inputs alone, free of the path's shrinkage."""
        standard = np.linalg.lstsq(self.gram[np.ix_(terms, terms)], self.projection[terms], rcond=1e-10)[0]
        coefficients = standard * self.inverse_spread[terms]
        error = 1 - standard @ self.projection[terms] / self.target_variance
        return SparseFit(terms, coefficients, self.target_mean - self.centre[terms] @ coefficients, float(error))

    def front(self, max_terms: int, ridge: float = 0.0) -> dict[int, SparseFit]:
        """For each number of terms, the best of the supports that the path visits.

        A `ridge` on the Gram matrix turns the lasso's path into the elastic net's. From each support the weakest
        terms are also dropped one by one: among collinear inputs, the path reaches good small sets only late.
        """
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.linear_model import lars_path_gram

        gram = self.gram + ridge * np.eye(len(self.gram))
        with warnings.catch_warnings():
            # Raised when the path ends early among collinear inputs; what it has visited still stands.
            warnings.simplefilter("ignore", ConvergenceWarning)
            path = lars_path_gram(self.projection, gram, n_samples=1, method="lasso", max_iter=20 * max_terms + 40)[2]
        supports = dict.fromkeys(tuple(np.flatnonzero(column)) for column in path.T)
        best: dict[int, SparseFit] = {}
        for support in filter(lambda terms: 0 < len(terms) <= 2 * max_terms + 4, supports):
            terms = np.array(support)
            while len(terms):
                fit = self.refit(terms)
                if len(terms) not in best or fit.error < best[len(terms)].error:
                    best[len(terms)] = fit
                terms = np.delete(terms, self._weakest(terms))
        return {size: best[size] for size in sorted(best) if size <= max_terms}

    def stepwise(self, max_terms: int) -> dict[int, SparseFit]:
        """For each number of terms, the fit after adding one by one the input that lowers the error most.

        Unlike the lasso, it does not shun the large coefficients that the difference of two collinear inputs needs.
        """
        gram = self.gram.copy()
        projection = self.projection.copy()
        terms: list[int] = []
        fits = {}
        while len(terms) < max_terms:
            is_new = np.diag(gram) > _LEAST_NEW_VARIANCE
            if not is_new.any():
                break
            term = int(np.argmax(np.where(is_new, ratio(projection**2, np.diag(gram)), -1)))
            # Take this input's direction out of the others and out of the target.
            slopes = gram[term] / gram[term, term]
            projection -= slopes * projection[term]
            gram -= np.outer(slopes, gram[term])
            terms.append(term)
            fits[len(terms)] = self.refit(np.array(terms))
        return fits

    def _weakest(self, terms: Ints) -> int:
        """The place of the term whose removal raises the error least."""
        inverse = np.linalg.inv(self.gram[np.ix_(terms, terms)] + 1e-10 * np.eye(len(terms)))
        return int(np.argmin((inverse @ self.projection[terms]) ** 2 / np.abs(np.diag(inverse))))
