"""Time to a given closure, against the omnifold package, on the six-dimensional Gaussian toy.

Closure is the largest error of the six unfolded means, in standard deviations. The package gets the help that
`engine: omnifold` gives it, and its best iteration is picked by looking at the truth.
"""

import time

import common  # noqa: F401

ROWS, PACKAGE_ITERATIONS = 100_000, 6


def main():
    import numpy as np
    from support.gaussian_toy import SHIFT, gaussian_toy

    import jqexp.learning.networks  # noqa: F401
    from jqexp.corrections import omnifold
    from jqexp.corrections.inputs import Level, Levels
    from jqexp.corrections.package_engine import package_iterations
    from jqexp.corrections.rows import Weights

    toy = gaussian_toy(1, ROWS)
    present = toy["pass_truth"]

    def closure(weights):
        return np.abs(np.average(toy["truth"][present], axis=0, weights=weights[present]) - SHIFT).max()

    start = time.perf_counter()
    ours = closure(omnifold(**toy, ensemble=1)), time.perf_counter() - start
    levels = Levels(*(Level(np.nan_to_num(toy[name]), None, None) for name in ("data", "reco", "truth")))
    weights = Weights(np.ones(len(toy["data"])), toy["weights"], toy["pass_reco"], present)
    start, history = time.perf_counter(), []
    package_iterations(
        levels,
        weights,
        PACKAGE_ITERATIONS,
        1,
        lambda factors: history.append((closure(toy["weights"] * factors), time.perf_counter() - start)),
    )
    best = min(history)
    print("package by iteration: " + ", ".join(f"{error:.3f} at {seconds:.0f} s" for error, seconds in history))
    print(f"jqexp {ours[0]:.3f} in {ours[1]:.1f} s; package's best {best[0]:.3f} in {best[1]:.1f} s")


if __name__ == "__main__":
    main()
