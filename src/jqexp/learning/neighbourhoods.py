"""How a jet's energy lies around each of its particles: what a sum over single particles can hardly learn.

All of it depends on the energy flow alone, and so is IRC safe. A rotation about the jet's axis changes nothing.
"""

import numpy as np

from jqexp.core.arrays import Floats, Ints, kernel

# From the size of a hadron's decay to that of a subjet.
_WIDTHS = np.array([0.01, 0.03, 0.1], np.float32)
# Keep the logarithms finite: for a particle that is alone, for products of such moments, and for a particle in a void.
_LEAST_MOMENT = 0.005
_LEAST_PRODUCT = 1e-4
_LEAST_SHARE = 1e-3


def neighbourhoods(offsets: Ints, z: Floats, dy: Floats, dphi: Floats) -> list[Floats]:
    """For each particle i, with t its distance from particle j of its jet, logarithms made of

        m_i(beta) = sum_j z_j t^beta               for beta = 1/2, 1 and 2
        chain_i   = sum_j z_j t^(1/2) m_j(1/2)
        pairs     = sum_j z_j m_j(1/2)             which is the same for the whole jet
        share_i   = sum_j z_j / (1 + (t / s)^2)^2  for three widths s

    The first three are building blocks of energy flow polynomials (arXiv:1712.07124). They all follow the jet's
    width, so the network gets their ratios, in which that cancels.
    """
    z, dy, dphi = np.array([z, dy, dphi], np.float32)
    roots, distances, squares, *shares = _first_sums(offsets, z, dy, dphi, _WIDTHS**-2)
    roots += _LEAST_MOMENT
    distances += _LEAST_MOMENT
    chain, pairs = _second_sums(offsets, z * roots, dy, dphi)
    ratios = [
        roots,
        distances / roots**2,
        (squares + _LEAST_PRODUCT) / distances**2,
        (chain + _LEAST_PRODUCT) / (roots * pairs + _LEAST_PRODUCT),
        pairs + _LEAST_PRODUCT,
    ]
    return [np.log(each) for each in ratios] + [np.log(each + _LEAST_SHARE) for each in shares]


@kernel
def _first_sums(offsets: Ints, z: Floats, dy: Floats, dphi: Floats, inverse_squares: Floats) -> Floats:
    """The three m, then the shares."""
    sums = np.zeros((3 + len(inverse_squares), len(z)), np.float32)
    one = np.float32(1)
    for jet in range(len(offsets) - 1):
        own = slice(offsets[jet], offsets[jet + 1])
        y, phi = dy[own], dphi[own]
        roots, distances, squares = sums[0, own], sums[1, own], sums[2, own]
        square = np.empty(len(y), np.float32)
        # Particle j adds to all the others, so that the inner loops run on vectors.
        for j, share in enumerate(z[own]):
            for i in range(len(y)):
                square[i] = (y[i] - y[j]) ** 2 + (phi[i] - phi[j]) ** 2
            for i in range(len(y)):
                distance = np.sqrt(square[i])
                roots[i] += share * np.sqrt(distance)
                distances[i] += share * distance
                squares[i] += share * square[i]
            for number, inverse_square in enumerate(inverse_squares):
                shares = sums[3 + number, own]
                for i in range(len(y)):
                    shares[i] += share / (one + square[i] * inverse_square) ** 2
    return sums


@kernel
def _second_sums(offsets: Ints, weights: Floats, dy: Floats, dphi: Floats) -> Floats:
    """The chain and the pairs, from the `weights` z m(1/2)."""
    sums = np.zeros((2, len(weights)), np.float32)
    for jet in range(len(offsets) - 1):
        own = slice(offsets[jet], offsets[jet + 1])
        y, phi = dy[own], dphi[own]
        chain = sums[0, own]
        for j, weight in enumerate(weights[own]):
            y_j, phi_j = y[j], phi[j]
            for i in range(len(y)):
                chain[i] += weight * np.sqrt(np.sqrt((y[i] - y_j) ** 2 + (phi[i] - phi_j) ** 2))
        sums[1, own] = weights[own].sum()
    return sums
