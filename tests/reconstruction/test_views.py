from dataclasses import replace

import fastjet
import numpy as np
import pytest
from support import toys

from jqexp import InputError
from jqexp.core.jets import Jets
from jqexp.reconstruction.clustering import JetDefinition
from jqexp.reconstruction.finder import JetFinder
from jqexp.reconstruction.matching import match
from jqexp.reconstruction.views import View

VIEWS = {
    "truth": View.model_validate({"from": "truth"}),
    "all": View.model_validate({"from": "detector"}),
    "raw": View.model_validate({"from": "detector", "cone": {"around": "truth"}}),
    "reco": View.model_validate({"from": "detector", "subtract": "constituent"}),
}


def test_jets_are_those_of_fastjets_own_interface():
    events = toys.embedded(toys.sprays(4), dn_deta=200)
    found = JetFinder(events, VIEWS, JetDefinition(min_pt=15, max_eta=1.2))("all")
    for row in range(4):
        momenta = zip(*events.detector.take(np.array([row])).four_momenta(), strict=True)
        definition = fastjet.JetDefinition(fastjet.antikt_algorithm, 0.4)
        sequence = fastjet.ClusterSequence([fastjet.PseudoJet(*p) for p in momenta], definition)
        expected = [j for j in fastjet.sorted_by_pt(sequence.inclusive_jets(15)) if abs(j.eta()) < 1.2]
        ours = found.jets.select(found.event == row)
        np.testing.assert_allclose(ours.pt, [jet.pt() for jet in expected])
        np.testing.assert_allclose(ours.rapidity, [jet.rap() for jet in expected])
        assert ours.particles.counts.tolist() == [len(jet.constituents()) for jet in expected]


def test_a_cone_crosses_the_phi_seam_and_keeps_its_anchors_pt():
    truth = toys.rows([], [(100, 0, 3.1)], [(5, 0, 0)])
    detector = toys.rows([], [(90, 0, 3.1), (1, 0, -3.0), (1, 0, -2.7), (1, 0.41, 3.1)], [(1, 0, 3.1)])
    cones = JetFinder(replace(toys.events(truth), detector=detector), VIEWS, JetDefinition())("raw").jets
    assert cones.particles.pt.tolist() == [90, 1]
    assert cones.anchor_pt == pytest.approx([100])
    assert cones.pt == pytest.approx([91], abs=0.05)


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize("count", [0, 2])
def test_events_without_particles_give_no_jets(view, count):
    events = toys.events(toys.rows([], [])).take(np.arange(count))
    assert len(JetFinder(events, VIEWS, JetDefinition())(view).jets) == 0


@pytest.mark.parametrize("jets_reach", [0.4, 1.9])
def test_subtraction_beyond_the_backgrounds_acceptance_is_refused(jets_reach):
    events = toys.embedded(toys.sprays(16, max_eta=jets_reach), max_eta=0.9)
    with pytest.raises(InputError, match=r"particles end at abs\(eta\) = 0.9"):
        JetFinder(events, VIEWS, JetDefinition())("reco")


def test_matching_is_unique_within_an_event_and_keeps_misses_and_fakes():
    def jets(*placed):
        found = Jets.of(toys.rows(*([(50, 0, phi)] for _, phi in placed)))
        return replace(found, event=np.array([event for event, _ in placed], np.uint64))

    truth = jets((7, 3.1), (7, 0), (2, 1.0), (3, 2.0))
    detector = jets((2, 0.9), (2, 1.1), (7, -3.1), (4, 2.0), (7, 0.3))
    pairs = set(zip(*(side.tolist() for side in match(truth, detector, 0.24)), strict=True))
    assert pairs == {(0, 2), (1, -1), (2, -1), (3, -1), (-1, 0), (-1, 1), (-1, 3), (-1, 4)}
