from dataclasses import replace

import awkward as ak
import h5py
import numpy as np
import pytest
from support import layouts, toys
from typer.testing import CliRunner

from jqexp import InputError, read_events
from jqexp.cli import app
from jqexp.config.document import Document
from jqexp.core.particles import PION_MASS
from jqexp.core.plugins import make_plugin
from jqexp.readers import flat, rows
from jqexp.readers.selection import Selection
from jqexp.readers.survey import survey
from jqexp.reconstruction.clustering import JetDefinition
from jqexp.reconstruction.finder import JetFinder
from jqexp.reconstruction.views import View

SPRAYS = toys.sprays(20)
PARTICLES = replace(SPRAYS, mass=np.full(len(SPRAYS.pt), PION_MASS)).select(~np.isin(SPRAYS.row, (0, 7, 19)))
SOFTER = replace(PARTICLES, pt=0.9 * PARTICLES.pt)
CENTRALITY = np.arange(20) / 2
POLAR = {"pt": "pt", "eta": "eta", "phi": "phi"}


def in_mev(path):
    return toys.write_tree(path, toys.branches(replace(PARTICLES, pt=1000 * PARTICLES.pt, mass=1000 * PARTICLES.mass)))


def one_table(path, order=slice(None)):
    columns = {"event": PARTICLES.row, "weight": 1.0 + 0 * PARTICLES.pt} | {
        name: getattr(PARTICLES, name) for name in POLAR
    }
    return layouts.write_trees(path, {"particles": {name: values[order] for name, values in columns.items()}})


WRITERS = {
    "TTree": lambda path: toys.write_tree(path, toys.branches(PARTICLES)),
    "RNTuple": lambda path: toys.write_tree(path, toys.branches(PARTICLES), rntuple=True),
    "MeV": in_mev,
    "flat": one_table,
    "hiforest": lambda path: layouts.hiforest(path, PARTICLES, CENTRALITY),
    "new hiforest": lambda path: layouts.hiforest(path, PARTICLES, CENTRALITY, PARTICLES, new_names=True),
    "alice_run2": lambda path: layouts.alice_run2(path, PARTICLES, CENTRALITY, cycles=2),
    "alice_o2": lambda path: layouts.alice_o2(path, PARTICLES, CENTRALITY, PARTICLES, cycles=2),
    "HepMC 3": lambda path: layouts.hepmc(path.with_suffix(".hepmc"), PARTICLES),
    "HepMC 2": lambda path: layouts.hepmc(path.with_suffix(".hepmc.gz"), PARTICLES, 2, "MEV"),
}


def jets_of(events):
    jets = JetFinder(events, {"v": View(source="detector")}, JetDefinition())("v").jets
    return np.column_stack([jets.pt, jets.eta, jets.phi, jets.total.mass, jets.particles.counts])


def inspected(path):
    result = CliRunner().invoke(app, ["inspect", str(path)])
    assert result.exit_code == 0, result.output
    return Document.parse(result.stdout, "inspect").data["reader"]


@pytest.mark.parametrize("layout", WRITERS)
def test_every_layout_is_recognised_and_gives_the_same_jets_in_any_chunks(layout, tmp_path, monkeypatch):
    for module in (flat, rows):
        monkeypatch.setattr(module, "ROWS_AT_ONCE", 23)
    path = WRITERS[layout](tmp_path / "a.root")
    found = survey([str(path)], make_plugin(inspected(path), "reader"))
    (file,) = found.require()
    chunks = [file.read(found.reader, start, min(start + 3, file.entries)) for start in range(0, file.entries, 3)]
    ours, expected = np.concatenate([jets_of(Selection()(chunk)) for chunk in chunks]), jets_of(toys.events(PARTICLES))
    assert file.entries == (17 if layout == "flat" else 20)
    np.testing.assert_allclose(ours[np.argsort(ours[:, 0])], expected[np.argsort(expected[:, 0])], rtol=1e-7)


@pytest.mark.parametrize("preset", ["hiforest", "alice_run2", "alice_o2"])
def test_levels_and_scalars_stay_with_their_event(preset, tmp_path):
    events = read_events(getattr(layouts, preset)(tmp_path / "a.root", SOFTER, CENTRALITY, PARTICLES), {"type": preset})
    row = (2 * events.scalars.centrality.to_numpy()).astype(int)
    np.testing.assert_allclose(ak.sum(events.truth.pt, axis=1), PARTICLES.sum(PARTICLES.pt)[row])
    np.testing.assert_allclose(ak.sum(events.detector.pt, axis=1), SOFTER.sum(SOFTER.pt)[row])
    assert sorted(row) == list(range(20)) and set(events.weight.to_list()) == {1 if preset == "alice_run2" else 0.5}
    if preset == "alice_o2":
        np.testing.assert_allclose(events.scalars.pthat, 100 + row / 1e3)


