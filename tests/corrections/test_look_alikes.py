import numpy as np
import pytest
from scipy.special import ndtr

from jqexp.core.compute import Here, InMemory
from jqexp.core.pieces import Share
from jqexp.corrections.arrays import OnArrays, problem_of, tables_of
from jqexp.corrections.errors.driver import Wanted, unfold
from jqexp.corrections.errors.look_alikes import COUNT, other_truths
from jqexp.corrections.trials import LookAlike
from jqexp.corrections.unbinned.inputs import Part, Tables
from jqexp.learning.trees import TableTrees

EDGES = [-1, -0.4, 0, 0.4, 1]


def rough(seed, size, count=12_000):
    """Three blurred Gaussian columns. The data's truth has a trend, and independent steps in each column."""
    random = np.random.default_rng(seed)
    truth, hidden = random.normal(size=(2, count, 3))
    steps = random.normal(0, size, (3, 12))[np.arange(3), (12 * ndtr(hidden)).astype(int)]
    factors = np.exp(0.3 * hidden[:, 0] + steps.sum(axis=1))
    reco, data = (each + random.normal(0, 0.7, each.shape) for each in (truth, hidden))
    return {"data": data, "reco": reco, "truth": truth, "data_weights": factors, "seed": seed}, shares(hidden, factors)


def shares(rows, weights):
    return np.concatenate([np.bincount(np.digitize(column, EDGES), weights) for column in rows.T]) / weights.sum()


def look_alike_factors(toy):
    tables = tables_of(**toy)
    truths = other_truths(tables, toy["seed"])
    return np.array([truths.of_rows(number, tables.simulation[0].rows.load()) for number in range(COUNT)])


def unfolded_shares(monkeypatch, toy, replicas, fraction=1.0, iterations=None):
    """By kind of trial, with look-alikes that know this fraction of the rows."""
    tables = tables_of(**toy)

    def thinned(part):
        rows = part.rows.load()
        return Part(InMemory(rows.select(Share(fraction)(rows.group))), part.detector, part.truth)

    truths = other_truths(Tables([thinned(*tables.data)], [thinned(*tables.simulation)], False), toy["seed"])
    trials = [LookAlike(InMemory(truths), number, fraction) for number in range(COUNT)]
    monkeypatch.setattr("jqexp.corrections.errors.driver.look_alikes", lambda *_: [trials])
    monkeypatch.setattr(OnArrays, "_learner", lambda _: TableTrees(type="trees", trees=20))
    method = OnArrays(to="", response="", classifier="trees", ensemble=1, iterations=iterations, given=tables)
    (unfolded,) = unfold(method, [problem_of(tables)], Wanted(replicas, unresolved=True), Here(toy["seed"]))
    found = {}
    for kind, weights in unfolded.pieces()[0].weights():
        found.setdefault(kind, []).append(shares(toy["truth"], weights))
    return {kind: np.array(each) for kind, each in found.items()}


def test_their_biases_give_most_of_what_statistical_errors_miss(monkeypatch):
    statistical, total = [], []
    for seed in range(6):
        toy, expected = rough(seed, 0.4)
        found = unfolded_shares(monkeypatch, toy, 20)
        stat = found["replicas"].std(axis=0, ddof=1)
        unresolved = np.mean(np.square(found["unresolved"] - found["nominal"]), axis=0)
        statistical.append((found["nominal"] - expected) / stat)
        total.append((found["nominal"] - expected) / np.sqrt(stat**2 + unresolved))
    assert np.std(statistical) > 4
    assert 0.6 < np.std(total) < 1.6


def test_a_third_of_the_rows_gives_the_error_that_all_rows_give(monkeypatch):
    toy, _ = rough(1, 0.4, 60_000)
    whole, third = (unfolded_shares(monkeypatch, toy, 0, fraction, iterations=4) for fraction in (1.0, 1 / 3))
    errors = [np.sqrt(np.mean((found["unresolved"] - found["nominal"]) ** 2)) for found in (whole, third)]
    assert errors[1] == pytest.approx(errors[0], rel=0.3)


def test_data_made_from_a_look_alike_give_look_alikes_of_the_same_spread():
    toy, _ = rough(1, 0.5)
    first = look_alike_factors(toy)
    again = [look_alike_factors(toy | {"data": toy["reco"], "data_weights": truth}) for truth in first]
    variance, found = (np.log(each).var(axis=-2).mean() for each in (first, np.array(again)))
    assert found == pytest.approx(variance, rel=0.3)


def test_their_spread_follows_the_steps_and_ignores_a_trend():
    none, small, large = (
        np.mean([np.log(look_alike_factors(rough(seed, size)[0])).std(axis=0).mean() for seed in range(4)])
        for size in (0, 0.2, 0.4)
    )
    assert large / small == pytest.approx(2, rel=0.25)
    assert none < small / 2
