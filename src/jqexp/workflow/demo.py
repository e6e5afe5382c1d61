"""Generated samples, written as an analyst's files would be, with a config beside them."""

from importlib.resources import files
from pathlib import Path

import awkward as ak
import numpy as np
import uproot

from jqexp.core.paths import absolute
from jqexp.core.streams import key
from jqexp.readers.root import NOTE_KEY, SEED_KEY
from jqexp.results.folder import OutputFolder
from jqexp.simulation.pythia import generate
from jqexp.simulation.quenching import toy_quench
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
    if strength is not None:
        particles = toy_quench(particles, strength, np.random.default_rng(seed))
    types = {"pt": "f4", "eta": "f4", "phi": "f4", "mass": "f4", "pid": "i4", "charge": "i1"}
    columns = ak.zip({name: getattr(particles, name).astype(dtype) for name, dtype in types.items()})
    branches = {"particles": ak.unflatten(columns, particles.counts), "weight": ak.Array(np.ones(count))}
    with uproot.recreate(path) as file:
        tree = file.mktree(
            "events",
            {name: values.type.content for name, values in branches.items()},
            counter_name=lambda _: "n",
            field_name=lambda _, inner: inner,
        )
        tree.extend(branches)
        # A ROOT file's bytes hold the time and its own path, so the events' random numbers must not follow them.
        file[SEED_KEY] = path.name
        if strength is not None:
            file[NOTE_KEY] = f"toy quenching, strength {strength:g}"
