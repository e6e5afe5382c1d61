"""What `inspect` offers for a file of no known layout."""

from dataclasses import replace
from pathlib import Path

import awkward as ak
import numpy as np
import pytest
from support import layouts, runs, toys

from jqexp import read_events
from jqexp.config.document import Document

TRACKS = toys.sprays(12)
MORE = toys.sprays(12, seed=1, multiplicity=30)
KINEMATICS = ("pt", "eta", "phi")


def named(pattern, particles=TRACKS):
    return {pattern.format(name, Name=name.title()): particles.to_awkward()[name] for name in KINEMATICS}


def offered(path):
    return Document.parse(runs.command("inspect", path), "inspect").data["reader"]


@pytest.mark.parametrize(
    "other",
    [
        "trk_{}Error",
        "trk_{}_err",
        "trkSigma{Name}",
        "Electron_{}",
        "el_{}",
        "mu{Name}",
        "GenJet_{}",
        "jet{}",
        "tower_{}",
    ],
)
def test_the_tracks_are_offered_whatever_comes_first(tmp_path, other):
    reader = offered(toys.write_tree(tmp_path / "a.root", named(other, MORE) | named("trk_{}")))
    assert reader["detector"]["pt"] == "trk_pt" and "truth" not in reader


@pytest.mark.parametrize("pattern", ["gen_{}", "mc{Name}", "GenPart_{}", "{}_true", "truth_{}", "MCParticle_{}"])
def test_generated_particles_are_the_truth_even_when_alone(tmp_path, pattern):
    reader = offered(toys.write_tree(tmp_path / "a.root", named(pattern, MORE)))
    assert "detector" not in reader and reader["truth"]["pt"] in named(pattern)
    reader = offered(toys.write_tree(tmp_path / "b.root", named(pattern, MORE) | named("generalTracks_{}")))
    assert reader["detector"]["pt"] == "generalTracks_pt" and reader["truth"]["pt"] in named(pattern)


def test_with_electrons_alone_nothing_is_offered_and_all_is_listed(tmp_path):
    path = toys.write_tree(tmp_path / "a.root", named("Electron_{}") | {"run": np.full(12, 7)})
    printed = runs.command("inspect", path, status=2)
    assert "candidate Electron_pt: other objects" in printed and "scalar run: 7 to 7" in printed


def test_every_scalar_and_each_range_is_listed(tmp_path):
    scalars = {"mask": np.full(12, 2**60 + 1), "z vertex\ncm": np.linspace(-3, 4, 12), "class": np.ones(12, bool)}
    path = toys.write_tree(tmp_path / "a.root", named("{}") | scalars | {"weights": np.tile([2.0, 9], (12, 1))})
    printed = runs.command("inspect", path)
    for expected in (f"mask: {2**60 + 1} to", "cm: -3 to 4", "scalar class: 1 to 1", f"list pt: {TRACKS.pt.min():.4g}"):
        assert expected in printed
    events = read_events(path, offered(path))
    assert events.weight[0] == 2 and events.scalars["mask"][0] == 2**60 + 1


@pytest.mark.parametrize("tree", ["leaves", "packed", "split", "unsplit", "twins"])
def test_branches_of_other_shapes_are_offered(tree, monkeypatch):
    monkeypatch.setattr("jqexp.readers.recognition.table_names", lambda _: [tree])
    path = Path(__file__).parents[1] / "files/branches.root"
    np.testing.assert_allclose(ak.flatten(read_events(path, offered(path)).detector.pt), [60, 50, 70], rtol=1e-3)


def test_units_counters_and_statuses_are_offered(tmp_path):
    slots = {"pt": [[4e4, 3e4, 2e4], [5e4, 3e4, 2e4]], "eta": np.zeros((2, 3)), "phi": np.full((2, 3), 90.0)}
    slots |= {"pid": np.full((2, 3), 211), "status": [[1, 2, 1], [1, 2, 1]]}
    path = toys.write_tree(tmp_path / "a.root", {"n": [3, 1]} | {name: np.array(each) for name, each in slots.items()})
    truth = read_events(path, offered(path)).truth
    assert truth.pt.to_list() == [[40, 20], [50]] and truth.phi[0, 0] == pytest.approx(np.pi / 2)


@pytest.mark.parametrize("folders", [[""], ["DF_11/", "DF_25/"]])
def test_an_indexed_layout_is_recognised(tmp_path, folders):
    trees = {}
    for folder, rows in zip(folders, np.array_split(np.arange(12), len(folders)), strict=True):
        for name, own in (("track", TRACKS.take(rows)), ("mcparticle", MORE.take(rows[::-1]))):
            index = "fIndexCollisions" if name == "track" else "fIndexMcCollisions"
            trees[folder + name] = {
                "fIndexBCs": 0 * own.row,
                index: own.row,
                "fPt": own.pt,
                "fEta": own.eta,
                "fPhi": own.phi,
            }
        trees[f"{folder}collision"] = {"fPosZ": 1.0 * rows, "fIndexMcCollisions": np.arange(len(rows))[::-1].copy()}
        trees[f"{folder}mccollision"] = {"fWeight": 1.0 + rows[::-1]}
    path = layouts.write_trees(tmp_path / "a.root", trees)
    events = read_events(path, offered(path))
    assert events.scalars.vz.to_list() == (events.weight - 1).to_list() == list(range(12))
    assert events.detector.pt.to_list() == TRACKS.to_awkward().pt.to_list()
    assert events.truth.pt.to_list() == MORE.to_awkward().pt.to_list()


def test_a_run_is_not_taken_for_an_event_nor_a_particles_weight_for_the_events(tmp_path):
    rows = {name: getattr(TRACKS, name) for name in KINEMATICS} | {"run": 0 * TRACKS.row}
    runs.command("inspect", toys.write_tree(tmp_path / "a.root", rows), status=2)
    assert offered(toys.write_tree(tmp_path / "b.root", rows | {"iEvent": TRACKS.row}))["keys"] == ["run", "iEvent"]
    assert "weight" not in offered(
        toys.write_tree(tmp_path / "c.root", named("{}") | {"weight": TRACKS.to_awkward().pt})
    )


def test_init_passes_over_an_empty_first_file(tmp_path):
    toys.write_tree(tmp_path / "a.root", toys.branches(TRACKS.take(np.zeros(0, int))))
    toys.write_tree(tmp_path / "b.root", toys.branches(replace(TRACKS, pt=1000 * TRACKS.pt)))
    runs.command("init", tmp_path / "*.root", "--config", tmp_path / "a.yaml")
    assert 90 < runs.session(tmp_path / "a.yaml").jets("data", "reco", None).pt.max() < 140
