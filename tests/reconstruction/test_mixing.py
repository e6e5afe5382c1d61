"""Mixed events against events that never had jets."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import toys
from support.minimum_bias import soft_jets, soft_tracks

from jqexp.reconstruction.clustering import JetDefinition, cones
from jqexp.reconstruction.finder import JetFinder
from jqexp.reconstruction.fragments import BackgroundProbability, BackgroundShare
from jqexp.reconstruction.mixing import Donors
from jqexp.reconstruction.views import View

SUBTRACT = {"type": "constituent", "max_distance": 0.25, "max_eta": 0.9}
VIEWS = {
    "real": View(source="detector", subtract=SUBTRACT),
    "mixed": View(source="detector", subtract=SUBTRACT, mixed=True),
    "cones": View(source="detector", cone={"around": "real"}, mixed=True),
}


def donors_of(tracks):
    return Donors.of(tracks, np.zeros(len(tracks)))


def mixed(tracks):
    return donors_of(tracks).mixed(toys.events(tracks)).detector


def finder(events, donors):
    return JetFinder(events, VIEWS, JetDefinition(min_pt=12, max_eta=0.5), donors=donors)


def cone_width(tracks):
    """The standard deviation of a cone's pT within an event."""
    event = np.repeat(np.arange(len(tracks)), 7)
    inside = cones(tracks, event, np.zeros(len(event)), np.arange(len(event)) * 2 * np.pi / 7, 0.4)
    return np.sqrt(inside.sum(inside.pt).reshape(-1, 7).var(axis=1).mean())


@pytest.fixture(scope="module")
def with_jets():
    return soft_jets(2000, 1).overlay(soft_tracks(2000, 2)[0])


def test_their_jets_are_as_many_as_a_flowing_background_makes():
    tracks, _ = soft_tracks(2500, 1, flow=0.08)
    found = finder(toys.events(tracks), donors_of(tracks))
    real, in_mixed = found("real").jets, found("mixed").jets
    assert len(real) > 1000
    assert in_mixed.weight.sum() == pytest.approx(len(real), rel=0.12)


@pytest.mark.parametrize("flow", [0.0, 0.08])
def test_they_have_the_fluctuations_of_their_templates_and_no_more(flow):
    tracks, _ = soft_tracks(3000, 3, flow)
    assert cone_width(mixed(tracks)) == pytest.approx(cone_width(tracks), rel=0.02)


def test_they_keep_the_plane_and_the_rise_of_v2_with_pt():
    tracks, planes = soft_tracks(1000, 4, flow=0.06)
    found = mixed(tracks)
    along = np.cos(2 * (found.phi - planes[found.row]))
    for low, high in ((0, 0.5), (1, 2), (3, 10)):
        is_inside = (found.pt > low) & (found.pt < high)
        assert along[is_inside].mean() == pytest.approx(0.06 * np.minimum(found.pt[is_inside], 3).mean(), abs=0.02)


def test_they_keep_a_hole_and_the_backgrounds_hard_tracks():
    def is_in_hole(tracks):
        return (np.abs(tracks.eta - 0.3) < 0.2) & (np.abs(tracks.phi - 1) < 0.4)

    tracks, _ = soft_tracks(2000, 5)
    tracks = tracks.select(~is_in_hole(tracks))
    found = mixed(tracks)
    assert not is_in_hole(found).any()
    assert np.sum(found.pt > 5) == pytest.approx(np.sum(tracks.pt > 5), rel=0.2)


def test_their_tracks_come_from_events_of_their_own_vertex():
    tracks, _ = soft_tracks(1100, 6, tracks=30)
    vertex = np.random.default_rng(6).permutation(np.linspace(-10, 10, len(tracks)))
    tracks = replace(tracks, pid=np.sign(vertex).astype(np.int32)[tracks.row])
    found = Donors.of(tracks, vertex).mixed(toys.events(tracks, vz=vertex)).detector
    np.testing.assert_array_equal(found.pid, np.sign(vertex)[found.row])


def test_the_share_of_fragments_is_found_without_their_labels(with_jets):
    share = BackgroundShare.of(with_jets)(with_jets.pt)
    for low, high in ((2, 3), (4, 5), (6, 8)):
        is_inside = (with_jets.pt > low) & (with_jets.pt < high)
        true = np.mean(with_jets.pid[is_inside] == 0)
        # A fragment without close neighbours passes for background.
        assert -0.04 < share[is_inside].mean() - true < 0.04 + 0.25 * (1 - true)
    assert cone_width(mixed(with_jets)) == pytest.approx(cone_width(soft_tracks(2000, 2)[0]), rel=0.04)


def test_a_tracks_probability_of_being_background_is_calibrated(with_jets):
    tracks = with_jets.select((with_jets.pt > 3) & (with_jets.pt < 7))
    chance = BackgroundProbability.of(with_jets)(with_jets, tracks.row, tracks.eta, tracks.phi)
    for low, high in ((0, 0.4), (0.4, 0.8), (0.8, 1.01)):
        is_inside = (chance >= low) & (chance < high)
        assert is_inside.sum() > 100
        assert chance[is_inside].mean() == pytest.approx(np.mean(tracks.pid[is_inside] == 0), abs=0.12)


@pytest.fixture(scope="module")
def few_events():
    tracks, _ = soft_tracks(80, 7)
    return toys.events(tracks), donors_of(tracks)


@given(st.integers(0, 80), st.sampled_from(["mixed", "cones"]))
def test_they_owe_nothing_to_the_chunks_and_keep_their_events(few_events, cut, view):
    whole, donors = few_events
    found = finder(whole, donors)(view)
    parts = [finder(whole.take(rows), donors)(view).jets.pt for rows in np.split(np.arange(80), [cut])]
    np.testing.assert_allclose(np.concatenate(parts), found.jets.pt)
    assert len(found.jets) > 0
    np.testing.assert_array_equal(whole.id[found.event], found.jets.event)
