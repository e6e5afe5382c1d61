import pytest
from support import toys

import jqexp

VIEWS = {
    "truth": {"from": "truth"},
    "hard": {"from": "truth", "cone": {"around": "truth"}},
    "raw": {"like": "hard", "from": "detector"},
    "mild": {"like": "raw", "subtract": "constituent"},
    "killed": {"like": "raw", "subtract": {"type": "soft_killer", "grid_size": 1.5}},
    "learned": {"like": "raw", "subtract": {"type": "learned", "train_on": "mc"}},
}
BLUNT = {"type": "trees", "observables": ["girth"]}


@pytest.fixture(scope="module")
def studies(tmp_path_factory):
    folder = tmp_path_factory.mktemp("loss")
    listed = {
        "loss": {"type": "loss", "views": ["mild", "killed", "learned"], "classifiers": [BLUNT]},
        "plain": {"type": "roc", "views": ["hard", "raw", "mild"], "classifiers": [BLUNT, "girth"]},
        "bound": {"type": "loss", "views": ["mild"], "classifiers": [BLUNT, "ptd", "best"], "threshold": None},
        "tuning": {
            "type": "tuning",
            "views": ["killed"],
            "parameters": {"grid_size": [0.02, 0.5]},
            "classifier": "girth",
        },
        "limited": {
            "like": "tuning",
            "parameters": {"grid_size": {"low": 0.05, "high": 1}},
            "points": 3,
            "max_resolution": 1e-3,
        },
    }
    config = toys.write_analysis(folder, 1200, views=VIEWS, studies=listed)
    return jqexp.run(config, folder, overrides=["samples.aa.steps.embed.dn_deta=1000"]).studies


def test_a_gain_from_subtraction_is_called_a_limit_of_the_network(studies):
    for result in (studies["loss"], studies["plain"]):
        (report,) = result.losses
        assert report.network_limited and report.subtracted[0].algorithm is None
        assert "The network is the limit" in result.remarks[0]


def test_the_shares_add_up_to_the_whole_loss(studies):
    (report,) = studies["loss"].losses
    same_particles = report.subtracted[2]
    assert same_particles.algorithm.bits.value == 0
    assert same_particles.total.bits == report.noise.bits and report.noise.bits.value > 5 * report.noise.bits.stat
    assert [curve.view for curve in studies["loss"].curves[-2:]] == ["hard, above 1 GeV", "mild, above 1 GeV"]


def test_best_is_the_same_bound_in_every_view(studies):
    result = studies["bound"]
    assert [report.classifier for report in result.losses][-1] == "best"
    for view in ("hard", "raw", "mild"):
        *members, best = (curve.bits for curve in result.curves if curve.view == view)
        assert best.value > max(each.value for each in members) - best.stat / 2


def test_the_usual_measures(studies):
    measures = {each.view: each for each in studies["loss"].performance if each.sample == "pp"}
    assert measures["raw"].rho.value == pytest.approx(1000 * 0.8 / 6.283, rel=0.05)
    assert measures["raw"].random_cone_width.value == pytest.approx((80 * 0.96) ** 0.5, rel=0.1)
    assert measures["raw"].multiplicity.value == pytest.approx(80 + 0.95 * 16, rel=0.02)
    assert measures["raw"].resolution.value > measures["learned"].resolution.value
    assert measures["learned"].scale.value == pytest.approx(0.95, abs=0.02)


def test_tuning_picks_the_informative_point_and_measures_it_afresh(studies):
    tuning, limited = studies["tuning"], studies["limited"]
    assert tuning.confirmed.parameters == {"grid_size": 0.5}
    chosen = tuning.points[tuning.chosen]
    assert 0 < abs(tuning.confirmed.auc.value - chosen.auc.value) < 5 * chosen.auc.stat
    assert len(limited.points) == 3 and "No point reaches" in limited.remarks[0]


def test_a_learned_correction_finds_the_same_jets_whatever_the_threshold_below_them(tmp_path):
    """The tracker loses a third of the pT, so the correction lifts jets from well below `min_pt`."""
    views = {"truth": {"from": "truth"}, "reco": {"from": "detector", "subtract": VIEWS["learned"]["subtract"]}}
    config = toys.write_analysis(tmp_path, 600, views=views, defaults={"classes": ["aa", "pp"], "pt": [100, 140]})
    counts = []
    for min_pt in (40, 100):
        overrides = {"samples.aa.steps.tracking.efficiency": 0.7, "views.reco.jets.min_pt": min_pt}
        counts.append(len(jqexp.Analysis(config, overrides=overrides).jets("pp", "reco", pt=(100, 140))))
    assert counts[1] == pytest.approx(counts[0], rel=0.15)
