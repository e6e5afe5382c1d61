"""The chi-square of a difference whose covariance may have fewer directions than it has numbers."""

import numpy as np

from jqexp.core.arrays import Floats, ratio

# Of a correlation matrix. A normalised spectrum has one such direction, in which nothing but rounding varies.
_NO_VARIANCE = 1e-8


def varying_directions(covariance: Floats) -> Floats:
    """Numbers x the directions in which they vary."""
    scale = np.sqrt(np.diag(covariance))
    variances, directions = np.linalg.eigh(ratio(covariance, np.outer(scale, scale)))
    return ratio(directions[:, variances > _NO_VARIANCE], scale[:, None])


def chi_square(difference: Floats, covariance: Floats, directions: Floats) -> float:
    """d C^-1 d, along these directions alone."""
    projected = directions.T @ difference
    return float(projected @ np.linalg.solve(directions.T @ covariance @ directions, projected))
