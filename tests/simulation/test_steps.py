import numpy as np
import pytest
import uproot
from scipy import stats
from support import toys

from jqexp import InputError
from jqexp.core.jets import Jets
from jqexp.core.particles import Particles
from jqexp.observables.shapes import Girth
from jqexp.simulation.base import StepContext
from jqexp.simulation.quenching import toy_quench
from jqexp.simulation.thermal import Thermal
from jqexp.simulation.tracker import EqualTracking, Tracker

CONTEXT = StepContext(1, "aa", "step")


def beam(pt):
    return toys.events(Particles.of(np.full(40, 1000), pt=pt, pid=np.arange(40_000)))


@pytest.mark.parametrize(("pt", "efficiency", "resolution"), [(0.5, 0.4, 0.01), (2, 0.6, 0.02), (9, 0.8, 0.03)])
def test_tracker_interpolates_its_tables(pt, efficiency, resolution):
    tracker = Tracker(
        efficiency={"pt": [1, 3], "values": [0.4, 0.8]}, resolution={"pt": [1, 3], "values": [0.01, 0.03]}
    )
    after = tracker(beam(pt), CONTEXT)
    assert len(after.detector.pt) / 40_000 == pytest.approx(efficiency, abs=0.01)
    assert stats.kstest(after.detector.pt, stats.norm(pt, resolution * pt).cdf).pvalue > 0.001
    assert (after.truth.pt == pt).all()


def test_a_lower_efficiency_loses_the_same_particles_and_more():
    high, low = (Tracker(efficiency=e, resolution=0.1)(beam(1), CONTEXT).detector for e in (0.85, 0.82))
    assert np.array_equal(high.pt[np.isin(high.pid, low.pid)], low.pt)


def test_thermal_background_follows_its_model():
    particles = toys.embedded(toys.rows(*[[]] * 300)).detector
    assert stats.kstest(particles.counts, stats.norm(10_000, 500).cdf).pvalue > 0.001
    for values, law in [
        (particles.pt, stats.gamma(2, scale=0.4)),
        (particles.rapidity, stats.uniform(-2, 4)),
        (particles.phi, stats.uniform(-np.pi, 2 * np.pi)),
    ]:
        assert stats.kstest(values[:200_000], law.cdf).pvalue > 0.001


def test_an_events_background_depends_on_its_sample_but_not_on_its_neighbours():
    events, thermal, last = toys.events(toys.sprays(5)), Thermal(dn_deta=50), np.array([4])
    together = thermal(events, CONTEXT).detector.take(last)
    assert np.array_equal(together.pt, thermal(events.take(last), CONTEXT).detector.pt)
    other = thermal(events.take(last), StepContext(1, "pp", "step")).detector
    assert not np.isin(other.pt[other.background], together.pt).any()


def test_toy_quenching_grows_with_its_strength_from_nothing():
    vacuum = toys.sprays(500)
    quenched = [toy_quench(vacuum, strength, np.random.default_rng(1)) for strength in (0, 0.5, 2)]
    assert np.array_equal(quenched[0].pt, vacuum.pt)
    for measure in (lambda p: len(p.pt), lambda p: p.pt.sum(), lambda p: Girth()(Jets.of(p)).mean()):
        assert np.all(np.diff([measure(particles) for particles in quenched]) < 0)


def test_thermal_flow_and_centrality():
    flow = {"pt": [0, 2], "values": [0, 0.2]}
    events = toys.embedded(toys.rows(*[[]] * 200), v2=flow, v3=0.04, centrality=(0, 50), fluctuation=0)
    particles, scalars = events.detector, events.scalars
    for n, expected in ((2, np.minimum(particles.pt, 2).mean() / 10), (3, 0.04)):
        assert np.cos(n * (particles.phi - scalars[f"psi{n}"][particles.row])).mean() == pytest.approx(
            expected, abs=0.003
        )
    np.testing.assert_allclose(particles.counts, 10_000 * np.exp((5 - scalars["centrality"]) / 22), atol=1)


@pytest.mark.parametrize("source", ["table", "histogram"])
def test_equal_tracking_follows_its_map_and_spares_the_background(source, tmp_path):
    values = np.array([[[0.4, 0.6], [0.5, 0.7]], [[0.6, 0.8], [0.7, 0.9]]])
    with uproot.recreate(tmp_path / "map.root") as file:
        file["efficiency"] = values, np.array([0.0, 2, 4]), np.array([-1.0, 0, 1]), np.array([0.0, 30, 90])
    table = {"pt": [1, 3], "eta": [-0.5, 0.5], "centrality": [10, 60], "values": values.tolist()}
    histogram = {"file": str(tmp_path / "map.root"), "histogram": "efficiency", "axes": ["pt", "eta", "centrality"]}
    step = EqualTracking(aa=table if source == "table" else histogram, pp=0.8)
    for pt, eta, centrality, expected in [(1, 0.5, 5, 0.5 / 0.8), (9, -0.7, 5, 0.6 / 0.8), (3, 0.5, 70, 1)]:
        particles = Particles.of(np.full(20, 2000), pt=pt, eta=eta, background=np.arange(40_000) % 2)
        left = step(toys.events(particles, centrality=np.full(20, centrality)), CONTEXT).detector
        assert left.background.sum() == 20_000
        assert (~left.background).sum() / 20_000 == pytest.approx(expected, abs=0.012)
    with pytest.raises(InputError, match="depends on centrality"):
        step(beam(1), CONTEXT)
