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
    from jqexp.corrections.arrays import tables_of
    from jqexp.corrections.trials import Trial
    from jqexp.corrections.unbinned.package import package_iterations
    from jqexp.corrections.unbinned.sampling import at_detector, at_truth, gathered

    toy = gaussian_toy(1, ROWS)
    present = toy["pass_truth"]

    def closure(weights):
        return np.abs(np.average(toy["truth"][present], axis=0, weights=weights[present]) - SHIFT).max()

    start = time.perf_counter()
    ours = closure(omnifold(**toy, ensemble=1)), time.perf_counter() - start
    tables = tables_of(**toy)
    detector, truth = (gathered(tables.simulation, level) for level in (at_detector, at_truth))
    start, history = time.perf_counter(), []

    def record(factors):
        means = np.average(toy["truth"][present][truth.rows.truth], axis=0, weights=truth.rows.weight * factors)
        history.append((np.abs(means - SHIFT).max(), time.perf_counter() - start))

    package_iterations(gathered(tables.data, at_detector), detector, truth, Trial(), PACKAGE_ITERATIONS, 1, record)
    best = min(history)
    print("package by iteration: " + ", ".join(f"{error:.3f} at {seconds:.0f} s" for error, seconds in history))
    print(f"jqexp {ours[0]:.3f} in {ours[1]:.1f} s; package's best {best[0]:.3f} in {best[1]:.1f} s")


if __name__ == "__main__":
    main()
