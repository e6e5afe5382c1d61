"""The embedded chain: its rate, its scaling with workers and events, its memory, and the planning of many files."""

import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import common  # noqa: F401
import psutil

CONFIG = """
samples:
  aa:
    files: ["*.root"]
    reader: {type: jagged, truth: {pt: pt, eta: eta, phi: phi}}
    steps: {tracking: {type: tracker, efficiency: 0.85, resolution: 0.02}, embed: thermal}
views: {reco: {from: detector, subtract: constituent}}
studies: {girth: {type: spectrum, classes: aa, views: reco, observable: girth, bins: [0, 1]}}
"""
EVENTS = 500


def folder_with(parent, source, copies):
    """Copies that differ in a few appended bytes, since identical files would count once."""
    folder = Path(tempfile.mkdtemp(dir=parent))
    (folder / "a.yaml").write_text(CONFIG)
    for number in range(copies):
        with Path(shutil.copy(source, folder / f"{number}.root")).open("ab") as file:
            file.write(str(number).encode())
    return folder


def chain_seconds(folder, workers):
    """The time to fill the store with warm workers, and a worker's largest resident memory in bytes."""
    from jqexp.workflow.compute import fill_shard
    from jqexp.workflow.planning import planned
    from jqexp.workflow.workers import started

    with started(workers) as pool:
        pool.console.quiet = True
        fill_shard(planned(folder / "a.yaml", folder / f"warm{workers}", ["samples.aa.files=0.root"], 50), 0, 2, pool)
        plan, start = planned(folder / "a.yaml", folder / f"cache{workers}"), time.perf_counter()
        fill_shard(plan, 0, 1, pool)
        seconds = time.perf_counter() - start
    peaks = (
        Path(f"/proc/{child.pid}/status").read_text().split("VmHWM:")[1].split()[0]
        for child in psutil.Process().children()
    )
    return seconds, 1024 * max(map(int, peaks))


def main():
    from jqexp.workflow.demo import write_sample

    with tempfile.TemporaryDirectory() as name:
        write_sample(source := Path(name) / "events", EVENTS, None)
        small, small_memory = chain_seconds(folder_with(name, source, 2), 1)
        many = folder_with(name, source, 20)
        (large, large_memory), (parallel, _) = chain_seconds(many, 1), chain_seconds(many, 2)
        print(f"one worker: {20 * EVENTS / large:.0f} events a second, peak memory {large_memory / 1e6:.0f} MB")
        print(f"two workers: {large / parallel:.2f} x as fast")
        print(f"ten times the events: {large / small:.1f} x the time, {large_memory / small_memory:.2f} x the memory")
        write_sample(source, 5, None)
        folder, start = folder_with(name, source, 2000), time.perf_counter()
        subprocess.run(
            [Path(sys.executable).with_name("jqexp"), "check", "a.yaml"], cwd=folder, check=True, capture_output=True
        )
        print(f"planning 2,000 files: {time.perf_counter() - start:.1f} s")


if __name__ == "__main__":
    main()
