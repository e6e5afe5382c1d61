from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import toys

from jqexp.core.arrays import wrap
from jqexp.core.jets import Jets
from jqexp.core.streams import slice_of
from jqexp.learning.folds import Folds, fit_fold
from jqexp.learning.packing import momentum_fractions, pairwise_features
from jqexp.learning.particle_classifiers import EFN, PFN
from jqexp.observables.efps import SingleEFP
from jqexp.observables.shapes import Girth
from jqexp.statistics import auc

JETS = Jets.concatenate([toys.jets(1000, seed=1, width=0.05), toys.jets(1000, seed=2, multiplicity=20)])
LABELS = np.arange(2000) < 1000
FOLDS = Folds(LABELS, np.ones(2000), slice_of(np.arange(2000, dtype=np.uint64), 1), 3, 1)
SMALL = {"phi": [16, 16], "f": [16], "epochs": 8}


@pytest.fixture(scope="module")
def fitted():
    return {network.type: (network, fit_fold(network, JETS, FOLDS, 0)) for network in (PFN(**SMALL), EFN(**SMALL))}


def scores(fitted, name, particles):
    network, fit = fitted[name]
    return network.score(fit.parameters, Jets.of(particles), np.arange(len(particles)))


def test_networks_learn_at_least_what_girth_knows_and_only_the_pfn_counts(fitted):
    rows = FOLDS.held_out(0)
    girth = auc(-Girth()(JETS)[rows], LABELS[rows]).value
    pfn, efn = (auc(fit.scores, LABELS[rows]).value for _, fit in fitted.values())
    assert pfn > efn > girth - 0.01


def test_only_the_efn_is_infrared_and_collinear_safe(fitted):
    particles = toys.sprays(50, seed=3)
    share = np.random.default_rng(1).random(len(particles.pt))
    split = replace(particles, pt=share * particles.pt).overlay(replace(particles, pt=(1 - share) * particles.pt))
    soft = particles.overlay(replace(particles, pt=1e-9 * particles.pt, eta=particles.eta + 0.2))
    for emitted in (split, soft):
        np.testing.assert_allclose(scores(fitted, "efn", emitted), scores(fitted, "efn", particles), atol=1e-4)
        assert np.abs(scores(fitted, "pfn", emitted) - scores(fitted, "pfn", particles)).mean() > 0.1


def test_efn_training_is_collinear_safe_too(fitted):
    halves = replace(JETS.particles, pt=JETS.particles.pt / 2)
    short = EFN(**SMALL | {"epochs": 1})
    whole, split = (fit_fold(short, jets, FOLDS, 0).scores for jets in (JETS, Jets.of(halves.overlay(halves))))
    # Training amplifies the rounding of single precision.
    assert np.std(split - whole) < 2e-3 * np.std(whole)


def test_scores_ignore_rotations_order_and_other_jets(fitted):
    particles = toys.sprays(30, seed=4)
    expected = scores(fitted, "pfn", particles)
    turned = replace(particles, phi=wrap(particles.phi + 2.5))
    backwards = turned.gather(np.arange(len(turned.pt))[::-1], turned.counts[::-1])
    np.testing.assert_allclose(scores(fitted, "pfn", backwards)[::-1], expected, atol=1e-4)
    emptied = scores(fitted, "pfn", particles.select(particles.row < 28))
    np.testing.assert_allclose(emptied[:28], expected[:28], atol=1e-4)
    assert emptied[28] == emptied[29]


@pytest.mark.parametrize("name", ["pfn", "efn"])
def test_scores_ignore_a_rotation_about_the_jets_axis(fitted, name):
    jets = toys.jets(30, seed=4, width=0.03, max_eta=0)
    row = jets.particles.row
    place = (jets.dy + 1j * jets.dphi) * np.exp(1j)
    turned = replace(jets.particles, eta=jets.eta[row] + place.real, phi=wrap(jets.phi[row] + place.imag))
    np.testing.assert_allclose(scores(fitted, name, turned), scores(fitted, name, jets.particles), atol=0.02)


def test_neighbourhoods_sum_to_efps(monkeypatch):
    for floor in ("_LEAST_MOMENT", "_LEAST_PRODUCT"):
        monkeypatch.setattr(f"jqexp.learning.neighbourhoods.{floor}", 1e-12)
    roots, by_roots, by_distances, by_pairs, pairs = np.exp(pairwise_features(JETS)[:5])
    distances = by_roots * roots**2
    for per_particle, efp in (
        (roots, SingleEFP(beta=0.5)),
        (pairs, SingleEFP(beta=0.5)),
        (distances, SingleEFP(beta=1)),
        (by_distances * distances**2, SingleEFP(beta=2)),
        (by_pairs * roots * pairs, SingleEFP(beta=0.5, graph=[[0, 1], [1, 2]])),
    ):
        np.testing.assert_allclose(JETS.particles.sum(momentum_fractions(JETS) * per_particle), efp(JETS), rtol=1e-3)


def test_weights_reach_the_training():
    # Two copies of the same jets differ only in their weights, which favour narrow jets in the first.
    jets, girth = Jets.concatenate([JETS, JETS]), Girth()(JETS)
    weights = np.concatenate([np.exp(-30 * girth), np.ones(2000)])
    folds = Folds(np.arange(4000) < 2000, weights, np.tile(FOLDS.slices, 2), 3, 1)
    learned = fit_fold(EFN(**SMALL), jets, folds, 0).scores
    assert np.corrcoef(learned, np.tile(girth, 2)[folds.held_out(0)])[0, 1] < -0.8


def test_training_is_reproducible(fitted):
    network, fit = fitted["efn"]
    np.testing.assert_allclose(fit_fold(network, JETS, FOLDS, 0).scores, fit.scores, atol=1e-5)


@given(st.integers(2, 10), st.integers(0, 100))
def test_no_event_is_on_two_sides_of_a_split(count, seed):
    groups = np.repeat(np.arange(300, dtype=np.uint64), 2)
    folds = Folds(groups % 2 == 0, np.ones(600), slice_of(groups, seed), count, seed)
    assert sorted(np.concatenate([folds.held_out(fold) for fold in range(count)])) == list(range(600))
    for fold in range(count):
        lesson = folds.lesson(fold)
        sides = [set(groups[rows]) for rows in (lesson.training, lesson.validation, folds.held_out(fold))]
        assert sum(map(len, sides)) == len(set.union(*sides)) == 300