def test_a_presets_names_can_be_overridden(tmp_path):
    path = layouts.hiforest(tmp_path / "a.root", PARTICLES, CENTRALITY, PARTICLES)
    events = read_events(path, {"type": "hiforest", "detector": {"phi": "pfEta"}, "weight": None, "truth": None})
    assert events.detector.phi.to_list() == events.detector.eta.to_list()
    assert "truth" not in events.fields and ak.all(events.weight == 1)
    with pytest.raises(InputError, match="did you mean 'phi'"):
        read_events(path, {"type": "hiforest", "detector": {"phii": "pfEta"}})


def test_data_and_simulation_are_not_mixed_in_one_sample(tmp_path):
    paths = [
        layouts.hiforest(tmp_path / f"{n}.root", PARTICLES, CENTRALITY, truth)
        for n, truth in enumerate((None, PARTICLES))
    ]
    with pytest.raises(InputError, match=r"1\.root: its trees or branches differ"):
        read_events(paths, "hiforest")


def test_keys_that_come_back_are_merged_only_on_request(tmp_path):
    path = one_table(tmp_path / "a.root", np.random.default_rng(1).permutation(len(PARTICLES.pt)))
    reader = {"type": "flat", "tree": "particles", "keys": "event", "truth": POLAR}
    with pytest.raises(InputError, match="comes back after other events"):
        read_events(path, reader)
    assert sorted(ak.num(read_events(path, reader | {"scattered": True}).truth)) == sorted(
        filter(None, PARTICLES.counts)
    )


@pytest.mark.parametrize("suffix", ["npz", "h5"])
def test_padded_jets(suffix, tmp_path):
    padded = np.array(
        [[[50, 0.1, 6.0, 211], [5, 0.2, 6.1, 22], [0, 0, 0, 0]], [[70, 0, 1, 22], [0, 0, 0, 0], [0, 0, 0, 0]]]
    )
    path, name = tmp_path / f"a.{suffix}", "hard_R0.4_pt[100.0, 125.0]_Rmax0"
    if suffix == "npz":
        np.savez(path, X=padded, y=np.array([1, 0]))
    else:
        with h5py.File(path, "w") as file:
            file[f"X_four_vectors_{name}"], file[f"y_{name}"] = padded, np.array([1, 0])
    spelt = {"type": "padded", "particles": "X" if suffix == "npz" else "X_four_vectors_hard_R0.4_pt[100, 125]_Rmax0"}
    for reader in (inspected(path), spelt):
        events = read_events(path, reader)
        assert (events.truth.pt.to_list(), events.scalars.label.to_list()) == ([[50, 5], [70]], [1, 0])


@pytest.mark.parametrize(
    ("name", "count", "expected"),
    [
        ("pfnano.root", 10, {"detector": (18_197, 42_385.816), "truth": (4_528, 34_028.824)}),
        ("pfnano_rntuple.root", 10, {"detector": (18_197, 42_385.816), "truth": (4_528, 34_028.824)}),
        ("delphes.root", 10, {"truth": (5_885, 7_063.217), "detector": (818 + 520 + 760, 5_360.546)}),
        ("jetscape_final_state_v2.dat", 50, {"truth": (18_864, 10_671.976), "holes": (14_614, 8_907.307)}),
        ("jetscape_pbpb.hepmc", 10, {"truth": (1_338, 1_015.053)}),
        ("pythia_hepmc2_last_event.hepmc", 1, {"truth": (556, 585.706)}),
        ("pythia_pthat120.pu14", 100, {"truth": (26_609, 44_359.017)}),
        ("jewel_vacuum.hepmc.gz", 30, {"truth": (6_313, None), "holes": (0, None)}),
        ("jewel_medium_norecoil.hepmc.gz", 30, {"truth": (4_396, None), "holes": (0, None)}),
        ("jewel_medium_recoil.hepmc.gz", 30, {"truth": (64_748, None), "holes": (35_416, None)}),
    ],
)
def test_real_files_give_their_known_counts_and_sums(reference_data, name, count, expected):
    path = reference_data / "formats" / name
    events = read_events(path, inspected(path))
    assert len(events) == count
    for level, (particles, total) in expected.items():
        assert ak.count(events[level].pt) == particles
        assert total is None or ak.sum(events[level].pt) == pytest.approx(total, rel=1e-6)
