import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression
from support.gaussian_toy import SHIFT, gaussian_toy
from support.plain_tables import Plain

from jqexp.corrections.convergence import converge
from jqexp.corrections.trials import Replica, Trial
from jqexp.corrections.unbinned.features import Expansion, Features, Ramp, Term
from jqexp.corrections.unbinned.first_order import relative_factors
from jqexp.corrections.unbinned.iteration import Iteration
from jqexp.corrections.unbinned.ratio_fit import Regression

STARTS = pytest.mark.parametrize("warm", [True, False])


@given(st.integers(0, 1000), st.integers(2, 1500))
def test_sums_over_blocks_are_those_of_the_whole_matrix_of_features(seed, count):
    random = np.random.default_rng(seed)
    table = random.normal(size=(count, 2)).astype(np.float32)
    terms = [Term(1), Term(1, -4.0, is_hinge=True), Term(0, -0.3), Term(1, 0.5, ramp=0)]
    features = Features(Expansion.fit(terms, [Ramp(-1, 1, 0.2)], table), table)
    x, y = table.T.astype(float)
    raw = np.array([y, np.maximum(y + 4, 0), x + 0.3, (y - 0.5) * (np.clip(x, -1, 1) - 0.2)])
    standard = (raw - raw.mean(axis=1, keepdims=True)) / raw.std(axis=1, keepdims=True)
    whole = np.vstack([np.ones(count), np.clip(standard, -5, 5)])
    weights, coefficients = random.random((3, count)), random.normal(size=(3, 5))
    close = {"rtol": 1e-3, "atol": 0.01}
    np.testing.assert_allclose(features.times(coefficients), coefficients @ whole, **close)
    np.testing.assert_allclose(features.sums(weights), weights @ whole.T, **close)
    np.testing.assert_allclose(features.gram(weights[0]), (whole * weights[0]) @ whole.T, **close)
    np.testing.assert_allclose(features.products(features, -weights[0]), -(whole * weights[0]) @ whole.T, **close)


def test_the_ratio_is_scikit_learns_logistic_regression():
    half = Plain(**gaussian_toy(1, 8000, dimensions=2)).half.used_by(Trial())
    found = Regression(half.data, half.measured, half.seen, half.prior, half.ridge).fit().coefficients
    rows = np.hstack([each.expansion(each.table) for each in (half.data, half.seen)]).T
    weights = np.append(half.measured, half.prior) / (half.ridge / 4)
    expected = LogisticRegression(fit_intercept=False, solver="newton-cholesky", tol=1e-8)
    expected.fit(rows.astype(float), np.arange(len(rows)) < len(half.data), weights)
    assert np.std(rows @ (found - expected.coef_[0])) < 0.03 * np.std(rows @ expected.coef_[0])


@pytest.mark.parametrize("seed", range(10))
def test_few_rows_with_many_features_and_wild_weights_give_a_bounded_ratio(seed):
    """Whole Newton steps overshoot here, until the factors overflow."""
    random = np.random.default_rng(seed)
    tables = random.standard_t(2, (2, 150, 30)) + np.reshape([0, 1.5], (2, 1, 1))
    plain = Plain(data=tables[0], reco=tables[1], truth=tables[1], data_weights=random.lognormal(0, 3, 150))
    half = plain.half.used_by(Trial())
    logarithms = half.seen.times(
        Regression(half.data, half.measured, half.seen, half.prior, half.ridge).fit().coefficients
    )
    assert logarithms.max() < 10


@STARTS
@pytest.mark.parametrize("lost", [0.0, 0.2, 0.5])
def test_any_share_of_fakes_stays_the_simulations_and_biases_nothing(warm, lost):
    toy = gaussian_toy(1, 80_000, dimensions=2)
    toy["pass_truth"] &= np.random.default_rng(2).random(80_000) >= lost
    plain = Plain(**toy)
    final = toy["weights"] * plain.factors(12, is_warm=warm)
    true = toy["pass_truth"]
    np.testing.assert_allclose(np.average(toy["truth"][true], axis=0, weights=final[true]), SHIFT[:2], atol=0.03)
    for side in (toy["reco"][:, 0] < 0, toy["reco"][:, 0] > 1):
        assert np.average(~true[side], weights=final[side]) == pytest.approx(1 - 0.9 * (1 - lost), abs=0.02)


@STARTS
@pytest.mark.parametrize("seed", range(4))
def test_the_refolded_chi_square_falls_at_every_iteration(warm, seed):
    run = Iteration(Plain(**gaussian_toy(seed, 50_000)).half.used_by(Trial()), warm)
    chi2 = [run.after(count) and run.chi2() for count in range(1, 7)]
    assert np.all(np.diff(chi2) < 0)


