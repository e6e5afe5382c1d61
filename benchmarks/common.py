"""Timing on one core, and the table in which each benchmark reports."""

import os
import sys
import time
from pathlib import Path

for variable in (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "TF_NUM_INTRAOP_THREADS",
    "TF_NUM_INTEROP_THREADS",
):
    os.environ[variable] = "1"
os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
sys.path.append(str(Path(__file__).parents[1] / "tests"))
# numba would take this folder's coverage.py for the package of that name.
sys.path[:] = [each for each in sys.path if Path(each).resolve() != Path(__file__).resolve().parent]


def best_times(*functions, rounds=3):
    """Each function's shortest time in seconds. They take turns, so that they meet the same machine."""
    times = [[] for _ in functions]
    for _ in range(rounds):
        for function, taken in zip(functions, times, strict=True):
            start = time.perf_counter()
            function()
            taken.append(time.perf_counter() - start)
    return [min(taken) for taken in times]


def report(what, ours, peer, peer_name):
    print(
        f"{what:<46} jqexp {ours * 1e3:10.3f} ms   {peer_name} {peer * 1e3:10.2f} ms   {peer / ours:7.1f} x",
        flush=True,
    )


def pythia_jets(events, detector=False):
    """PYTHIA 8 jets over 80 GeV, at truth level or after embedding and constituent subtraction."""
    from support import toys

    from jqexp.reconstruction.clustering import JetDefinition
    from jqexp.reconstruction.finder import JetFinder
    from jqexp.reconstruction.views import View
    from jqexp.simulation.pythia import generate

    particles = generate(events, seed=1)
    if detector:
        sample, view = toys.embedded(particles), {"from": "detector", "subtract": "constituent"}
    else:
        sample, view = toys.events(particles), {"from": "truth"}
    return JetFinder(sample, {"jets": View.model_validate(view)}, JetDefinition(min_pt=80, max_eta=1.6))("jets").jets
