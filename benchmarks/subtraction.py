"""Time per event of each subtractor against FastJet's or fjcontrib's, on events of 10,000 particles."""

from dataclasses import replace

from common import best_times, report


def main():
    import numpy as np
    from support import fjcontrib, toys

    from jqexp.core.plugins import make_plugin
    from jqexp.reconstruction.base import JetSubtractor
    from jqexp.reconstruction.clustering import JetDefinition
    from jqexp.reconstruction.finder import JetFinder
    from jqexp.reconstruction.views import View

    events = toys.embedded(toys.sprays(8))
    singles = [fjcontrib.momenta(events.detector.take(np.array([row]))) for row in range(len(events))]

    def ours(subtractor):
        # A fresh copy has no cached rapidities.
        fresh = replace(events, detector=replace(events.detector))
        if not isinstance(subtractor, JetSubtractor):
            return subtractor.subtract(fresh.detector)
        return JetFinder(fresh, {"jets": View(source="detector", subtract=subtractor)}, JetDefinition())("jets")

    cases = [
        *(
            ({"type": "constituent", "max_distance": d, "alpha": a}, fjcontrib.constituent)
            for d in (0.25, 1.0)
            for a in (0, 1)
        ),
        ("iterative", fjcontrib.iterative),
        ("soft_killer", fjcontrib.soft_killer),
        # These two include the clustering with ghosts, on both sides.
        ("jet_constituent", fjcontrib.by_jet),
        ("area", fjcontrib.by_jet),
    ]
    for settings, reference in cases:
        subtractor = make_plugin(settings, "subtractor")
        times = best_times(lambda s=subtractor: ours(s), lambda s=subtractor, r=reference: [r(e, s) for e in singles])
        report(subtractor.title(), times[0] / len(events), times[1] / len(events), "fjcontrib")


if __name__ == "__main__":
    main()
