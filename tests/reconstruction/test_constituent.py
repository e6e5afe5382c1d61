from dataclasses import replace

import awkward as ak
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import fjcontrib, toys

from jqexp import InputError
from jqexp.core.arrays import wrap
from jqexp.core.particles import PION_MASS
from jqexp.reconstruction import ConstituentSubtraction, IterativeConstituentSubtraction, SoftKiller


def crowded_event(seed, dn_deta=600):
    """Massive particles beyond the subtractor's acceptance and above its pT limit, numbered by `pid`."""
    event = toys.embedded(toys.sprays(1, seed, multiplicity=5, pt=(400, 500)), seed, dn_deta=dn_deta, max_eta=2.3)
    count = len(event.detector.pt)
    return replace(event.detector, mass=np.full(count, PION_MASS), pid=np.arange(count))


def assert_same_particles(ours, reference):
    assert np.array_equal(ours.pid, np.flatnonzero(reference[:, 0] > 1e-12))
    expected = reference[ours.pid]
    # fjcontrib sizes its ghosts with nine digits of pi, which adds up over some thousand GeV.
    np.testing.assert_allclose(ours.pt, expected[:, 0], rtol=0, atol=1e-5)
    np.testing.assert_allclose(ours.rapidity, expected[:, 1], atol=1e-9)
    np.testing.assert_allclose(wrap(ours.phi - expected[:, 2]), 0, atol=1e-9)
    np.testing.assert_allclose(ours.mass, expected[:, 3], atol=1e-4)


@fjcontrib.needs_compiler
@pytest.mark.parametrize("alpha", [0, 0.5, 1, 2, -1])
@pytest.mark.parametrize("distance", [0.05, 0.25, 1.0, 4.0])
def test_agrees_with_fjcontrib_particle_by_particle(distance, alpha):
    subtractor = ConstituentSubtraction(max_distance=distance, alpha=alpha)
    event = crowded_event(7, dn_deta=2500 if distance < 1 else 500)
    assert event.pt.max() > subtractor.max_pt
    assert_same_particles(subtractor.subtract(event), fjcontrib.constituent(event, subtractor))


@fjcontrib.needs_compiler
@given(st.integers(0, 1000), st.floats(0.3, 2.2), st.floats(0.003, 0.2), st.floats(0.3, 1.5), st.floats(0.1, 0.7))
def test_agrees_with_fjcontrib_on_any_grid(seed, max_eta, ghost_area, grid_size, distance):
    subtractor = ConstituentSubtraction(
        max_eta=max_eta, ghost_area=ghost_area, grid_size=grid_size, max_distance=distance
    )
    event = crowded_event(seed)
    assert_same_particles(subtractor.subtract(event), fjcontrib.constituent(event, subtractor))


@fjcontrib.needs_compiler
@pytest.mark.parametrize("removal", [True, False])
@pytest.mark.parametrize(
    ("distances", "alphas"), [([0.2, 0.1], None), ([0.1, 0.3], [1, 0]), ([0.1, 0.15, 0.2], [0, 1, 2])]
)
def test_iterative_subtraction_agrees_with_fjcontrib(distances, alphas, removal):
    subtractor = IterativeConstituentSubtraction(max_distances=distances, alphas=alphas, ghost_removal=removal)
    event = crowded_event(3, dn_deta=1500)
    assert_same_particles(subtractor.subtract(event), fjcontrib.iterative(event, subtractor))


@fjcontrib.needs_compiler
@given(st.integers(0, 1000), st.floats(0.5, 2.2), st.floats(0.08, 0.8))
def test_soft_killer_agrees_with_fjcontrib(seed, max_eta, grid_size):
    subtractor, event = SoftKiller(max_eta=max_eta, grid_size=grid_size), crowded_event(seed)
    assert_same_particles(subtractor.subtract(event), fjcontrib.soft_killer(event, subtractor))


def test_either_phi_convention_gives_the_same_result():
    event = crowded_event(1)
    signed, positive = (
        ConstituentSubtraction().subtract(e) for e in (event, replace(event, phi=event.phi % (2 * np.pi)))
    )
    np.testing.assert_allclose(signed.pt, positive.pt, atol=1e-9)


def test_array_call_keeps_empty_events_and_leaves_its_argument_alone():
    event = crowded_event(2).to_awkward()[["pt", "eta", "phi"]]
    particles = ak.concatenate([event[:, :0], event, event[:, :3]])
    before = particles.to_list()
    left = ConstituentSubtraction(max_distance=0.25, alpha=0, ghost_area=0.01, max_eta=2.0, grid_size=1.0)(particles)
    assert particles.to_list() == before
    assert len(left[0]) == 0 and 0 < len(left[1]) < len(event[0]) / 2
    assert left[2].pt.to_list() == particles[2].pt.to_list()
    assert ConstituentSubtraction()(event[0]).to_list() == left[1].to_list()


@pytest.mark.parametrize("bad", [np.nan, np.inf, -1.0])
def test_array_call_refuses_impossible_momenta(bad):
    with pytest.raises(InputError):
        ConstituentSubtraction()(ak.Array([[{"pt": bad, "eta": 0.0, "phi": 0.0}]]))
