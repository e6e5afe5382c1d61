"""Tags, small jets, cuts in rapidity and the cones that measure a background, on events made by hand."""

from dataclasses import replace

import numpy as np
import pytest
from support import toys

from jqexp.core.particles import Particles
from jqexp.reconstruction.clustering import JetDefinition
from jqexp.reconstruction.finder import JetFinder
from jqexp.reconstruction.fragments import BackgroundProbability
from jqexp.reconstruction.views import View

JETS = JetDefinition(radius=0.4, max_eta=1.0, min_pt=10)


def found(events, definition=JETS, is_embedded=False, **keys):
    views = {
        "v": View.model_validate({"from": "detector"} | keys),
        "cone": View(source="detector", cone={"around": "v"}),
    }
    pool_tracks = BackgroundProbability.of(toys.rows([])) if is_embedded else None
    finder = JetFinder(events, views, definition, pool_tracks=pool_tracks)
    assert np.array_equal(finder("cone").is_tagged, finder("v").is_tagged)
    assert finder("cone").jets.scalars.keys() == finder("v").jets.scalars.keys()
    return finder("v")


THREE_JETS = [(120, 0, 3.0), (70, 0.2, 0.0), (30, -0.3, 2.0)]


def test_a_leading_jet_tags_its_event_even_without_a_partner():
    events = toys.events(toys.rows(THREE_JETS, [(150, 0, 0)], [(250, 0, 0), (110, 0, 3)], [(300, 1.5, 0), (110, 0, 3)]))
    tag = {"type": "leading_jet", "pt": [100, 200]}
    every = found(events, tag=tag)
    assert every.is_tagged.tolist() == [True, True, False, True]
    assert every.jets.pt == pytest.approx([70, 30])
    assert every.jets.scalars["tag_pt"] == pytest.approx([120, 120])
    assert found(events, tag=tag | {"min_dphi": 2.75}).jets.pt == pytest.approx([70])
    assert found(events, tag=tag | {"only_hardest": True}).jets.pt == pytest.approx([70])


def test_a_dijet_is_the_two_hardest_jets_and_a_hadrons_partner_the_hardest_opposite_one():
    events = toys.events(
        toys.rows([(150, 0, 0), (100, 0, 2.2), (60, 0, -3.1)], [(150, 0, 0), (120, 0, 3), (50, 0.9, 3)])
    )
    tag = {"pt": [130, 200], "min_dphi": 2.75, "only_hardest": True}
    dijets = found(events, tag=tag | {"type": "leading_jet"})
    assert dijets.jets.pt == pytest.approx([120]) and dijets.is_tagged.all()
    assert found(events, tag=tag | {"type": "hadron"}).jets.pt == pytest.approx([60, 120])


def test_a_trigger_hadron_is_drawn_evenly_and_alike_at_both_levels():
    random = np.random.default_rng(1)
    eta, phi = random.uniform(-0.9, 0.9, (2, 9000))
    truth = Particles.of(
        np.full(3000, 3), pt=np.tile([21, 22, 23], 3000), eta=eta, phi=phi + np.tile([0, 0.1, 2], 3000)
    )
    partner = toys.rows(*[[(60, 0, -2.2)]] * 3000)
    # The detector lists its tracks in another order, and moves them a little.
    reversed_tracks = truth.gather(np.arange(9000).reshape(-1, 3)[:, ::-1].ravel(), truth.counts)
    detector = replace(reversed_tracks, phi=reversed_tracks.phi + random.normal(0, 3e-4, 9000))
    events = replace(toys.events(truth.overlay(partner)), detector=detector.overlay(partner))
    chosen = []
    for level in ("truth", "detector"):
        jets = found(events, tag={"type": "hadron", "pt": [20, 50]}, **{"from": level}).jets
        chosen.append(jets.scalars["tag_pt"][jets.pt > 59.9])
    assert np.unique(chosen[0], return_counts=True)[1] == pytest.approx([1000] * 3, abs=90)
    assert np.mean(chosen[0] == chosen[1]) > 0.95


def test_nothing_of_the_background_event_tags_an_embedded_one():
    particles = replace(toys.rows([(30, 0, 0), (15, 0, 3)]), background=np.array([True, False]))
    for kind in ("hadron", "leading_jet"):
        tag = {"type": kind, "pt": [20, 50]}
        assert found(toys.events(particles), tag=tag).is_tagged.all()
        assert not found(toys.events(particles), is_embedded=True, tag=tag).is_tagged.any()


def test_a_photon_is_the_events_own_and_meets_its_cuts():
    own = {"g_pt": np.array([70.0, 70, -999, 70]), "g_eta": np.zeros(4), "g_phi": np.full(4, 3.0)}
    own["isolation"] = np.array([1.0, 9, 1, 1])
    events = toys.events(toys.rows(*[THREE_JETS] * 4), **{name: np.zeros(4) for name in own})
    events = replace(events, own_scalars=own, triggered=np.array([True, True, True, False]))
    tagged = found(events, tag={"type": "object", "detector": "g", "detector_where": "isolation < 5", "pt": [60, 100]})
    assert tagged.is_tagged.tolist() == [True, False, False, False]
    assert tagged.jets.pt[tagged.jets.scalars["passed_trigger"]] == pytest.approx([70, 30])


def test_small_jets_become_the_constituents_of_large_ones():
    events = toys.events(toys.rows([(60, 0, 0), (20, 0.1, 0), (40, 0.6, 0), (9, -0.5, 0)]))
    jets = found(events, JetDefinition(radius=1, min_pt=10), from_jets={"radius": 0.2, "min_pt": 35}).jets
    assert sorted(jets.particles.pt) == pytest.approx([40, 80])


def test_a_massive_jet_is_inside_in_rapidity_and_outside_in_eta():
    events = toys.events(replace(toys.rows([(20, 1.1, 0)]), mass=np.array([15.0])))
    assert len(found(events).jets) == 0
    assert len(found(events, jets={"max_rapidity": 1}).jets) == 1
    assert len(found(events, JetDefinition(max_rapidity=1, min_pt=10), jets={"max_eta": 1}).jets) == 0


def test_background_cones_are_moved_onto_the_jet():
    events = toys.events(toys.rows([(50, 0.3, 3.0), (2, 0.4, 3 - np.pi / 2), (3, 0.3, 3.2 + np.pi / 2), (4, 0.3, 0)]))
    events = replace(events, mixed_with=(toys.rows([(5, 0.3, 2.7), (6, 0.3, 1)]), toys.rows([])))
    for source, expected in (("turned_cones", [[(3, 0.2)], [(2, 0.1)]]), ("mixed_events", [[(5, 0.3)], []])):
        jets = found(events, background_from=source).jets
        cones = [
            list(zip(each.pt, replace(jets, particles=each).dr.round(6), strict=True)) for each in jets.backgrounds
        ]
        assert cones == expected
