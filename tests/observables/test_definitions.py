"""What z is a share of, grooming as a key, formulas, and the subtraction of a background's entries."""

import string
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from matplotlib.mathtext import MathTextParser
from pydantic import ValidationError
from support import toys

from jqexp import InputError
from jqexp.core.jets import Jets
from jqexp.core.particles import Particles
from jqexp.core.plugins import make_plugin, registered
from jqexp.observables.base import Observable
from jqexp.observables.jet_formulas import JetCut
from jqexp.studies.references import Designed

EDGES = np.array([0.01, 0.05, 0.1, 0.2, 0.4, 0.8])


def made(name, **keys):
    return make_plugin({"type": name, **keys}, "observable", "correlator")


@given(st.integers(0, 1000), st.floats(0.1, 8), st.floats(0.1, 8))
def test_a_threshold_leaves_the_z_of_the_other_constituents_alone(seed, first, second):
    jets = toys.jets(5, seed=seed)
    cut = jets.above(first).above(second)
    np.testing.assert_allclose(cut.z, jets.z[jets.particles.pt > max(first, second)])
    np.testing.assert_allclose(Jets.concatenate([cut, cut.take(np.arange(2))]).z[: len(cut.z)], cut.z)


@pytest.mark.parametrize("name", ["girth", "thrust", "angularity", "leading_particle", "leading_subjet", "tau"])
def test_each_shape_takes_its_z_from_the_key(name):
    jets = replace(toys.jets(20), anchor_pt=np.full(20, 50.0)).above(3)
    in_gev = made(name)(jets) * toys.jets(20).pt
    np.testing.assert_allclose(made(name, z_over="jet")(jets), in_gev / 50)
    np.testing.assert_allclose(made(name, z_over="kept")(jets), in_gev / jets.total.pt)


def test_a_stored_formula_keeps_the_z_that_it_was_made_with(tmp_path):
    jets = toys.jets(20).above(3)
    old = {
        "type": "formula",
        "basis": {"type": "nsubjettiness", "m": 2},
        "form": "sum",
        "coefficients": {"tau_1_b1": 1},
    }
    for stored, z_over in ((old, "kept"), (make_plugin(old, "observable").settings(), "constituents")):
        study = {"observables": [{"view": "v", "terms": 1, "definition": stored}]}
        np.testing.assert_allclose(Designed(name="s").resolved(study, tmp_path)(jets), made("tau", z_over=z_over)(jets))


NEEDS_MORE = {"designed", "quantile", "formula", "symbolic", "expression", "balance", "tag_azimuth", "plane_angle"}


@pytest.mark.parametrize("name", sorted({*registered("observable"), *registered("correlator")} - NEEDS_MORE))
def test_every_observable_can_be_groomed_stored_and_given_empty_jets(name):
    keys = {"between": ["jet", "groomed"]} if name == "axis_difference" else {}
    jets = Jets.of(Particles.concatenate([toys.rows([], [(50, 0, 0)]), toys.sprays(5)]))
    for observable in (made(name), made(name, groom={"type": "soft_drop", "z_cut": 0.1}, **keys)):
        assert make_plugin(observable.settings(), "observable", "correlator") == observable
        for some in (jets, jets.take(np.arange(0))):
            values = observable(some) if isinstance(observable, Observable) else observable.histograms(some, EDGES)
            assert len(values) == len(some) and np.isfinite(values).all()
    assert observable.title() != made(name).title()


def test_a_cut_on_a_groomed_observable_drops_the_untagged_jets():
    jets = toys.jets(200, multiplicity=2)
    theta = made("theta_g")(jets)
    assert np.any(theta == -1)
    assert np.array_equal(JetCut(where="theta_g < 0.3")(jets), (theta >= 0) & (theta < 0.3))
    np.testing.assert_allclose(made("expression", formula="0.4 * theta_g")(jets), made("r_g")(jets))


def test_a_formula_says_what_it_cannot_compute():
    jets = replace(Jets.of(toys.rows([(50, 0, 0)], [(50, 0, 0), (9, 0.1, 0)])), scalars={"mass": np.array([91, -999])})
    keys = {"formula": "tau2 / tau", "define": {"tau2": {"type": "tau", "n": 2}}}
    with pytest.raises(InputError, match="otherwise"):
        made("expression", **keys)(jets)
    assert made("expression", otherwise=2, **keys)(jets).tolist() == [2, 0]
    with pytest.raises(InputError, match="scalar_mass"):
        JetCut(where="mass < 100")(jets)
    assert JetCut(where="scalar_mass < 100")(jets).tolist() == [True, False]
    with pytest.raises(ValidationError, match="whole basis"):
        JetCut(where="efp > 0")


def clumps(jets, seed):
    """A background around each jet, of close pairs: it has correlations of its own."""
    random = np.random.default_rng(seed)
    counts = random.poisson(10, len(jets))
    row = np.repeat(np.arange(len(jets)), counts)
    eta, phi = random.uniform(-0.3, 0.3, (2, len(row))) + np.array([jets.eta[row], jets.phi[row]])
    single = Particles.of(counts, pt=random.exponential(2, len(row)), eta=eta, phi=phi)
    return single.overlay(replace(single, eta=single.eta + 0.03))


@pytest.mark.parametrize("name", ["fragmentation", "radial_profile", "eec"])
def test_a_backgrounds_entries_and_pairs_cancel_on_average(name):
    jets = toys.jets(3000, multiplicity=5)
    raw = replace(jets, particles=jets.particles.overlay(clumps(jets, 1)))
    observable = made(name, z_over="jet")
    true = observable.histograms(jets, EDGES)

    def pulls(found):
        excess = observable.histograms(found, EDGES) - true
        return excess.mean(axis=0) / (excess.std(axis=0) / np.sqrt(len(jets)) + 1e-12)

    assert pulls(raw).max() > 50
    assert np.abs(pulls(replace(raw, backgrounds=(clumps(jets, 2), clumps(jets, 3))))).max() < 3.5


@given(st.text(string.printable, max_size=12))
@example(string.punctuation)
def test_any_label_of_a_formula_can_be_drawn(label):
    (symbol,) = made("expression", formula="tau_2 % 1", label=f"a{label}").symbols()
    assert MathTextParser("path").parse(f"${symbol}$").width > 0
