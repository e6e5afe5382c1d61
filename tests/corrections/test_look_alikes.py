from dataclasses import replace

import numpy as np
import pytest
from scipy.special import ndtr

from jqexp.corrections.ensemble import Task, solve
from jqexp.corrections.inputs import Level, Levels
from jqexp.corrections.look_alikes import look_alikes
from jqexp.corrections.problem import UNRESOLVED
from jqexp.corrections.rows import Weights
from jqexp.learning.compute import Here
from jqexp.learning.trees import TableTrees
from jqexp.statistics.bootstrap import SplitBootstrap

EDGES = [-1, -0.4, 0, 0.4, 1]


def rough(seed, size, count=12_000):
    """Three blurred Gaussian columns. The data's truth has a trend, and independent steps in each column."""
    random = np.random.default_rng(seed)
    truth, hidden = random.normal(size=(2, count, 3))
    steps = random.normal(0, size, (3, 12))[np.arange(3), (12 * ndtr(hidden)).astype(int)]
    factors = np.exp(0.3 * hidden[:, 0] + steps.sum(axis=1))
    reco, data = (each + random.normal(0, 0.7, each.shape) for each in (truth, hidden))
    groups = random.integers(0, 2**63, (2, count)).astype(np.uint64)
    levels = Levels(Level(data, data, groups[0]), Level(reco, reco, groups[1]), Level(truth, truth, groups[1]))
    return levels, Weights(factors, np.ones(count), *np.ones((2, count), bool)), shares(hidden, factors)


def shares(rows, weights):
    return np.concatenate([np.bincount(np.digitize(column, EDGES), weights) for column in rows.T]) / weights.sum()


def test_their_biases_give_within_a_factor_of_two_what_statistical_errors_miss():
    statistical, total = [], []
    for seed in range(6):
        levels, weights, expected = rough(seed, 0.4)
        task = Task(levels, weights, SplitBootstrap(seed, 20), look_alikes=look_alikes(levels, weights, seed))
        (solution,) = solve([task], TableTrees(type="trees", trees=20), 1, None, Here(seed))
        drawn = task.bootstrap.of("simulation", weights.prior, levels.truth.groups)
        found = [shares(levels.truth.table, prior * each) for prior, each in zip(drawn, solution.factors, strict=True)]
        stat = SplitBootstrap.joint(np.array(found))[1:].std(axis=0, ddof=1)
        shifts = [shares(levels.truth.table, each) - found[0] for each in solution.variations[UNRESOLVED]]
        statistical.append((found[0] - expected) / stat)
        total.append((found[0] - expected) / np.sqrt(stat**2 + np.mean(np.square(shifts), axis=0)))
    assert np.std(statistical) > 4
    assert 0.5 < np.std(total) < 2


def test_a_third_of_the_rows_gives_the_error_that_all_rows_give(monkeypatch):
    levels, weights, _ = rough(1, 0.4, 60_000)

    def error():
        task = Task(levels, weights, SplitBootstrap(1, 0), look_alikes=look_alikes(levels, weights, 1))
        (solution,) = solve([task], TableTrees(type="trees", trees=5), 1, 4, Here(1))
        varied = np.array([shares(levels.truth.table, each) for each in solution.variations[UNRESOLVED]])
        shifts = varied - shares(levels.truth.table, solution.factors[0])
        return np.sqrt(np.mean(shifts**2)), np.count_nonzero(task.look_alikes[0])

    whole, _ = error()
    monkeypatch.setattr("jqexp.corrections.look_alikes._MOST_ROWS", 20_000)
    assert error() == (pytest.approx(whole, rel=0.3), 20_000)


def test_data_made_from_a_look_alike_give_look_alikes_of_the_same_spread():
    levels, weights, _ = rough(1, 0.5)
    first = look_alikes(levels, weights, 1)
    folded = replace(levels, data=levels.reco)
    again = [look_alikes(folded, replace(weights, data=truth.astype(float)), 1) for truth in first]
    variance, found = (np.log(each).var(axis=-2).mean() for each in (first, np.array(again)))
    assert found == pytest.approx(variance, rel=0.3)


def test_their_spread_follows_the_steps_and_ignores_a_trend():
    none, small, large = (
        np.mean([np.log(look_alikes(*rough(seed, size)[:2], seed)).std(axis=0).mean() for seed in range(4)])
        for size in (0, 0.2, 0.4)
    )
    assert large / small == pytest.approx(2, rel=0.25)
    assert none < small / 2
