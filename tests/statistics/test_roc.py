import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import SplineTransformer

from jqexp import InputError
from jqexp.statistics import auc
from jqexp.statistics.balancing import balance
from jqexp.statistics.bootstrap import Bootstrap
from jqexp.statistics.logistic import Splines
from jqexp.statistics.performance import measure
from jqexp.statistics.refit import Refit
from jqexp.statistics.roc import FPR, Ranking


@given(st.integers(0, 10_000), st.integers(1, 30))
def test_weighted_auc_with_ties_equals_scikit_learns(seed, levels):
    random = np.random.default_rng(seed)
    scores, labels, weights = random.integers(0, levels, 80), np.arange(80) % 2, random.exponential(size=80)
    assert auc(scores, labels, weights).value == pytest.approx(roc_auc_score(labels, scores, sample_weight=weights))


def dijets(random, events=300):
    """Two jets for each weighted event, with scores correlated by 0.9 and classes one sigma apart."""
    labels = np.repeat(np.arange(events) % 2, 2)
    noise = np.sqrt(0.9) * np.repeat(random.normal(size=events), 2) + np.sqrt(0.1) * random.normal(size=2 * events)
    return (
        labels + noise,
        labels,
        np.repeat(random.lognormal(0, 0.6, events), 2),
        np.repeat(np.arange(events), 2),
    )


def test_errors_cover_with_weights_and_two_correlated_jets_per_event():
    toys = [dijets(np.random.default_rng(seed)) for seed in range(2000)]
    deviations = np.array([Ranking(s, y == 1).auc(w) for s, y, w, _ in toys]) - stats.norm.cdf(np.sqrt(0.5))
    error = np.mean([auc(*toy).stat for toy in toys[:60]])
    assert error == pytest.approx(deviations.std(), rel=0.08)
    assert np.mean(np.abs(deviations) < error) == pytest.approx(0.683, abs=0.04)
    assert np.mean([auc(*toy[:3]).stat for toy in toys[:60]]) < 0.8 * error


def gaussians(seed, count, shift=1.0, width=1.0, replicas=50):
    random = np.random.default_rng(seed)
    labels = np.arange(count) % 3 == 0
    scores = np.where(labels, random.normal(shift, width, count), random.normal(size=count))
    groups = np.arange(count, dtype=np.uint64)
    return measure(
        np.exp(scores),
        labels,
        np.ones(count),
        groups,
        np.arange(count) % 5,
        Refit.none(Bootstrap(seed, replicas), count),
    )


@pytest.mark.parametrize(("shift", "width"), [(0, 1), (1, 1), (3, 1), (0, 2)])
def test_bits_reach_the_jensen_shannon_divergence(shift, width):
    laws = stats.norm(0, 1), stats.norm(shift, width)
    mixture = integrate.quad(lambda x: -(m := (laws[0].pdf(x) + laws[1].pdf(x)) / 2) * np.log(m), -12, 12)[0]
    divergence = (mixture - (laws[0].entropy() + laws[1].entropy()) / 2) / np.log(2)
    bits = gaussians(1, 30_000, shift, width).bits.estimate()
    assert bits.value == pytest.approx(divergence, abs=3 * bits.stat + 0.001)


def test_errors_of_bits_and_of_the_curve_match_their_scatter():
    runs = [gaussians(seed, 1500) for seed in range(100)]
    middle = np.searchsorted(FPR, 0.3)
    for found in ([run.bits.estimate() for run in runs], [run.tpr[middle : middle + 1].estimate() for run in runs]):
        assert np.mean([each.stat for each in found]) == pytest.approx(np.std([each.value for each in found]), rel=0.2)
    expected = stats.norm.sf(stats.norm.isf(0.3) - 1)
    assert np.mean([run.tpr.value[middle] for run in runs]) == pytest.approx(expected, abs=0.01)


def test_splines_are_scikit_learns():
    values = np.linspace(-1, 5, 200)
    splines = Splines(np.array([0, 0.3, 1, 4.0]))
    expected = SplineTransformer(degree=2, knots=splines.knots[:, None]).fit_transform(values[:, None])
    np.testing.assert_allclose(splines(values), expected, atol=1e-12)


@pytest.mark.parametrize("negative_share", [0, 0.1])
def test_balancing_removes_what_the_spectra_tell(negative_share):
    random, labels = np.random.default_rng(1), np.arange(20_000) < 5000
    log_pt = random.exponential(np.where(labels, 0.15, 0.25))
    eta = random.normal(0, np.where(labels, 0.7, 1.0))
    given = random.lognormal(0, 0.5, 20_000) * np.where(random.random(20_000) < negative_share, -1, 1)
    weights = balance(given, labels, [log_pt, eta])
    assert weights[labels].sum() == pytest.approx(weights[~labels].sum())
    for variable in (log_pt, np.abs(eta)):
        assert auc(variable, labels, given).value < 0.42
        assert auc(variable, labels, weights).value == pytest.approx(0.5, abs=0.003)


@pytest.mark.parametrize(
    "arguments", [([1, 2], [1, 1]), ([1, np.nan], [0, 1]), ([1, 2], [0, 2]), ([1, 2], [0, 1], [1]), ([], [])]
)
def test_impossible_input_is_refused(arguments):
    with pytest.raises(InputError):
        auc(*arguments)
