"""The demo: generated events, a small toy run that is made of their jets, and its analysis."""

from importlib.resources import files
from pathlib import Path

import awkward as ak
import jinja2
import numpy as np
import uproot
from rich.console import Console

from jqexp.core.particles import Particles
from jqexp.core.paths import absolute
from jqexp.report.summary import print_summary
from jqexp.results.base import Results
from jqexp.results.folder import OutputFolder
from jqexp.simulation.pythia import generate, pythia_seed
from jqexp.simulation.quenching import toy_quench
from jqexp.workflow.generated import write_events
from jqexp.workflow.planning import planned
from jqexp.workflow.run import run_into
from jqexp.workflow.toy_run import STRENGTH_PER_LOSS, Scatterings, Sizes, write_collisions, writer
from jqexp.workflow.workers import Job, Workers, started

CONFIG = "demo.yaml"
_FILE_EVENTS = 2000
# The run that goes with this many generated events. It is the smallest that measures R_AA up to 100 GeV.
_DEFAULT_EVENTS = 6000
_SIZES = Sizes(pbpb_files=10, pool_files=2, pp_files=3, events_in_a_pthat_bin=6000)
# A smaller share of that run would leave bins empty.
_LEAST_SIZE = 0.2
_SEED = 1


def demo(out: Path, events: int, strength: float, workers: int | None) -> Results:
    with started(workers) as pool:
        config = write_demo(out, events, strength, pool)
        results = run_into(absolute(out), planned(config, out / "cache", [], None), pool)
    print_summary(results, out, Console())
    return results


def write_demo(out: Path, events: int, strength: float, workers: Workers) -> Path:
    """Write four independent samples into `out/data` and a run into `out/run`. Returns the path of its config."""
    folder = OutputFolder(absolute(out), manifest=".jqexp-demo.json")
    quenching = {"toy_pbpb": strength, "toy_cool": strength / 2, "pythia_vac": None, "pythia_pp": None}
    sizes = np.diff([*range(0, events, _FILE_EVENTS), events]).tolist()
    recipes = {
        f"data/{sample}_{number:02}.root": (size, quenched)
        for sample, quenched in quenching.items()
        for number, size in enumerate(sizes)
    }
    folder.refuse_foreign([CONFIG, *recipes])
    workers.progress.expect(2)
    with folder.staging() as staged:
        (staged / "data").mkdir()
        workers.progress.begin("Generating PYTHIA 8 events")
        jobs = [Job(write_sample, (staged / name, *recipe), recipe[0]) for name, recipe in recipes.items()]
        workers.run(jobs, "events")

        workers.progress.begin("Writing a toy run")
        quenched, vacuum, simulation = (
            _read(staged / "data", name) for name in ("toy_pbpb", "pythia_vac", "pythia_pp")
        )
        sources = Scatterings.of(quenched, vacuum, simulation, strength / STRENGTH_PER_LOSS, _note(strength))
        write = writer(folder, staged, _SEED, "run/")
        size = max(events / _DEFAULT_EVENTS, _LEAST_SIZE)
        facts = write_collisions(write, sources, _SIZES.scaled(size), np.random.default_rng(_SEED))
        template = files(__package__).joinpath(f"{CONFIG}.j2").read_text("utf-8")
        config = jinja2.Template(template, keep_trailing_newline=True, trim_blocks=True).render(facts)
        (staged / CONFIG).write_text(config, encoding="utf-8")
    return out / CONFIG


def _note(strength: float) -> str:
    return f"toy quenching, strength {strength:g}"


def write_sample(path: Path, count: int, strength: float | None) -> None:
    """A TTree of events, toy-quenched unless `strength` is None. The file's name seeds the generator."""
    seed = pythia_seed(path.name)
    particles = generate(count, seed)
    if strength is not None:
        particles = toy_quench(particles, strength, np.random.default_rng(seed))
    write_events(path, particles, 1.0, path.name, "" if strength is None else _note(strength))


def _read(folder: Path, sample: str) -> Particles:
    trees = {str(path): "events" for path in sorted(folder.glob(f"{sample}_*.root"))}
    branches = uproot.concatenate(trees, ["pt", "eta", "phi", "mass", "charge"], how=dict)
    return Particles.from_awkward(ak.zip(branches))
