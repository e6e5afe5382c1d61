import subprocess
import sys
from dataclasses import replace

import awkward as ak
import numpy as np
import pytest
from energyflow import EFP, EFPSet
from support import toys

from jqexp import InputError
from jqexp.core.arrays import wrap
from jqexp.core.jets import Jets
from jqexp.core.particles import PION_MASS, Particles
from jqexp.observables import efp
from jqexp.observables.efp_program import CHAIN, DIAMOND, compile_graphs
from jqexp.observables.efps import EFPs, SingleEFP


def on_the_seam(count):
    particles = toys.sprays(count, seed=5, multiplicity=9, width=0.15)
    jets = Jets.of(particles)
    return replace(particles, phi=wrap(jets.dphi + np.pi), mass=np.full(len(particles.pt), PION_MASS))


def energyflow_rows(particles):
    return np.split(np.column_stack([particles.pt, particles.rapidity, particles.phi]), particles.offsets[1:-1])


@pytest.mark.parametrize(
    ("degree", "beta", "kappa", "normed"), [(7, 0.5, 1, True), (7, 1.3, 0.5, False), (4, 1, 2, True), (3, 2, 0, True)]
)
def test_all_efps_equal_energyflows_in_its_order(degree, beta, kappa, normed):
    particles = Particles.concatenate([on_the_seam(3), toys.rows([(5, 0, 0)], [(5, 0, 3), (2, 0.2, -3)])])
    reference = EFPSet(f"d<={degree}", measure="hadr", beta=beta, kappa=kappa, normed=normed, coords="ptyphim")
    expected = [reference.compute(row) for row in energyflow_rows(particles)]
    ours = efp(particles.to_awkward(), degree=degree, beta=beta, kappa=kappa, normed=normed)
    np.testing.assert_allclose(ours, expected, rtol=1e-9)
    assert ours.columns.is_unique


@pytest.mark.parametrize("degree", range(1, 8))
def test_the_shipped_graphs_are_energyflows(degree):
    expected = [tuple(map(tuple, graph)) for graph in EFPSet(f"d<={degree}").graphs()]
    assert list(EFPs(degree=degree).graphs().values()) == expected


@pytest.mark.parametrize("measure", [{}, {"beta": 1, "kappa": 2, "normed": False}, {"pedestal": 30}])
def test_the_two_engines_agree(measure, monkeypatch):
    jets = Particles.concatenate([on_the_seam(3), toys.rows([], [(5, 0, 0)], [(5, 0, 0.1), (2, 0.2, -0.1)])])
    ours = efp(jets.to_awkward(), degree=5, **measure)
    monkeypatch.delattr("jqexp.observables.efps.evaluate")
    np.testing.assert_allclose(efp(jets.to_awkward(), degree=5, engine="energyflow", **measure), ours, rtol=1e-9)


def test_only_its_engine_needs_energyflow():
    script = """
import sys
sys.modules["energyflow"] = None
from jqexp.observables import efp
from jqexp.workflow.provenance import versions
jets = [[{"pt": 1.0, "eta": 0.0, "phi": 0.0}]]
assert efp(jets).shape == (1, 1000) and "energyflow" not in versions()
efp(jets, engine="energyflow")
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "install jqexp's 'energyflow' extra" in done.stderr


def test_each_column_is_the_graph_that_its_name_spells():
    particles = on_the_seam(1)
    frame = efp(particles.to_awkward(), degree=7)
    assert frame.shape == (1, 1000) and frame["efp_0"][0] == pytest.approx(1)
    for name in frame.columns[1::37]:
        pieces = [[(int(a), int(b)) for a, b in piece.split("_")] for piece in name[4:].split("_x_")]
        values = [
            EFP(piece, measure="hadr", beta=0.5, coords="ptyphim")(*energyflow_rows(particles)) for piece in pieces
        ]
        assert frame[name][0] == pytest.approx(np.prod(values), rel=1e-9)


def test_a_graph_alone_and_relabelled_equals_itself_in_the_basis():
    jets, basis = Jets.of(on_the_seam(2)), EFPs(degree=7)
    relabel = np.random.default_rng(1).permutation(20).tolist()
    alone = [SingleEFP(graph=[(relabel[b], relabel[a]) for a, b in g])(jets) for g in basis.graphs().values()]
    np.testing.assert_allclose(np.transpose(alone), basis(jets), rtol=1e-10)


def test_graphs_share_their_matrix_products_and_only_k4_needs_its_kernel():
    graphs = tuple(EFPs(degree=7, connected=True).graphs().values())
    operations = compile_graphs(graphs).steps[:, 0].tolist()
    assert len(graphs) == 489 and operations.count(CHAIN) <= 16 and operations.count(DIAMOND) == 1
    assert not {CHAIN, DIAMOND} & set(compile_graphs((((0, 1), (1, 2)),)).steps[:, 0])


def test_empty_jets_give_zero_and_no_jets_give_no_rows():
    jets = toys.rows([], [(1, 0, 0)], []).to_awkward()
    assert efp(jets, degree=2).to_numpy().tolist() == [[0] * 5, [1, 0, 0, 0, 0], [0] * 5]
    assert efp(jets[:0], degree=2).shape == (0, 5)
    assert efp(ak.Array([[]]), degree=0).shape == (1, 1)


def test_a_whole_event_is_refused_at_once():
    with pytest.raises(InputError, match="at most 1,500 constituents"):
        efp(toys.embedded(toys.sprays(1)).detector.to_awkward())
