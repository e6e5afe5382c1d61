from dataclasses import replace

import numpy as np
import pytest
from support import fjcontrib, toys

from jqexp.reconstruction.area import AreaMedian, LearnedCorrection
from jqexp.reconstruction.clustering import JetDefinition
from jqexp.reconstruction.constituent import JetConstituentSubtraction
from jqexp.reconstruction.finder import JetFinder
from jqexp.reconstruction.views import View


def found(events, max_eta=0.5, **view):
    views = {"truth": View(source="truth"), "view": View(source="detector", **view)}
    return JetFinder(events, views, JetDefinition(max_eta=max_eta, min_pt=50))("view")


@fjcontrib.needs_compiler
@pytest.mark.parametrize(
    "subtractor",
    [AreaMedian(), JetConstituentSubtraction(max_pt=1e4), JetConstituentSubtraction(max_distance=0.2, max_pt=1e4)],
)
def test_jet_by_jet_subtraction_agrees_with_fastjet_and_fjcontrib(subtractor):
    for seed in range(3):
        events = toys.embedded(toys.sprays(1, seed), seed)
        expected = np.sort(fjcontrib.by_jet(events.detector, subtractor, min_pt=50))[::-1]
        np.testing.assert_allclose(found(events, 3, subtract=subtractor).jets.pt, expected[expected > 50], rtol=1e-7)


@fjcontrib.needs_compiler
def test_the_kt_median_agrees_with_fastjet():
    for seed in range(3):
        event = toys.embedded(toys.sprays(1, seed), seed).detector
        assert AreaMedian(density="kt_jets").rho(event) == pytest.approx(
            fjcontrib.call("kt_median", event, [2, 0.01], 1), rel=1e-7
        )


def test_thermal_events_give_the_analytic_density_and_random_cone_width():
    cones = found(toys.embedded(toys.sprays(400)), subtract=AreaMedian(), cone={"around": "truth", "turn": 90}).jets
    assert cones.rho.mean() == pytest.approx(2500 * 0.8 / (2 * np.pi), rel=0.015)
    # 200 particles with a mean squared pT of 0.96 GeV^2.
    assert cones.pt.std() == pytest.approx(np.sqrt(200 * 0.96), rel=0.1)
    assert abs(cones.pt.mean()) < 2.5


def test_flow_modulation_removes_the_dependence_on_the_event_plane():
    events = toys.embedded(toys.sprays(200), v2=0.1, v3=0.03)

    def slope(flow):
        cones = found(events, subtract=AreaMedian(flow=flow), cone={"around": "truth", "turn": 90})
        return np.polyfit(np.cos(2 * (cones.jets.phi - events.scalars["psi2"][cones.event])), cones.jets.pt, 1)[0]

    assert slope(False) == pytest.approx(2 * 0.1 * 160, rel=0.2)
    assert abs(slope(True)) < 4


def test_a_learned_correction_is_sharper_than_the_area_one_and_unbiased():
    def cones(seed):
        events = toys.embedded(toys.sprays(1200, seed, pt=(50, 200)), seed, max_eta=0.9)
        return found(events, subtract=AreaMedian(max_eta=0.9), cone={"around": "truth"}).jets

    learned, fresh = LearnedCorrection(train_on="mc"), cones(2)
    residual = learned.corrected_pt(learned.fit(cones(1), 1), fresh) - fresh.anchor_pt
    assert residual.std() < 0.7 * (fresh.pt - fresh.anchor_pt).std() and abs(residual.mean()) < 1


def test_track_cuts_treat_background_as_data_would():
    truth = toys.rows([(4, 0, 0)] * 20, [(4, 0, 0)] * 20, [(120, 0, 0)])
    background = replace(toys.rows([(6, 0.1, 0)], [(1, 0.1, 0)], []), background=np.ones(2, bool))
    embedded = truth.overlay(background)
    for detector in (embedded, replace(embedded, background=0 * embedded.background)):
        events = replace(toys.events(truth), detector=detector)
        assert found(events, leading_track=5, max_track=100).event.tolist() == [0]
