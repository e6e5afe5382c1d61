"""Mixed events against events that never had jets."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import toys

from jqexp.core.events import Events
from jqexp.core.particles import Particles
from jqexp.reconstruction.clustering import JetDefinition
from jqexp.reconstruction.finder import JetFinder
from jqexp.reconstruction.mixing import mixed
from jqexp.reconstruction.views import View

SUBTRACT = {"type": "constituent", "max_distance": 0.25, "max_eta": 0.9}
VIEWS = {
    "real": View(source="detector", subtract=SUBTRACT),
    "mixed": View(source="detector", subtract=SUBTRACT, mixed=True),
    "cones": View(source="detector", cone={"around": "real"}, mixed=True),
}


def events(count, seed, with_jets, v2=0.0):
    random = np.random.default_rng(seed)
    counts = random.poisson(300, count)
    total = counts.sum()
    phi = random.uniform(-np.pi, np.pi, total)
    particles = Particles.of(
        counts, pt=random.gamma(3, 0.35, total), eta=random.uniform(-0.9, 0.9, total), phi=phi - v2 * np.sin(2 * phi)
    )
    if with_jets:
        sprays = toys.sprays(count, seed)
        particles = sprays.select(sprays.row % 10 == 0).overlay(particles)
    ids = np.arange(count, dtype=np.uint64)
    return Events(ids, ids, np.ones(count), {}, Particles.of(np.zeros(count, int)), particles)


def finder(of_events):
    return JetFinder(of_events, VIEWS, JetDefinition(min_pt=10, max_eta=0.5))


def test_their_jets_are_as_many_per_event_as_the_background_makes_alone():
    alone = finder(events(1200, 1, with_jets=False))("real").jets
    found = finder(events(2400, 2, with_jets=True))("mixed").jets
    assert len(alone) > 100 and found.pt.max() < 40
    assert found.weight.sum() / 2400 == pytest.approx(len(alone) / 1200, rel=0.3)


def test_they_keep_the_flow():
    phi = mixed(events(100, 3, with_jets=False, v2=0.1)).detector.phi
    assert np.cos(2 * phi).mean() == pytest.approx(0.1, abs=0.015)


@given(st.integers(0, 80), st.sampled_from(["mixed", "cones"]))
def test_they_owe_nothing_to_the_chunks_and_keep_their_events(cut, view):
    whole = events(80, 4, with_jets=True)
    found = finder(whole)(view)
    parts = [finder(whole.take(rows))(view).jets.pt for rows in np.split(np.arange(80), [cut])]
    np.testing.assert_allclose(np.concatenate(parts), found.jets.pt)
    assert len(found.jets) > 0 and found.jets.pt.max() < 80
    np.testing.assert_array_equal(whole.id[found.event], found.jets.event)
