from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jqexp.corrections.bases import features_of
from jqexp.corrections.convergence import after
from jqexp.corrections.reweighting import iterate
from jqexp.corrections.rows import Weights
from jqexp.corrections.warm_start import warm_start


def blurred(count, shift, blur, seed=1):
    """A unit Gaussian, shifted in the data, through a Gaussian blur."""
    random = np.random.default_rng(seed)
    truth, hidden = random.normal([[[0]], [[shift]]], 1, (2, count, 1))
    reco, data = (each + random.normal(0, blur, each.shape) for each in (truth, hidden))
    return (data, reco, truth), Weights(*np.ones((2, count)), *np.ones((2, count), bool))


def test_one_iteration_closes_a_fifth_of_the_gap_from_the_simulation_and_all_of_it_from_the_fit():
    tables, weights = blurred(100_000, 0.5, 2)
    features = features_of(tables, weights, jets=False)
    cold, warm = (
        np.average(tables[2][:, 0], weights=after(iterate(each, weights), 1)[0])
        for each in (replace(features, smooth=None), features)
    )
    # One Bayes step moves a Gaussian's mean by 1 / (1 + blur^2) of the gap.
    assert cold == pytest.approx(0.5 / 5, abs=0.015)
    assert warm == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize("shift", [-1.5, 1.5])
def test_the_fit_reaches_data_far_from_the_simulation(shift):
    tables, weights = blurred(50_000, shift, 0.5)
    factors = warm_start(features_of(tables, weights, jets=False), weights).factors
    assert np.average(tables[2][:, 0], weights=factors) == pytest.approx(shift, abs=0.08)


@given(st.integers(0, 100), st.floats(-12, 12), st.floats(-12, 12))
def test_it_depends_on_neither_cross_sections_nor_the_order_of_rows(seed, data_power, prior_power):
    (data, reco, truth), weights = blurred(500, 0.4, 0.5, seed)
    order = np.random.default_rng(seed).permutation(500)
    scaled = replace(weights, data=weights.data * 10**data_power, prior=weights.prior * 10**prior_power)
    first = warm_start(features_of((data, reco, truth), weights, jets=False), weights).factors
    second = warm_start(features_of((data, reco[order], truth[order]), scaled, jets=False), scaled).factors
    np.testing.assert_allclose(second, first[order], rtol=0.01)
