"""Subtractors end where the particles do, and a response's truth starts where its detector level does."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import layouts, runs, toys

from jqexp import InputError
from jqexp.reconstruction.acceptance import Background
from jqexp.reconstruction.constituent import ConstituentSubtraction
from jqexp.workflow.planning import planned

HARD = toys.sprays(40, max_eta=0.3)


@given(st.integers(50, 200), st.sampled_from([20, 100, 2000]), st.integers(0, 99))
def test_the_edge_is_found_at_any_density(hundredths, dn_deta, seed):
    hard = toys.sprays(20_000 // dn_deta // 2, seed, max_eta=2)
    events = toys.embedded(hard, seed, dn_deta=dn_deta, max_eta=hundredths / 100).detector
    assert Background.of(events, 2.4).edge() == pytest.approx(hundredths / 100, abs=0.021)


@given(st.integers(1, 3), st.integers(0, 99))
def test_jets_alone_are_no_background(jets, seed):
    events = toys.sprays(300, seed, max_eta=0.5)
    assert Background.of(replace(events, offsets=events.offsets[::jets]), 2.4).edge() == 2.4


@given(st.floats(1.2, 3), st.integers(0, 99))
def test_a_slow_fall_with_eta_is_no_edge(width, seed):
    events = toys.embedded(HARD, seed, dn_deta=100).detector
    falling = replace(events, eta=np.random.default_rng(seed).normal(0, width, len(events.eta)))
    assert Background.of(falling, 4).edge() == 4


def test_the_array_function_ends_with_the_particles():
    events = toys.embedded(HARD, dn_deta=400, max_eta=0.9).detector.to_awkward()
    assert ConstituentSubtraction()(events).to_list() == ConstituentSubtraction(max_eta=0.9)(events).to_list()


@pytest.mark.parametrize(
    "subtract", ["constituent", "area", "soft_killer", {"type": "iterative", "max_eta": 2}], ids=str
)
@pytest.mark.parametrize("origin", ["file", "cut", "pool"])
def test_default_settings_give_the_jets_of_the_right_ones(tmp_path, origin, subtract):
    narrow = toys.embedded(HARD, dn_deta=150, max_eta=0.9).detector
    toys.write_tree(tmp_path / "a.root", toys.branches(narrow if origin == "file" else HARD))
    toys.write_tree(tmp_path / "pool.root", toys.branches(narrow.select(narrow.background)))
    extra = {
        "file": {},
        "cut": {
            "select": {"particles": "abs(eta) < 0.9"},
            "steps": {"t": {"type": "thermal", "dn_deta": 150, "max_eta": 2.4}},
        },
        "pool": {"steps": {"e": {"type": "embed", "into": "pool"}}},
    }
    samples = {name: {"files": [f"{name}.root"], "reader": toys.READER} for name in ("a", "pool")}
    samples["a"] |= extra[origin]
    config = runs.write_config(tmp_path, samples=samples, views={"v": {"from": "detector", "subtract": subtract}})
    default, right = runs.session(config), runs.session(config, "jets.max_eta=0.5", "views.v.subtract.max_eta=0.9")
    assert default.definition.max_eta == 0.5
    np.testing.assert_array_equal(default.jets("a", "v", None).pt, right.jets("a", "v", None).pt)


def test_charged_particles_have_their_own_acceptance(tmp_path):
    events = toys.embedded(HARD, dn_deta=300, max_eta=2.4).detector
    toys.write_tree(tmp_path / "a.root", toys.branches(replace(events, charge=events.charge * (abs(events.eta) < 1))))
    reader = toys.READER | {"truth": toys.READER["truth"] | {"charge": "charge"}}
    views = {"v": {"from": "detector", "subtract": "area", "charged": True}}
    plan = planned(runs.write_config(tmp_path, sample={"reader": reader}, views=views, jets={"max_eta": 2}), tmp_path)
    assert plan.samples["a"].chain.views["v"].subtract.max_eta == 1
    assert plan.config.jets.max_eta == 2 and "inside jets that reach 2.4" in plan.warnings()[0]


@pytest.mark.parametrize("cut", ["1.4 < phi < 3.1", "eta > -0.3", "not -1 < phi < 0.6"])
def test_a_lopsided_acceptance_is_refused(tmp_path, cut):
    toys.write_tree(tmp_path / "a.root", toys.branches(toys.embedded(HARD, dn_deta=1000, max_eta=0.9).detector))
    views = {"v": {"from": "detector", "subtract": "constituent"}}
    with pytest.raises(InputError, match="has no particles, so the background's density"):
        planned(runs.write_config(tmp_path, sample={"select": {"particles": cut}}, views=views), tmp_path)


@pytest.mark.parametrize(
    ("truth_from", "detector_from", "select", "is_refused"),
    [
        (5, 0, {}, True),
        (2, 0.5, {}, True),
        (0.9, 0, {}, False),
        (5, 5, {}, False),
        (5, 0, {"particles": "pt > 5"}, False),
    ],
)
def test_a_response_whose_truth_was_cut_is_refused(tmp_path, truth_from, detector_from, select, is_refused):
    truth, detector = (HARD.select(HARD.pt > lowest) for lowest in (truth_from, detector_from))
    layouts.hiforest(tmp_path / "a.root", detector, np.zeros(40), truth)
    study = runs.GIRTH | {"classes": ["a.even"], "correct": {"type": "bayes", "to": "t", "response": "a.odd"}}
    views = {"v": {"from": "detector"}, "t": {"from": "truth"}}
    config = runs.write_config(
        tmp_path, sample={"reader": "hiforest", "select": select}, views=views, studies={"s": study}
    )
    printed = runs.command("check", config, status=2 if is_refused else 0)
    assert (f"were cut at {truth_from}" in printed) == is_refused
