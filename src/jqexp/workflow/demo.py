"""Generated samples, written as an analyst's files would be, with a config beside them."""

from importlib.resources import files
from pathlib import Path

import numpy as np

from jqexp.core.paths import absolute
from jqexp.core.streams import key
from jqexp.results.folder import OutputFolder
from jqexp.simulation.pythia import generate
from jqexp.simulation.quenching import toy_quench
from jqexp.workflow.generated import write_events
from jqexp.workflow.workers import Job, started

CONFIG = "demo.yaml"
_FILE_EVENTS = 2000


def write_demo(out: Path, events: int, strength: float, workers: int | None) -> Path:
    """Write four independent samples into `out/data`, and return the path of their config."""
    folder = OutputFolder(absolute(out), manifest=".jqexp-demo.json")
    quenching = {"toy_pbpb": strength, "toy_cool": strength / 2, "pythia_vac": None, "pythia_pp": None}
    sizes = np.diff([*range(0, events, _FILE_EVENTS), events]).tolist()
    planned = {
        f"data/{sample}_{number:02}.root": (size, quenched)
        for sample, quenched in quenching.items()
        for number, size in enumerate(sizes)
    }
    folder.refuse_foreign([CONFIG, *planned])
    with folder.staging() as staged:
        (staged / "data").mkdir()
        jobs = [Job(write_sample, (staged / name, *recipe), recipe[0]) for name, recipe in planned.items()]
        with started(workers) as pool:
            pool.run(jobs, "PYTHIA 8 events")
        (staged / CONFIG).write_bytes(files(__package__).joinpath(CONFIG).read_bytes())
    return out / CONFIG


def write_sample(path: Path, count: int, strength: float | None) -> None:
    """A TTree of events, toy-quenched unless `strength` is None. The file's name seeds the generator."""
    seed = key(path.name) % 900_000_000 + 1
    particles = generate(count, seed)
    note = ""
    if strength is not None:
        particles = toy_quench(particles, strength, np.random.default_rng(seed))
        note = f"toy quenching, strength {strength:g}"
    write_events(path, particles, 1.0, path.name, note)
