"""Time per jet of all 1000 EFPs against EnergyFlow, and of the M = 30 basis against fjcontrib."""

from common import best_times, report


def main():
    import numpy as np
    from energyflow import EFPSet
    from support import fjcontrib, toys

    from jqexp.observables import efp, nsubjettiness

    peer = EFPSet("d<=7", measure="hadr", beta=0.5, coords="ptyphim")
    for size, count, compared in [(20, 2000, 10), (80, 200, 2)]:
        particles = toys.sprays(count, multiplicity=size - 1)
        jets = particles.to_awkward()
        # The peer is slow, so it gets the few jets whose size is nearest the mean.
        typical = [particles.take(np.array([row])) for row in np.argsort(abs(particles.counts - size))[:20]]
        rows = [np.column_stack([jet.pt, jet.eta, jet.phi]) for jet in typical[:compared]]
        ours, theirs = best_times(lambda j=jets: efp(j, degree=7), lambda r=rows: [peer.compute(row) for row in r])
        report(f"1000 EFPs, {size} particles", ours / count, theirs / compared, "EnergyFlow")
        ours, theirs = best_times(
            lambda j=jets: nsubjettiness(j, m=30),
            lambda t=typical: [fjcontrib.call("nsubjettiness", jet, [30], 86) for jet in t],
        )
        report(f"M = 30 basis, {size} particles", ours / count, theirs / len(typical), "fjcontrib")
    cone = toys.sprays(1, multiplicity=600)
    cone = cone.select(np.arange(len(cone.pt)) < 400).to_awkward()
    print(f"1000 EFPs, 400 particles: {best_times(lambda: efp(cone, degree=7))[0]:.2f} s")


if __name__ == "__main__":
    main()
