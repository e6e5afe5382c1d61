"""Runs a program of `efp_program` on each jet."""

import numpy as np

from jqexp.core.arrays import Floats, Ints, kernel
from jqexp.observables.efp_program import APPLY, CHAIN, DIAMOND, ENTRYWISE, TRANSPOSE, WEIGHTS
from jqexp.observables.reclustering import distance2


@kernel
def evaluate(
    steps: Ints, matrices: int, vectors: int, offsets: Ints, z: Floats, y: Floats, phi: Floats, beta: float, out: Floats
) -> None:
    """Fill `out`, jets x graphs. The working memory is that of the largest jet."""
    largest = np.diff(offsets).max()
    matrix_space, vector_space = np.empty((matrices + 2) * largest**2), np.empty(vectors * largest)
    for jet, values in enumerate(out):
        start, n = offsets[jet], offsets[jet + 1] - offsets[jet]
        if n == 0:
            continue
        matrix = matrix_space[: (matrices + 2) * n * n].reshape((matrices + 2, n, n))
        vector = vector_space[: vectors * n].reshape((vectors, n))
        vector[0] = z[start : start + n]
        _angles(y[start : start + n], phi[start : start + n], beta, matrix[0])
        _run(steps, matrix, vector, values)


@kernel
def _angles(y: Floats, phi: Floats, beta: float, theta: Floats) -> None:
    for i in range(len(y)):
        theta[i, i] = 0.0
        for j in range(i):
            dr = np.sqrt(distance2(y[i], phi[i], y[j], phi[j]))
            theta[i, j] = theta[j, i] = dr if beta == 1 else np.sqrt(dr) if beta == 0.5 else dr**beta


@kernel
def _run(steps: Ints, matrix: Floats, vector: Floats, values: Floats) -> None:
    """The last two matrices are scratch space."""
    n, flat = vector.shape[1], matrix.reshape((len(matrix), -1))
    for step in range(len(steps)):
        operation, result, a, b, c = steps[step, 0], steps[step, 1], steps[step, 2], steps[step, 3], steps[step, 4]
        if operation == WEIGHTS:
            for i in range(n):
                vector[result, i] = vector[a, i] * vector[b, i]
        elif operation == APPLY:
            np.dot(matrix[a], vector[b], vector[result])
        elif operation == ENTRYWISE:
            for i in range(n * n):
                flat[result, i] = flat[a, i] * flat[b, i]
        elif operation == CHAIN:
            _scale_columns(matrix[a], vector[b], matrix[-1])
            np.dot(matrix[-1], matrix[c], matrix[result])
        elif operation == TRANSPOSE:
            matrix[result] = matrix[a].T
        elif operation == DIAMOND:
            _diamond(matrix[0], vector[0], matrix[-1], matrix[-2], matrix[result])
        else:
            total = 0.0
            for i in range(n):
                total += vector[a, i]
            values[result] = total


@kernel
def _scale_columns(matrix: Floats, weights: Floats, out: Floats) -> None:
    for i in range(len(matrix)):
        for k in range(len(weights)):
            out[i, k] = matrix[i, k] * weights[k]


@kernel
def _diamond(theta: Floats, z: Floats, rows: Floats, products: Floats, out: Floats) -> None:
    """out[i, j] = b theta b, with b[k] = theta[i, k] theta[j, k] z[k]: one matrix product for each i."""
    for i in range(len(z)):
        _scale_columns(theta[: i + 1], theta[i] * z, rows)
        np.dot(rows[: i + 1], theta, products[: i + 1])
        for j in range(i + 1):
            out[i, j] = out[j, i] = np.dot(rows[j], products[j])
