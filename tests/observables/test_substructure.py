from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import fjcontrib, toys
from support.toys import each, varied_jets

from jqexp.core.jets import Jets
from jqexp.core.particles import Particles
from jqexp.observables import nsubjettiness, shapes
from jqexp.observables.base import table
from jqexp.observables.eec import EnergyCorrelator
from jqexp.observables.efps import EFPs
from jqexp.observables.soft_drop import GroomedMass, Splittings, ThetaG, Zg
from jqexp.observables.subjettiness import NSubjettiness, Tau


@fjcontrib.needs_compiler
@pytest.mark.parametrize("m", [2, 3, 50])
def test_nsubjettiness_equals_fjcontribs(m):
    particles = varied_jets()
    expected = [fjcontrib.call("nsubjettiness", jet, [m], 3 * m - 4) for jet in each(particles)]
    # An axis that is a single particle lies 1e-16 from it, which the power 0.5 turns into 1e-8.
    np.testing.assert_allclose(nsubjettiness(particles.to_awkward(), m=m), expected, rtol=1e-9, atol=1e-7)


def test_nsubjettiness_columns_are_named_for_their_values():
    particles = Particles.concatenate([toys.rows([]), varied_jets()])
    frame = nsubjettiness(particles.to_awkward(), m=4)
    wanted = [(1, 0.5), (1, 1), (1, 2), (2, 0.5), (2, 1), (2, 2), (3, 1), (3, 2)]
    assert list(frame)[:4] == ["tau_1_b0p5", "tau_1_b1", "tau_1_b2", "tau_2_b0p5"]
    for column, (n, beta) in zip(frame, wanted, strict=True):
        np.testing.assert_allclose(frame[column], Tau(n=n, beta=beta + 1e-13)(Jets.of(particles)), atol=1e-10)
        assert np.array_equal(frame[column] == 0, particles.counts <= n)


@fjcontrib.needs_compiler
@pytest.mark.parametrize(("z_cut", "beta"), [(0.2, 0), (0.1, 1), (0.4, 0), (0.1, 2)])
def test_soft_drop_equals_fjcontribs(z_cut, beta):
    particles = varied_jets()
    expected = [fjcontrib.call("soft_drop", jet, [z_cut, beta, 0.3], 4) for jet in each(particles)]
    observables = [kind(z_cut=z_cut, beta=beta) for kind in (Zg, ThetaG, GroomedMass, Splittings)]
    np.testing.assert_allclose(table(observables, Jets.of(particles, radius=0.3)), expected, rtol=1e-7)


def test_three_particles_by_hand():
    particles = replace(toys.rows([(60, 0, 0), (20, 0.05, 0), (20, -0.2, 0)]), charge=np.array([1.0, -1, 0]))
    jet = replace(Jets.of(particles), rapidity=np.zeros(1))
    observables = [
        shapes.LeadingParticle(),
        shapes.LeadingSubjet(),
        shapes.JetCharge(kappa=1),
        shapes.Angularity(kappa=2),
    ]
    assert table(observables, jet)[0] == pytest.approx([0.6, 0.8, 0.4, 0.04 * 0.25 / 0.4])
    histogram = EnergyCorrelator().histograms(jet, np.array([0.01, 0.1, 0.22, 0.24]))
    assert histogram[0] == pytest.approx([2 * 0.6 * 0.2, 2 * 0.6 * 0.2, 0])


SAFE = [NSubjettiness(m=6), EFPs(degree=5), shapes.Angularity(alpha=2), shapes.LeadingSubjet(), ThetaG(), GroomedMass()]


def safe_values(particles):
    jets = Jets.of(particles)
    # An untagged jet is the limit of a vanishing angle and mass.
    values = np.maximum(table(SAFE, jets), 0)
    # The mass is compared squared: near zero, its root turns a rounding error of 1e-12 into 1e-6.
    values[:, -1] **= 2
    return np.hstack([values, EnergyCorrelator().histograms(jets, np.array([0.01, 0.1, 0.5]))])


@given(st.integers(0, 10_000), st.floats(0.01, 0.99))
def test_collinear_safety(seed, share):
    jets = toys.sprays(3, seed, multiplicity=25)
    split = replace(jets, pt=share * jets.pt).overlay(replace(jets, pt=(1 - share) * jets.pt))
    np.testing.assert_allclose(safe_values(split), safe_values(jets), rtol=1e-7, atol=1e-7)


@given(st.integers(0, 10_000), st.floats(-0.2, 0.2))
def test_infrared_safety(seed, shift):
    jets = toys.sprays(3, seed, multiplicity=25)
    emitted = jets.overlay(replace(jets, pt=1e-20 * jets.pt, eta=jets.eta + shift))
    np.testing.assert_allclose(safe_values(emitted), safe_values(jets), rtol=1e-7, atol=1e-7)


def test_kappa_other_than_one_is_not_collinear_safe():
    jets = toys.sprays(3)
    halves = replace(jets, pt=jets.pt / 2)
    for unsafe in (EFPs(degree=1, kappa=2), shapes.Angularity(kappa=2)):
        assert np.all(unsafe(Jets.of(halves.overlay(halves))) < 0.51 * unsafe(Jets.of(jets)))
