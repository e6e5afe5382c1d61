"""PYTHIA 8 pp events for comparisons with published tables."""

from itertools import pairwise
from pathlib import Path

from jqexp.core.paths import absolute
from jqexp.results.folder import OutputFolder
from jqexp.simulation.pythia import pythia_seed, whole_events
from jqexp.workflow.generated import write_events
from jqexp.workflow.workers import Job, started

# In GeV. They start where a charged jet of 60 GeV is rare, and are narrowest where such jets mostly come from.
_PTHAT_EDGES = (42.0, 54.0, 64.0, 76.0, 92.0, 112.0, 140.0, 185.0, 2500.0)


def write_pp_sample(out: Path, events: int, seed: int, workers: int | None) -> None:
    """A file of equally many events for each range of pT-hat. Their weights add up to the cross section in mb."""
    ranges = {f"pythia_pthat_{low:03g}.root": (low, high) for low, high in pairwise(_PTHAT_EDGES)}
    count = events // len(ranges)
    folder = OutputFolder(absolute(out), manifest=".jqexp-pythia.json")
    folder.refuse_foreign(list(ranges))
    with folder.staging() as staged, started(workers) as pool:
        jobs = [Job(write_range, (staged / name, count, seed, pthat), count) for name, pthat in ranges.items()]
        pool.run(jobs, "PYTHIA 8 events")


def write_range(path: Path, count: int, seed: int, pthat: tuple[float, float]) -> None:
    particles, cross_section = whole_events(count, pythia_seed(seed, path.name), pthat)
    write_events(path, particles, cross_section / count, f"{seed} {path.name}")
