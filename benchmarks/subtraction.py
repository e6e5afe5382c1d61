"""Time per event of each subtractor against fjcontrib, on events of 10,000 particles."""

from dataclasses import replace

from common import best_times, report


def main():
    import numpy as np
    from support import fjcontrib, toys

    from jqexp.reconstruction import ConstituentSubtraction

    events = toys.embedded(toys.sprays(4)).detector
    singles = [events.take(np.array([row])) for row in range(len(events))]
    cases = {
        f"constituent, distance {distance}, alpha {alpha}": (
            ConstituentSubtraction(max_distance=distance, alpha=alpha),
            fjcontrib.constituent,
        )
        for distance, alpha in [(0.25, 0), (0.25, 1), (1.0, 0), (1.0, 1)]
    }
    for name, (subtractor, reference) in cases.items():
        ours, theirs = best_times(
            # A fresh copy has no cached rapidities.
            lambda s=subtractor: s.subtract(replace(events)),
            lambda s=subtractor, r=reference: [r(event, s) for event in singles],
        )
        report(name, ours / len(events), theirs / len(events), "fjcontrib")


if __name__ == "__main__":
    main()
