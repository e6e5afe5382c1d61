"""What each experiment's and generator's own code takes for a particle, a hole and a collision."""

import awkward as ak
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import layouts, toys

from jqexp import InputError, read_events
from jqexp.core.particles import Particles
from jqexp.readers.holes import subtract_holes
from jqexp.readers.selection import Selection


def from_text(tmp_path, reader, text):
    (tmp_path / "a").write_text(text)
    return read_events(tmp_path / "a", reader)


def net_pt(events):
    return Selection()(events).truth.pt.sum()


def o2(path, selections=(0b10,), **collisions):
    """Two collisions with these tracks each, of 1, 2, 3... GeV. The second is a gap event."""
    count = len(selections)
    tracks = {"fPt": np.tile(1.0 + np.arange(count), 2), "fEta": np.zeros(2 * count), "fPhi": np.ones(2 * count)}
    tracks |= {"fIndexJCollisions": np.repeat([0, 1], count), "fTrackSel": np.tile(np.array(selections, "u1"), 2)}
    particles = {
        "fIndexJMcCollisions": [0, 0, 0, 1],
        "fPt": [10.0, 20, 40, 80],
        "fEta": np.zeros(4),
        "fPhi": np.ones(4),
        "fPdgCode": [-211, 21, 2212, 211],
        "fFlags": np.array([0b100, 0, 0b001, 0b100], "u1"),
    }
    trees = {
        "O2jcollision": {"fPosZ": np.zeros(2)} | {name: np.full(2, value) for name, value in collisions.items()},
        "O2jtrack": tracks,
        "O2jmcparticle": particles,
        "O2jmccollision": {"fGetSubGeneratorId": [1, 0], "fPtHard": [999.0, 5], "fXsectGen": [2e9, 2e9]},
        "O2jmccollisionlb": {"fIndexJMcCollisions": [0, 1]},
    }
    return layouts.write_trees(path, {f"DF_1/{name}": columns for name, columns in trees.items()})


def test_o2_truth_is_the_physical_primaries_of_all_but_gap_events(tmp_path):
    events = read_events(o2(tmp_path / "a.root", fCentFT0M=-1.0, fCentFT0C=7.0), "alice_o2")
    assert events.truth[["pt", "charge"]].to_list() == [[{"pt": 10, "charge": -1}]]
    assert np.isnan(events.scalars.pthat[0]) and np.isnan(events.scalars.centrality[0])
    assert events.scalars.centrality_ft0c[0] == 7
    assert events.scalars.cross_section[0] == pytest.approx(2)
    assert len(Selection(events="centrality < 10")(events)) == len(Selection(events="not centrality > 10")(events)) == 0


@pytest.mark.parametrize(
    ("collisions", "selections", "keys", "hybrid_pt"),
    [
        ({"fCentrality": 5.0}, (0b01000, 0b10000), {}, [1]),
        ({"fCentrality": 5.0, "fTrackOccupancyInTimeRange": 0}, (0b01000, 0b10000), {}, [2]),
        ({"fCentrality": 5.0}, (0b01000, 0b10000), {"hybrid_bit": 4}, [2]),
        ({"fCentFT0M": 5.0}, (0b10000, 0b10000), {}, [1, 2]),
        ({"fCentFT0M": 5.0}, (0b10000, 0b110000), {}, [2]),
        ({"fCentFT0M": 5.0}, (0b10000, 0b110000), {"require_bit_5": False}, [1, 2]),
    ],
)
def test_o2_tracks_follow_the_bits_of_the_files_age(tmp_path, collisions, selections, keys, hybrid_pt):
    events = read_events(o2(tmp_path / "a.root", selections, **collisions), {"type": "alice_o2", **keys})
    assert events.scalars.centrality.to_list() == [5]
    assert Selection(detector="hybrid_track")(events).detector.pt.tolist() == hybrid_pt


@pytest.mark.parametrize(("extra", "masses"), [({}, [0.13957, 0]), ({"pfM": [[0.5, 0.0]]}, [0.5, 0])])
def test_a_pp_forest_has_massless_photons_its_own_filter_and_one_sub_event(tmp_path, extra, masses):
    angles = [[0.1, 0.2]]
    generated = {"pt": [[5.0, 6]], "eta": angles, "phi": angles, "pdg": [[2212, 22]], "sube": [[-999, -999]]}
    trees = {
        "hiEvtAnalyzer/HiTree": {"vz": [0.0], "hiBin": [-1]},
        "skimanalysis/HltTree": {"pPAprimaryVertexFilter": [1]},
        "pfcandAnalyzer/pfTree": {"pfPt": [[5.0, 6]], "pfEta": angles, "pfPhi": angles, "pfId": [[1, 4]]} | extra,
        "HiGenParticleAna/hi": generated,
    }
    read = read_events(layouts.write_trees(tmp_path / "a.root", trees), "hiforest")
    events = Selection(events="pprimaryVertexFilter", truth="sube == 0")(read)
    np.testing.assert_allclose(events.detector.mass, masses)
    np.testing.assert_allclose(events.truth.mass, [0.93827, 0], atol=1e-5)
    del trees["skimanalysis/HltTree"]
    assert len(read_events(layouts.write_trees(tmp_path / "b.root", trees), "hiforest")) == 1


