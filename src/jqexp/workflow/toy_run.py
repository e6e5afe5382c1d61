"""A toy run as an experiment's files, with the truth behind its data kept apart."""

import json
from itertools import pairwise
from pathlib import Path

import awkward as ak
import numpy as np
import uproot

from jqexp.core.arrays import Array
from jqexp.core.particles import Particles
from jqexp.core.paths import absolute
from jqexp.core.streams import key
from jqexp.readers.root import NOTE_KEY, SEED_KEY
from jqexp.reconstruction.clustering import cluster
from jqexp.results.folder import OutputFolder
from jqexp.simulation import toy_run as toy
from jqexp.simulation.pythia import generate
from jqexp.simulation.quenching import toy_quench

_FILE_EVENTS = 5000
_PBPB_FILES = 30
_POOL_FILES = 4
_PP_FILES = 4
_PP_FILE_EVENTS = 100_000
_EVENTS_IN_A_PTHAT_BIN = 10_000
# Of each of Pb-Pb, pp and the simulation. About a third have their photon above 60 GeV.
_PHOTON_EVENTS = 25_000
# Generated for the shapes of each of Pb-Pb, pp and the simulation. They hold about as many jets.
_SHAPE_EVENTS = 4000
# Shapes are cut out with this radius, so that jets of 0.4 have their surroundings.
_SHAPE_RADIUS = 0.7
_LEAST_SHAPE_PT = 40.0
# A run reads a thousand events at a time.
_BASKET_EVENTS = 1000
# In GeV. A scattering with less than this makes no jet that is reported.
_LEAST_TRUE_PT = 20.0
# Unless it has a hadron above this, which may be a trigger.
_LEAST_TRUE_HADRON_PT = 5.0


def write_toy_run(out: Path, seed: int, loss: float, size: float = 1.0) -> None:
    """`size` scales the events in each file. `run.json` has the exposures and the cross sections."""
    pbpb_events, pp_events, simulated, shapes = (
        max(round(size * count), 1) for count in (_FILE_EVENTS, _PP_FILE_EVENTS, _EVENTS_IN_A_PTHAT_BIN, _SHAPE_EVENTS)
    )
    photon_events = max(round(size * _PHOTON_EVENTS), 1)
    random = np.random.default_rng(seed)
    generated = [generate(shapes, key(seed, number) % 900_000_000 + 1) for number in range(3)]
    # Five times the loss is the strength at which the toy quenching takes about as much from a jet.
    quenched = toy.Dijets.from_jets(_charged_jets(toy_quench(generated[0], 5 * loss, random)), loss)
    vacuum = toy.Dijets.from_jets(_charged_jets(generated[1]))
    simulation = toy.Dijets.from_jets(_charged_jets(generated[2]))
    note = f"toy quenching, energy loss {loss:g}"

    folder = OutputFolder(absolute(out), manifest=".jqexp-toy-run.json")
    with folder.staging() as staged:

        def write(name: str, note: str = "", /, **branches: Particles | Array) -> None:
            folder.refuse_foreign([name])
            _write(staged / name, f"{seed} {name}", note, branches)

        for number in range(_PBPB_FILES + _POOL_FILES):
            centrality = random.uniform(0, 10, pbpb_events)
            tracks, truth = toy.minimum_bias(quenched, centrality, random)
            sample = "pbpb" if number < _PBPB_FILES else "minbias"
            write(f"{sample}/{number:02}.root", note, trk=tracks, centrality=centrality, **_scalars(tracks, random))
            if sample == "pbpb":
                write(f"truth/pbpb_{number:02}.root", note, gen=_hard(truth))

        for number in range(_PP_FILES):
            truth = vacuum(toy.drawn_pthat(pp_events, toy.PTHAT_EDGES[0], toy.PTHAT_EDGES[-1], random), random)
            tracks = toy.tracked(truth, toy.PP_EFFICIENCY, random)
            tracks = tracks.take(np.flatnonzero(_fires(tracks)))
            write(f"pp/{number:02}.root", trk=tracks, **_scalars(tracks, random))
            write(f"truth/pp_{number:02}.root", gen=_hard(truth))

        bins = []
        for low, high in pairwise(toy.PTHAT_EDGES):
            pthat = toy.drawn_pthat(simulated, low, high, random)
            truth = simulation(pthat, random)
            tracks = toy.tracked(truth, toy.PP_EFFICIENCY, random)
            write(f"mc/{low:g}.root", trk=tracks, gen=truth, pthat=pthat, **_scalars(tracks, random))
            bins.append({"files": [f"mc/{low:g}.root"], "cross_section": toy.cross_section(low, high)})

        centrality = random.uniform(0, 10, photon_events)
        for sample, source in (("pbpb", quenched), ("pp", vacuum), ("mc", simulation)):
            photons, truth = source.against_photons(photon_events, random)
            tracks = toy.tracked(truth, toy.PBPB_EFFICIENCY if sample == "pbpb" else toy.PP_EFFICIENCY, random)
            true: dict[str, Particles | Array] = {"gen": truth, **photons.branches("gen_photon")}
            more: dict[str, Particles | Array] = true if sample == "mc" else {}
            if sample == "pbpb":
                tracks = tracks.overlay(toy.minimum_bias(quenched, centrality, random)[0])
                more = {"centrality": centrality}
            own_note = note if sample == "pbpb" else ""
            measured = photons.measured(random).branches("photon") | _scalars(tracks, random)
            write(f"photon/{sample}.root", own_note, trk=tracks, **measured, **more)
            if sample != "mc":
                write(f"truth/photon_{sample}.root", own_note, **true)

        facts = {
            "pbpb_events": _PBPB_FILES * pbpb_events,
            "t_aa": toy.T_AA,
            "pp_luminosity": _PP_FILES * pp_events / toy.CROSS_SECTION,
            "pthat_bins": bins,
        }
        folder.refuse_foreign(["run.json"])
        (staged / "run.json").write_text(json.dumps(facts, indent=1), encoding="utf-8")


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
    path.parent.mkdir(exist_ok=True)
    with uproot.recreate(path, compression=None) as file:
        tree = file.mktree("events", {name: values.type.content for name, values in branches.items()})
        for start in range(0, len(next(iter(branches.values()))), _BASKET_EVENTS):
            tree.extend({name: values[start : start + _BASKET_EVENTS] for name, values in branches.items()})
        file[SEED_KEY] = seed
        if note:
            file[NOTE_KEY] = note
