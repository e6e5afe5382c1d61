"""Time and memory of a corrected spectrum with all its errors, for a million measured and a million simulated jets.

    python benchmarks/million.py [--jets N] [--methods bayes omnifold] [--dask [tenth]]

Each method also runs on a tenth of the jets, as its peer. A run is the whole command, from ROOT files and an empty
cache to the figures, on two workers. With `--dask` it is repeated on a local cluster, and the numbers are compared.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import common  # noqa: F401
import numpy as np
import psutil

BIN = Path(sys.executable).parent
FILES = 10
BINS = [0, 0.04, 0.055, 0.07, 0.09, 0.12, 0.3]
CONFIG = """
samples:
  data:
    files: data_*.root
    reader: {type: jagged, truth: {pt: pt, eta: eta, phi: phi}}
    steps: {tracking: {type: tracker, efficiency: 0.85, resolution: 0.1}}
  mc: {like: data, files: mc_*.root}
jets: {min_pt: 30}
views: {truth: {from: truth}, reco: {from: detector}}
defaults: {classes: data, pt: [80, 120]}
studies:
  true: {type: spectrum, views: truth, observable: girth, bins: BINS, replicas: 20}
  girth: {like: "true", views: reco, replicas: 500, correct: {type: bayes, to: truth, response: mc}}
""".replace("BINS", str(BINS))


def write_samples(folder, jets):
    """One jet of about ten particles in each event. The data's are narrower than the simulation's."""
    from support import toys

    for seed in range(FILES):
        for name, width in (("data", 0.065), ("mc", 0.08)):
            particles = toys.sprays(jets // FILES, seed + 100 * (name == "mc"), width, multiplicity=9, pt=(50, 170))
            columns = {key: particles.to_awkward()[key] for key in ("pt", "eta", "phi")}
            toys.write_tree(folder / f"{name}_{seed}.root", columns, seed=f"{name} {seed}")
    (folder / "a.yaml").write_text(CONFIG)


def watched(command, folder):
    """Seconds; then in bytes the peak of the main process, of the largest other one, and of all together."""
    start, main, worker, together = time.perf_counter(), 0, 0, 0
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as run:
        while run.poll() is None:
            with suppress(psutil.Error, OSError, IndexError):
                processes = [psutil.Process(run.pid), *psutil.Process(run.pid).children(recursive=True)]
                # The kernel's own high-water mark, which misses no peak between two looks.
                status = [Path(f"/proc/{each.pid}/status").read_text() for each in processes]
                peaks = [1024 * int(text.split("VmHWM:")[1].split()[0]) for text in status]
                main, worker = max(main, peaks[0]), max(worker, *peaks[1:], 0)
                together = max(together, sum(each.memory_info().rss for each in processes))
            time.sleep(0.2)
    if run.returncode not in (0, 3):
        raise SystemExit(f"the run ended with status {run.returncode}")
    return time.perf_counter() - start, main, worker, together


def run(folder, method, *options):
    """The stored studies, and what `watched` gives."""
    command = [BIN / "jqexp", "run", "a.yaml", f"--set=studies.girth.correct.type={method}", *options]
    measures = watched(command, folder)
    studies = json.loads((folder / "results/results.json").read_text())["studies"]
    disk = sum(path.stat().st_size for path in (folder / "results/cache").rglob("*"))
    shutil.rmtree(folder / "results")
    return studies, (*measures, disk)


def on_dask(folder, method):
    from support.servers import free_port, running

    port = free_port()
    closed = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
    with ExitStack() as stack:
        stack.enter_context(running(BIN / "dask", "scheduler", "--port", port, *closed, cwd=folder))
        for _ in range(2):
            worker = BIN / "dask", "worker", f"tcp://127.0.0.1:{port}", "--nthreads", "1", "--no-nanny", *closed
            stack.enter_context(running(*worker, cwd=folder))
        return run(folder, method, f"--scheduler=tcp://127.0.0.1:{port}")


def describe(method, jets, studies, measures):
    seconds, main, worker, together, disk = measures
    found, true = (studies[name]["classes"]["data"] for name in ("girth", "true"))
    deviations = np.subtract(found["values"], true["values"])

    def tests(passed):
        return [test["name"] for test in studies["girth"]["tests"] if test["passed"] is passed]

    print(
        f"{method}, {jets:,} + {jets:,} jets: {seconds:.0f} s; MB: main {main / 1e6:.0f}, worker {worker / 1e6:.0f}, "
        f"together {together / 1e6:.0f}, cache {disk / 1e6:.0f}; "
        f"{studies['girth']['unfolding']['data']['iterations']} iterations, "
        f"{np.abs(deviations) @ np.diff(BINS) / 2:.2%} in the wrong bin, "
        f"largest pull {np.max(np.abs(deviations) / np.hypot(found['stat'], found['syst'])):.1f}, "
        f"failed {tests(False)}, inconclusive {tests(None)}",
        flush=True,
    )


def largest_difference(*studies):
    """Relative, in the corrected spectrum or its errors."""
    one, other = ([each["girth"]["classes"]["data"][key] for key in ("values", "stat", "syst")] for each in studies)
    return np.abs(np.divide(one, other) - 1).max()


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--jets", type=int, default=1_000_000)
    parser.add_argument("--methods", nargs="+", default=["bayes", "omnifold"])
    parser.add_argument("--dask", nargs="?", const="whole", choices=["whole", "tenth"])
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as small, tempfile.TemporaryDirectory() as large:
        write_samples(Path(small), given.jets // 10)
        write_samples(Path(large), given.jets)
        for method in given.methods:
            of_tenth, tenth = run(Path(small), method, "--workers=2")
            describe(method, given.jets // 10, of_tenth, tenth)
            studies, whole = run(Path(large), method, "--workers=2")
            describe(method, given.jets, studies, whole)
            time_ratio, main_ratio, worker_ratio = np.divide(whole[:3], tenth[:3])
            print(f"  over a tenth: time {time_ratio:.1f} x, main {main_ratio:.2f} x, worker {worker_ratio:.2f} x")
            if given.dask:
                folder, local = (large, studies) if given.dask == "whole" else (small, of_tenth)
                clustered, measures = on_dask(Path(folder), method)
                verdict = "the same" if clustered == local else f"OTHER (by {largest_difference(clustered, local):.1g})"
                print(f"  on Dask: {measures[0]:.0f} s, {verdict} numbers", flush=True)


if __name__ == "__main__":
    main()
