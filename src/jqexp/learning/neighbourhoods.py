"""How a jet's energy lies around each of its particles: what a sum over single particles can hardly learn.

All of it depends on the energy flow alone, and so is IRC safe. A rotation about the jet's axis changes nothing.
"""

import numpy as np

from jqexp.core.arrays import Floats, Ints, kernel

# From the size of a hadron's decay to that of a subjet.
_WIDTHS = np.array([0.01, 0.03, 0.1], np.float32)
# Keep the logarithms finite, for a particle that is alone and for one in a void.
_LEAST_MOMENT = 0.005
_LEAST_SHARE = 1e-3


def neighbourhoods(offsets: Ints, z: Floats, dy: Floats, dphi: Floats) -> list[Floats]:
    """For each particle i, with t its distance from particle j of its jet, the logarithms of

        sum_j z_j t^beta               for beta = 1/2 and 1
        sum_j z_j / (1 + (t / s)^2)^2  for three widths s

    The first are the building blocks of energy flow polynomials (arXiv:1712.07124).
    """
    single = np.array([z, dy, dphi], np.float32)
    roots, distances, *shares = _sums(offsets, single[0], single[1], single[2], _WIDTHS**-2)
    moments = [np.log(each + _LEAST_MOMENT) for each in (roots, distances)]
    return moments + [np.log(each + _LEAST_SHARE) for each in shares]


@kernel
def _sums(offsets: Ints, z: Floats, dy: Floats, dphi: Floats, inverse_squares: Floats) -> Floats:
    sums = np.zeros((2 + len(inverse_squares), len(z)), np.float32)
    one = np.float32(1)
    for jet in range(len(offsets) - 1):
        own = slice(offsets[jet], offsets[jet + 1])
        y, phi = dy[own], dphi[own]
        roots, distances = sums[0, own], sums[1, own]
        squares = np.empty(len(y), np.float32)
        # Particle j adds to all the others, so that the inner loops run on vectors.
        for j, share in enumerate(z[own]):
            for i in range(len(y)):
                squares[i] = (y[i] - y[j]) ** 2 + (phi[i] - phi[j]) ** 2
            for i in range(len(y)):
                distance = np.sqrt(squares[i])
                roots[i] += share * np.sqrt(distance)
                distances[i] += share * distance
            for number, inverse_square in enumerate(inverse_squares):
                shares = sums[2 + number, own]
                for i in range(len(y)):
                    shares[i] += share / (one + squares[i] * inverse_square) ** 2
    return sums
