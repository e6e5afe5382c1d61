"""Jets from events that are embedded into a pool, against jets from data that hold the same particles."""

import tempfile
import time
from pathlib import Path

import common  # noqa: F401

# The pool is as large as the sample, which is the dearest case: a background is then used about once.
EVENTS = POOL_EVENTS = 4000
FILES = 4
CONFIG = """
samples:
  data: {files: data_*.root, reader: {type: jagged, detector: {pt: pt, eta: eta, phi: phi}}}
  pool: {like: data, files: pool_*.root}
  embedded: {like: data, files: hard_*.root, steps: {embed: {type: embed, into: pool}}}
jets: {max_eta: 0.5}
views: {reco: {from: detector, subtract: constituent}}
studies: {girth: {type: spectrum, classes: data, views: reco, observable: girth, bins: [0, 1]}}
"""


def write_samples(folder):
    """Backgrounds of 4,500 particles, as ALICE has in a central collision."""
    import awkward as ak
    from support import toys

    for seed in range(FILES):
        hard = toys.sprays(EVENTS // FILES, seed)
        samples = {
            "hard": hard,
            "data": toys.embedded(hard, seed, max_eta=0.9).detector,
            "pool": toys.embedded(toys.rows(*[[]] * (POOL_EVENTS // FILES)), FILES + seed, max_eta=0.9).detector,
        }
        for name, particles in samples.items():
            columns = {key: ak.values_astype(particles.to_awkward()[key], "float32") for key in ("pt", "eta", "phi")}
            toys.write_tree(folder / f"{name}_{seed}.root", columns)
    (folder / "a.yaml").write_text(CONFIG)


def seconds(folder, sample, cache):
    """From an empty cache, so an embedding's includes the cataloguing of its pool, with the veto."""
    from jqexp.workflow.compute import fill_shard
    from jqexp.workflow.planning import planned
    from jqexp.workflow.workers import started

    plan = planned(folder / "a.yaml", folder / cache, {"studies.girth.classes": sample})
    with started(1) as workers:
        workers.console.quiet = True
        start = time.perf_counter()
        fill_shard(plan, 0, 1, workers)
    return time.perf_counter() - start


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_samples(folder)
        seconds(folder, "pool", "warm")
        data = seconds(folder, "data", "first")
        embedded = seconds(folder, "embedded", "second")
    print(
        f"data {EVENTS / data:.0f} events a second, embedded {EVENTS / embedded:.0f}: {embedded / data:.2f} x the time"
    )


if __name__ == "__main__":
    main()
