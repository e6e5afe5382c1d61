import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.plain_tables import Plain


def blurred(count, shift, blur, seed=1):
    """A unit Gaussian, shifted in the data, through a Gaussian blur."""
    random = np.random.default_rng(seed)
    truth, hidden = random.normal([[[0]], [[shift]]], 1, (2, count, 1))
    reco, data = (each + random.normal(0, blur, each.shape) for each in (truth, hidden))
    return {"data": data, "reco": reco, "truth": truth}


def factors(toy, iterations=0, warm=True):
    return Plain(**toy).factors(iterations, is_warm=warm)


def test_one_iteration_closes_a_fifth_of_the_gap_from_the_simulation_and_all_of_it_from_the_fit():
    toy = blurred(100_000, 0.5, 2)
    cold, warm = (np.average(toy["truth"][:, 0], weights=factors(toy, 1, each)) for each in (False, True))
    # One Bayes step moves a Gaussian's mean by 1 / (1 + blur^2) of the gap.
    assert cold == pytest.approx(0.5 / 5, abs=0.015)
    assert warm == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize("shift", [-1.5, 1.5])
def test_the_fit_reaches_data_far_from_the_simulation(shift):
    toy = blurred(50_000, shift, 0.5)
    assert np.average(toy["truth"][:, 0], weights=factors(toy)) == pytest.approx(shift, abs=0.08)


@given(st.integers(0, 100), st.floats(-12, 12), st.floats(-12, 12))
def test_it_depends_on_neither_cross_sections_nor_the_order_of_rows(seed, data_power, prior_power):
    toy = blurred(500, 0.4, 0.5, seed)
    order = np.random.default_rng(seed).permutation(500)
    scales = {"data_weights": np.full(500, 10**data_power), "weights": np.full(500, 10**prior_power)}
    second = factors(toy | scales | {"reco": toy["reco"][order], "truth": toy["truth"][order]})
    np.testing.assert_allclose(second, factors(toy)[order] * 10 ** (data_power - prior_power), rtol=0.01)


@pytest.mark.parametrize("slope", [-0.5, 0.5])
def test_it_leaves_a_weighted_prior_alone_in_a_direction_that_the_detector_does_not_see(slope):
    shifts = []
    for seed in range(8):
        toy = blurred(6000, 0.3, 0.5, seed)
        unseen = np.random.default_rng(seed + 100).normal(size=6000)
        prior = np.exp(slope * unseen)
        final = prior * factors(toy | {"truth": np.column_stack([toy["truth"], unseen]), "weights": prior})
        shifts.append(np.average(unseen, weights=final) - np.average(unseen, weights=prior))
    assert np.abs(shifts).max() < 0.1
