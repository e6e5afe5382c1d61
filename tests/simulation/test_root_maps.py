"""Maps from ROOT files. Those of `maps.root` are 0.8 below 10 GeV, 0.6 up to 20 GeV, and empty above."""

from pathlib import Path

import numpy as np
import pytest
import uproot
from support import toys

from jqexp import InputError
from jqexp.simulation.maps import Histogram

FILE = str(Path(__file__).parents[1] / "files/maps.root")
AXES = ["pt", "eta", "centrality"]


def at(histogram, pts, eta=0.3, centrality=5.0):
    particles = toys.rows([(pt, eta, 0) for pt in pts])
    return histogram(particles, toys.events(particles, centrality=np.array([centrality])))


@pytest.mark.parametrize(
    ("name", "axes"),
    [("efficiency", 1), ("efficiency2", 2), ("profile", 1), ("profile2", 2), ("profile3", 3), ("output/ratio", 1)],
)
def test_hard_tracks_get_the_last_measured_efficiency(name, axes):
    histogram = Histogram(file=FILE, histogram=name, axes=AXES[:axes])
    np.testing.assert_allclose(at(histogram, [5, 15, 55, 500]), [0.8, 0.6, 0.6, 0.6])
    assert histogram == Histogram(file=FILE, histogram=name, axes=AXES[:axes])


def test_a_gap_is_bridged_and_a_threshold_stays(tmp_path):
    with uproot.recreate(tmp_path / "a.root") as file:
        file["h"] = np.array([0, 0.5, 0, 0, 0.75, np.nan]), np.arange(7.0)
    histogram = Histogram(file=str(tmp_path / "a.root"), histogram="h")
    assert at(histogram, np.arange(6) + 0.5).tolist() == [0, 0.5, 0.5, 0.75, 0.75, 0.75]


@pytest.mark.parametrize(
    ("centrality", "message"), [(70, "no filled bin .*centrality = 70"), (np.nan, "no centrality")]
)
def test_a_particle_where_the_map_knows_nothing_is_refused(centrality, message):
    with pytest.raises(InputError, match=message):
        at(Histogram(file=FILE, histogram="profile3", axes=AXES), [5], centrality=centrality)
