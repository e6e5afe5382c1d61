"""A toy run as an experiment's files, with the truth behind its data kept apart."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import awkward as ak
import numpy as np
import uproot

from jqexp.core.arrays import Array
from jqexp.core.particles import Particles
from jqexp.core.paths import absolute
from jqexp.readers.root import NOTE_KEY, SEED_KEY
from jqexp.reconstruction.clustering import cluster
from jqexp.results.folder import OutputFolder
from jqexp.simulation import toy_run as toy
from jqexp.simulation.pythia import generate, pythia_seed
from jqexp.simulation.quenching import toy_quench

STRENGTH_PER_LOSS = 5.0
"""At this strength, the toy quenching takes about as much from a jet as one unit of logarithmic energy loss."""
# Of each of Pb-Pb, pp and the simulation. About a third have their photon above 60 GeV.
_PHOTON_EVENTS = 25_000
# Generated for the jets' shapes, of which they hold about as many. All samples draw from the same ones: a classifier
# would tell two finite sets of shapes apart, also without any quenching.
_SHAPE_EVENTS = 10_000
# Shapes are cut out with this radius, so that jets of 0.4 have their surroundings.
_SHAPE_RADIUS = 0.7
_LEAST_SHAPE_PT = 40.0
# A run reads a thousand events at a time.
_BASKET_EVENTS = 1000
# In GeV. A scattering with less than this makes no jet that is reported.
_LEAST_TRUE_PT = 20.0
# Unless it has a hadron above this, which may be a trigger.
_LEAST_TRUE_HADRON_PT = 5.0


def _scaled(count: int, size: float) -> int:
    return max(round(size * count), 1)


@dataclass(frozen=True)
class Sizes:
    """The numbers of files, and of the events in each. Those of pp are counted before the trigger."""

    pbpb_files: int = 30
    pool_files: int = 4
    pp_files: int = 4
    pbpb_events: int = 5000
    pp_events: int = 100_000
    events_in_a_pthat_bin: int = 10_000

    def scaled(self, size: float) -> "Sizes":
        events = ("pbpb_events", "pp_events", "events_in_a_pthat_bin")
        return replace(self, **{name: _scaled(getattr(self, name), size) for name in events})


Write = Callable[[str, str, dict[str, Particles | Array]], None]
"""Writes a file of this name, with this note and these branches."""


@dataclass(frozen=True)
class Scatterings:
    """What makes the scatterings of Pb-Pb, of pp and of the simulation. The `note` says that the first is a toy.

    Pb-Pb events have `rate` times the usual number of scatterings, and a v2 of `flow` at 3 GeV.
    """

    quenched: toy.Dijets
    vacuum: toy.Dijets
    simulation: toy.Dijets
    note: str
    rate: float = 1.0
    flow: float = 0.0

    @classmethod
    def of(cls, quenched: Particles, vacuum: Particles, simulation: Particles, loss: float, note: str) -> "Scatterings":
        """Take their shapes from the jets of these events."""
        lossless = [toy.Dijets.from_jets(_charged_jets(each)) for each in (vacuum, simulation)]
        return cls(toy.Dijets.from_jets(_charged_jets(quenched), loss), lossless[0], lossless[1], note)


def writer(folder: OutputFolder, staged: Path, seed: int, prefix: str = "") -> Write:
    def write(name: str, note: str, branches: dict[str, Particles | Array]) -> None:
        folder.refuse_foreign([prefix + name])
        _write(staged / (prefix + name), f"{seed} {name}", note, branches)

    return write


def write_toy_run(out: Path, seed: int, loss: float, size: float = 1.0) -> None:
    """`size` scales the events in each file. `run.json` has the exposures and the cross sections."""
    random = np.random.default_rng(seed)
    vacuum = generate(_scaled(_SHAPE_EVENTS, min(size, 1)), pythia_seed(seed))
    quenched = toy_quench(vacuum, STRENGTH_PER_LOSS * loss, random)
    sources = Scatterings.of(quenched, vacuum, vacuum, loss, f"toy quenching, energy loss {loss:g}")
    folder = OutputFolder(absolute(out), manifest=".jqexp-toy-run.json")
    with folder.staging() as staged:
        write = writer(folder, staged, seed)
        facts = write_collisions(write, sources, Sizes().scaled(size), random)
        _write_photon_events(write, sources, _scaled(_PHOTON_EVENTS, size), random)
        folder.refuse_foreign(["run.json"])
        (staged / "run.json").write_text(json.dumps(facts, indent=1), encoding="utf-8")


def write_collisions(write: Write, sources: Scatterings, sizes: Sizes, random: np.random.Generator) -> dict[str, Any]:
    """Pb-Pb events, a pool of more, triggered pp, a simulation, and the truth. Returns exposures and cross sections."""
    for number in range(sizes.pbpb_files + sizes.pool_files):
        centrality = random.uniform(0, 10, sizes.pbpb_events)
        tracks, truth = toy.minimum_bias(sources.quenched, centrality, random, sources.rate, sources.flow)
        sample = "pbpb" if number < sizes.pbpb_files else "minbias"
        branches: dict[str, Particles | Array] = {"trk": tracks, "centrality": centrality, **_scalars(tracks, random)}
        write(f"{sample}/{number:02}.root", sources.note, branches)
        if sample == "pbpb":
            write(f"truth/pbpb_{number:02}.root", sources.note, {"gen": _hard(truth)})

    for number in range(sizes.pp_files):
        pthat = toy.drawn_pthat(sizes.pp_events, toy.PTHAT_EDGES[0], toy.PTHAT_EDGES[-1], random)
        truth = sources.vacuum(pthat, random)
        tracks = toy.tracked(truth, toy.PP_EFFICIENCY, random)
        tracks = tracks.take(np.flatnonzero(_fires(tracks)))
        write(f"pp/{number:02}.root", "", {"trk": tracks, **_scalars(tracks, random)})
        write(f"truth/pp_{number:02}.root", "", {"gen": _hard(truth)})

    bins = []
    for low, high in pairwise(toy.PTHAT_EDGES):
        pthat = toy.drawn_pthat(sizes.events_in_a_pthat_bin, low, high, random)
        truth = sources.simulation(pthat, random)
        tracks = toy.tracked(truth, toy.PP_EFFICIENCY, random)
        write(f"mc/{low:g}.root", "", {"trk": tracks, "gen": truth, "pthat": pthat, **_scalars(tracks, random)})
        bins.append({"files": [f"mc/{low:g}.root"], "cross_section": toy.cross_section(low, high)})
    return {
        "pbpb_events": sizes.pbpb_files * sizes.pbpb_events,
        "t_aa": toy.T_AA,
        "pp_luminosity": sizes.pp_files * sizes.pp_events / toy.CROSS_SECTION,
        "pthat_bins": bins,
    }


def _write_photon_events(write: Write, sources: Scatterings, count: int, random: np.random.Generator) -> None:
    centrality = random.uniform(0, 10, count)
    for sample, source in (("pbpb", sources.quenched), ("pp", sources.vacuum), ("mc", sources.simulation)):
        photons, truth = source.against_photons(count, random)
        tracks = toy.tracked(truth, toy.PBPB_EFFICIENCY if sample == "pbpb" else toy.PP_EFFICIENCY, random)
        true: dict[str, Particles | Array] = {"gen": truth, **photons.branches("gen_photon")}
        more: dict[str, Particles | Array] = true if sample == "mc" else {}
        if sample == "pbpb":
            tracks = tracks.overlay(toy.minimum_bias(sources.quenched, centrality, random)[0])
            more = {"centrality": centrality}
        note = sources.note if sample == "pbpb" else ""
        measured = photons.measured(random).branches("photon") | _scalars(tracks, random)
        write(f"photon/{sample}.root", note, {"trk": tracks, **measured, **more})
        if sample != "mc":
            write(f"truth/photon_{sample}.root", note, true)


def _charged_jets(events: Particles) -> Particles:
    jets, _ = cluster(events.select(events.charge != 0), _SHAPE_RADIUS, _LEAST_SHAPE_PT)
    return jets


def _hard(scatterings: Particles) -> Particles:
    has_jet = scatterings.sum(scatterings.pt) > _LEAST_TRUE_PT
    has_trigger = scatterings.max(scatterings.pt) > _LEAST_TRUE_HADRON_PT
    return scatterings.take(np.flatnonzero(has_jet | has_trigger))


def _fires(tracks: Particles) -> Array:
    return tracks.max(tracks.pt) > toy.TRIGGER_PT


def _scalars(tracks: Particles, random: np.random.Generator) -> dict[str, Array]:
    """Bit 0 of `trig` is the minimum-bias trigger, and bit 1 the one on a track."""
    return {"vz": random.uniform(-10, 10, len(tracks)), "trig": 1 + 2 * _fires(tracks).astype(np.int32)}


def _write(path: Path, seed: str, note: str, given: dict[str, Particles | Array]) -> None:
    branches = {}
    for name, values in given.items():
        if isinstance(values, Particles):
            columns = {each: getattr(values, each).astype(np.float32) for each in ("pt", "eta", "phi")}
            branches[name] = ak.unflatten(ak.zip(columns), values.counts)
        else:
            branches[name] = ak.Array(values)
    path.parent.mkdir(parents=True, exist_ok=True)
    with uproot.recreate(path, compression=None) as file:
        tree = file.mktree("events", {name: values.type.content for name, values in branches.items()})
        for start in range(0, len(next(iter(branches.values()))), _BASKET_EVENTS):
            tree.extend({name: values[start : start + _BASKET_EVENTS] for name, values in branches.items()})
        file[SEED_KEY] = seed
        if note:
            file[NOTE_KEY] = note
