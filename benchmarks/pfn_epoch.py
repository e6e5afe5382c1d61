"""Time per training epoch of the PFN against EnergyFlow's, with the layers of arXiv:2111.14589."""

from common import best_times, pythia_jets, report

PHI, F, BATCH = [100, 100, 256], [100, 100, 100], 500


def main():
    # EnergyFlow starts TensorFlow first, with its default settings, which suit its fixed shapes.
    import awkward as ak
    import numpy as np
    from energyflow.archs import PFN as EnergyFlowPFN

    from jqexp.learning.particle_classifiers import PFN

    jets = pythia_jets(6000)
    labels = (np.arange(len(jets)) % 2).astype(np.float32)

    classifier = PFN(phi=PHI, f=F)
    packed = classifier.prepare(jets)
    train, _ = classifier.network(packed).trainer(1e-3, memory=10)

    def our_epoch():
        for rows in np.array_split(np.random.default_rng(1).permutation(len(jets)), -(-len(jets) // BATCH)):
            train(packed.batch(rows), labels[rows], np.ones(len(rows), np.float32))

    counts = jets.particles.counts
    columns = [ak.pad_none(ak.unflatten(each, counts), counts.max()) for each in (jets.z, jets.dy, jets.dphi)]
    padded = np.stack([ak.to_numpy(ak.fill_none(each, 0)) for each in columns], axis=-1, dtype=np.float32)
    peer = EnergyFlowPFN(input_dim=3, Phi_sizes=PHI, F_sizes=F, summary=False)
    one_hot = np.column_stack([1 - labels, labels])

    ours, theirs = best_times(our_epoch, lambda: peer.fit(padded, one_hot, epochs=1, batch_size=BATCH, verbose=0))
    report(f"{len(jets)} jets, mean {counts.mean():.0f}, longest {counts.max()}", ours, theirs, "EnergyFlow")


if __name__ == "__main__":
    main()
