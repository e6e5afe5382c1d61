"""An unfolding problem with a known answer."""

import numpy as np

SHIFT = np.array([0.5, -0.3, 0.2, 0.0, 0.4, -0.1])


def gaussian_toy(seed, count, dimensions=6):
    """`omnifold`'s arguments. The data's truth is a unit Gaussian at `SHIFT`; the weighted simulation's is at 0.

    The efficiency rises with the first coordinate, a tenth of the rows have no truth, and absent levels are NaN.
    """
    random = np.random.default_rng(seed)

    def sample(centre):
        truth = random.normal(centre, 1, (count, dimensions))
        reco = truth + random.normal(0.1, 0.5, truth.shape)
        seen = random.random(count) < 0.35 + 0.6 / (1 + np.exp(-1.5 * truth[:, 0]))
        return truth, reco, seen

    _, data, seen = sample(SHIFT[:dimensions])
    truth, reco, pass_reco = sample(0.15)
    weights, pass_truth = np.exp(-0.15 * truth.sum(axis=1)), (random.random(count) > 0.1)
    return {
        "data": data[seen],
        "reco": np.where(pass_reco[:, None], reco, np.nan),
        "truth": np.where(pass_truth[:, None], truth, np.nan),
        "pass_reco": pass_reco,
        "pass_truth": pass_truth,
        "weights": 1e-3 * weights,
    }