def histograms(toy, weights):
    """Shares in six bins of each coordinate, for each row of weights."""
    present = toy["pass_truth"]
    cells = np.digitize(toy["truth"][present], [-1, -0.3, 0.2, 0.7, 1.4]).T
    return np.array([np.ravel([np.bincount(c, w[present]) / w[present].sum() for c in cells]) for w in weights])


@STARTS
@pytest.mark.parametrize("count", [3000, 40_000])
def test_strides_end_where_single_iterations_do(warm, count):
    toy = gaussian_toy(1, count, dimensions=4)
    plain = Plain(**toy)
    single, strided = (
        histograms(toy, [toy["weights"] * plain.factors(64, is_warm=warm, in_strides=each)]) for each in (False, True)
    )
    assert not np.array_equal(single, strided)
    # Within a tenth of the error that as many jets would have without a detector.
    assert np.abs(strided - single).max() < 0.1 * np.sqrt(0.16 / count)


@pytest.mark.parametrize("excess", [10, 30])
def test_a_few_rows_that_outgrow_the_hessians_end_where_fresh_newton_steps_take_them(excess, monkeypatch):
    """Thirty simulated rows stand for a far larger share of the data. They do not show in the spread of a step."""
    random = np.random.default_rng(1)
    count = 30_000

    def sample(rare):
        truth = np.column_stack([random.normal(size=count), np.arange(count) < rare])
        is_recognised = random.random(count) < 0.3
        is_mistaken = random.random(count) < 0.2
        flag = np.where(truth[:, 1], is_recognised, is_mistaken & (truth[:, 0] > 2))
        return truth, np.column_stack([truth[:, 0] + random.normal(0, 0.3, count), flag])

    truth, reco = sample(30)
    plain = Plain(data=sample(30 * excess)[1], reco=reco, truth=truth)
    found = plain.factors(256, is_warm=False)
    monkeypatch.setattr("jqexp.corrections.unbinned.iteration._MAX_DRIFT", 0)
    fresh = plain.factors(256, is_warm=False, in_strides=False)
    assert fresh[:30].mean() > 2
    assert found[:30].mean() == pytest.approx(fresh[:30].mean(), rel=0.1)


@pytest.mark.parametrize(("count", "iterations", "warm"), [(4000, 8, True), (4000, 8, False), (30_000, 32, True)])
def test_first_order_replicas_agree_with_replicas_that_are_unfolded_one_by_one(count, iterations, warm):
    toy = gaussian_toy(2, count, dimensions=3)
    plain = Plain(**toy)
    replicas = [Replica(1, number) for number in range(40)]
    priors = np.array([replica.prior(plain.rows) for replica in replicas])
    linear = histograms(toy, priors * plain.first_order(replicas, iterations, warm))
    each_alone = [plain.factors(iterations, replica, is_warm=warm, in_strides=False) for replica in replicas]
    whole = histograms(toy, priors * each_alone)
    np.testing.assert_allclose(linear.std(axis=0), whole.std(axis=0), rtol=0.1)
    assert min(np.corrcoef(one, other)[0, 1] for one, other in zip(linear.T, whole.T, strict=True)) > 0.95


@given(st.floats(-1e4, 1e4))
def test_a_replicas_factor_is_first_order_and_never_explodes(change):
    relative = relative_factors(change)
    assert 0 < relative <= (1 + 2 * abs(change)) * 1.000001
    assert relative == pytest.approx(1 + change, abs=change**2 + 1e-9)


def test_replicas_in_several_batches_are_those_of_one(monkeypatch):
    plain = Plain(**gaussian_toy(2, 4000, dimensions=2))
    replicas = [Replica(1, number) for number in range(7)]
    together = plain.first_order(replicas, 4)
    monkeypatch.setattr("jqexp.corrections.unbinned.first_order.MOST_WEIGHTS", 3 * len(plain.half.seen))
    np.testing.assert_allclose(plain.first_order(replicas, 4), together, rtol=1e-3)


def test_a_chi_square_that_stalls_far_above_its_degrees_of_freedom_ends_the_iteration():
    assert converge(lambda count: 50_000 + 60_000 / count, 90, None).iterations == 4 * 8


def test_a_rising_chi_square_is_not_taken_for_a_flat_one():
    values = [400, 500, 80, 50, *[40] * 60]
    assert converge(lambda count: values[count - 1], 90, None).iterations == 4 * 4
