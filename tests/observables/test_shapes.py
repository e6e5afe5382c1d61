from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import toys

from jqexp.core.arrays import wrap
from jqexp.core.jets import Jets
from jqexp.observables.hard_core import HardCore
from jqexp.observables.shapes import Girth, Mass, Multiplicity, Ptd, Thrust

SHAPES = [Girth(), Thrust(), Multiplicity(), Mass(), Ptd()]


def test_two_equal_prongs_across_the_phi_seam():
    jet = Jets.of(toys.rows([(50, 0.5, np.pi - 0.1), (50, 0.5, 0.1 - np.pi)]))
    z = 1 / np.cos(0.1)
    expected = [0.1 * z, 0.01 * z, 2, 100 * np.sin(0.1), np.sqrt(0.5)]
    assert [shape(jet)[0] for shape in SHAPES] == pytest.approx(expected, rel=1e-6)


@given(st.floats(-7, 7), st.floats(-2, 2))
def test_invariance_under_rotations_and_longitudinal_boosts(turn, boost):
    particles = toys.sprays(20)
    moved = Jets.of(replace(particles, phi=wrap(particles.phi + turn), eta=particles.eta + boost))
    for shape in SHAPES:
        np.testing.assert_allclose(shape(moved), shape(Jets.of(particles)), rtol=1e-7)


def test_an_empty_cone_gives_zero():
    assert [shape(Jets.of(toys.rows([]))).tolist() for shape in SHAPES] == [[0]] * 5


def test_the_hard_core_ignores_soft_particles_and_the_axis_that_they_move():
    hard = [(60, 0.0, 1.0), (60, 0.0, 1.04)]
    bare, dressed, empty = HardCore()(Jets.of(toys.rows(hard, [*hard, *[(2.9, 0.3, 1.2)] * 9], [(2, 0, 0)])))
    np.testing.assert_allclose(dressed, bare)
    assert bare[0] == pytest.approx(0.02, rel=1e-3) and not empty.any()
