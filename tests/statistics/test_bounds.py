"""Bits, stacks and the modified share, on scores whose distributions are known."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from jqexp.statistics.bootstrap import Bootstrap
from jqexp.statistics.performance import bits, measure
from jqexp.statistics.ranks import NormalRanks
from jqexp.statistics.refit import Refit
from jqexp.statistics.roc import Ranking
from jqexp.statistics.stacking import Stack


def mixture(seed, count, share, distance):
    """Scores, labels and folds. A share of the first class lies this far above the rest."""
    random = np.random.default_rng(seed)
    labels = np.arange(count) % 2 == 0
    scores = random.normal(size=count) + distance * (labels & (random.random(count) < share))
    return scores, labels, np.arange(count) // 2 % 5


def modified(seed, share, distance=6.0):
    scores, labels, folds = mixture(seed, 4000, share, distance)
    weights = np.random.default_rng([seed, 1]).lognormal(0, 0.5, 4000)
    return measure(
        scores, labels, weights, np.arange(4000, dtype=np.uint64), folds, Refit.none(Bootstrap(seed, 40), 4000)
    ).modified


@pytest.mark.parametrize("share", [0, 0.3])
def test_a_separate_share_is_found_without_bias_and_its_error_covers(share):
    found = [modified(seed, share).estimate() for seed in range(50)]
    pulls = np.array([(each.value - share) / each.stat for each in found])
    assert abs(pulls.mean()) < 0.45
    assert 0.75 < pulls.std() < 1.35


def test_a_share_that_overlaps_is_bounded_from_below():
    assert 0.1 < np.mean([modified(seed, 0.3, distance=1.0).value for seed in range(10)]) < 0.3


def test_a_selection_without_jets_of_the_first_class_still_has_an_error():
    """Of about 1,600 effective jets, one more could have been there."""
    found = modified(1, share=1.0, distance=12).estimate()
    assert found.value == 1
    assert 0.5 / 1600 < found.stat < 5 / 1600


def test_bits_follow_the_edge_of_a_separate_population():
    scores, labels, folds = mixture(1, 40_000, 0.3, 10)
    first, second = np.array([0.7, 0.3]), np.array([1.0, 0])
    divergence = sum(stats.entropy(each, first + second, base=2) for each in (first, second)) / 2
    assert bits(scores, labels, np.ones(40_000), folds) == pytest.approx(divergence, rel=0.05)


@settings(max_examples=10)
@given(st.integers(0, 1000), st.floats(-1, 2))
def test_bits_ignore_the_scale_and_the_flat_stretches_of_each_folds_model(seed, floor):
    scores, labels, folds = mixture(seed, 3000, 0.3, 5)
    flat = np.maximum(scores, floor)
    weights = np.ones(3000)
    found = bits(flat * (1 + folds) + 0.01 * folds, labels, weights, folds)
    assert found == pytest.approx(bits(flat, labels, weights, folds))
    assert found == pytest.approx(bits(scores, labels, weights, folds), abs=0.03)


def test_a_stack_adds_independent_scores_and_ignores_noise():
    random = np.random.default_rng(1)
    labels = np.arange(20_000) % 2 == 0
    scores = random.normal(size=(3, 20_000)) + np.outer([0.6, 0.8, 0], labels)
    ranks = list(stats.zscore(scores, axis=1))
    stack = Stack.fit(ranks, labels, np.ones(20_000))
    expected = stats.norm.cdf(np.hypot(0.6, 0.8) / np.sqrt(2))
    assert Ranking(stack.log_odds(ranks), labels).auc(np.ones(20_000)) == pytest.approx(expected, abs=0.008)
    assert stack.slopes[-3:].max() < 0.1


@pytest.mark.parametrize("seed", range(3))
def test_a_stack_keeps_the_sharp_edge_of_its_strongest_member(seed):
    """The edge between a separate population and the rest lies at a rank where the stack cannot bend."""
    sharp, labels, folds = mixture(seed, 10_000, 0.3, 10)
    blurred = sharp + np.random.default_rng([seed, 2]).normal(0, 4, 10_000)
    ranks = [NormalRanks.of(scores)(scores) for scores in (sharp, blurred)]
    weights = np.ones(10_000)
    stacked = Stack.fit(ranks, labels, weights).log_odds(ranks)
    assert bits(stacked, labels, weights, folds) > bits(sharp, labels, weights, folds) - 0.001