@pytest.mark.parametrize(("name", "hole"), [("status", -1), ("Status", 3)])
def test_pyjetty_holes_are_subtracted(tmp_path, name, hole):
    rows = {"run_number": [1, 1], "ev_id": [0, 0], "ParticlePt": [50.0, 2], "ParticleEta": [0.0, 0.1]}
    rows |= {"ParticlePhi": [1.0, 1], "ParticlePID": [-211, 21], name: [1, hole]}
    events = read_events(layouts.write_trees(tmp_path / "a.root", {"tree_Particle_gen": rows}), "alice_run2")
    assert net_pt(events) == pytest.approx(48)
    assert events.truth.charge.to_list() == [[-1]]


@pytest.mark.parametrize("status", [-1, -811, -822])
@pytest.mark.parametrize("header", ["#\t0\tEvent1ID\t2", "# Event 1 weight 1 N_hadrons 2"])
def test_any_negative_jetscape_status_is_a_hole(tmp_path, status, header):
    event = f"{header}\n0 211 811 50 50 0 0\n1 211 {status} 2 2 0 0\n"
    events = from_text(tmp_path, "jetscape", 2 * event)
    assert len(events) == 2 and net_pt(events) == pytest.approx(96)


def test_jetscapes_scalars_are_kept(tmp_path):
    text = "# Event 1 weight 3 EPangle 0 N_hadrons 1 centrality 7.5 pt_hat 120\n0 211 0 5 5 0 0\n# sigmaGen 2e-5\n"
    events = from_text(tmp_path, "jetscape", text)
    assert events.scalars.to_list() == [{"centrality": 7.5, "cross_section": 2e-5, "pthat": 120}]


@pytest.mark.parametrize("reader", ["hybrid", "pu14"])
def test_the_hybrid_models_labels(tmp_path, reader):
    labelled = {0: 64, 1: 8, 2: 4, 3: 1, -2: 100}
    lines = [f"{pt} 0 0 0 211 {label}\n" for label, pt in labelled.items()]
    events = from_text(tmp_path, reader, "".join(["# event 0\nweight 0.5 cross 3 X 0 Y 0\n", *lines, "end\n"]))
    assert net_pt(events) == 64 + 8 - 4 - 1
    assert (events.weight[0], events.scalars.cross_section[0]) == (0.5, 3)


def hepmc2(particles, weights=(("0", 1.0),)):
    """`particles` are (pid, pT, status), all along x and without children."""
    names = " ".join(f'"{name}"' for name, _ in weights)
    values = " ".join(str(value) for _, value in weights)
    lines = [
        "HepMC::IO_GenEvent-START_EVENT_LISTING",
        f"E 1 0 0 0 0 0 0 1 0 0 0 {len(weights)} {values}",
        f"N {len(weights)} {names}",
        "U GEV MM",
        "C 4e9 1",
        f"V -1 0 0 0 0 0 0 {len(particles)} 0",
        *(f"P {n + 1} {pid} {pt} 0 0 {pt} 0 {status} 0 0 0 0" for n, (pid, pt, status) in enumerate(particles)),
    ]
    return "\n".join([*lines, "HepMC::IO_GenEvent-END_EVENT_LISTING\n"])


@pytest.mark.parametrize(
    ("pid", "status", "change"),
    [
        *((211, status, 2) for status in (1, 11, 27, 83, 91, 811)),
        *((211, status, -2) for status in (-1, -811)),
        (21, 11, 0),
        (211, 2, 0),
        (21, 3, -2),
    ],
)
def test_hepmc_statuses_of_jetscape_and_jewel(tmp_path, pid, status, change):
    events = from_text(tmp_path, "hepmc", hepmc2([(211, 50, 1), (pid, 2, status)]))
    assert net_pt(events) == pytest.approx(50 + change)
    assert events.scalars.cross_section[0] == pytest.approx(4)


def test_the_nominal_weight_is_found_by_its_name_or_asked_for(tmp_path):
    particles = [(211, 50, 1)]
    assert from_text(tmp_path, "hepmc", hepmc2(particles, [("MUR=2", 7), ("Weight", 2)])).weight[0] == 2
    unclear = hepmc2(particles, [("a", 7), ("b c", 2)])
    assert from_text(tmp_path, {"type": "hepmc", "weight": "b c"}, unclear).weight[0] == 2
    with pytest.raises(InputError, match="which weight is the nominal one"):
        from_text(tmp_path, "hepmc", unclear)


def test_a_file_whose_events_all_come_out_empty_is_refused(tmp_path):
    with pytest.raises(InputError, match="come out without truth particles"):
        from_text(tmp_path, "hepmc", hepmc2([(21, 50, 2)]))
    path = toys.write_tree(tmp_path / "a.root", toys.branches(toys.sprays(20)))
    with pytest.raises(InputError, match="come out without truth particles"):
        read_events(path, toys.READER | {"truth": toys.READER["truth"] | {"where": "pt > 1e4"}})


@given(st.floats(-2, 2), st.floats(0.1, 0.9), st.floats(0, 3))
def test_a_hole_along_a_particle_takes_away_its_four_momentum(eta, share, mass):
    particle = Particles.of([1], pt=10, eta=eta, phi=1, mass=mass)
    hole = Particles.of([1], pt=10 * share, eta=eta, phi=1, mass=mass * share)
    left = subtract_holes(particle, hole, 1e-3)
    np.testing.assert_allclose(left.four_momenta(), (1 - share) * np.array(particle.four_momenta()), atol=1e-9)


def test_a_parton_along_the_beam_is_no_error(tmp_path):
    columns = {"pt": [[0.0, 50]], "eta": [[1e11, 0.5]], "phi": [[0.0, 1]]}
    events = read_events(
        toys.write_tree(tmp_path / "a.root", columns), {"type": "jagged", "truth": {k: k for k in columns}}
    )
    assert net_pt(events) == ak.sum(events.truth.pt) == 50
