"""OmniFold, cross-fitted over two halves of the events and averaged over an ensemble."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import islice

import numpy as np

from jqexp.core.arrays import Floats, Ids, Mask, ratio
from jqexp.core.errors import InputError
from jqexp.core.streams import half_of, key
from jqexp.corrections.convergence import Convergence, after, converge, varied_iterations
from jqexp.corrections.features import learn_features
from jqexp.corrections.inputs import Levels
from jqexp.corrections.problem import UNRESOLVED
from jqexp.corrections.ratio_fit import data_ratio
from jqexp.corrections.reweighting import iterate
from jqexp.corrections.rows import Features, Weights
from jqexp.learning.base import FeatureLearner
from jqexp.learning.compute import Compute
from jqexp.statistics.bootstrap import SplitBootstrap

_LEAST_ROWS = 100


def unfolding_half(groups: Ids) -> Mask:
    """The two halves are unfolded apart, so that the noise of one is independent of the other's."""
    return half_of(groups, "unfolding") == 1


@dataclass(frozen=True)
class Task:
    """One unfolding, with the replicas, variations and look-alike truths that are to go through it."""

    levels: Levels
    weights: Weights
    bootstrap: SplitBootstrap
    variations: dict[str, list[Weights]] = field(default_factory=dict)
    look_alikes: Floats = field(default_factory=lambda: np.empty((0, 0)))

    def half(self, side: bool) -> tuple[Mask, Mask]:
        return unfolding_half(self.levels.data.groups) == side, unfolding_half(self.levels.truth.groups) == side


@dataclass(frozen=True)
class Solution:
    """Factors for each simulated row: the ensemble's mean in row 0 of `factors`, and its replicas below."""

    factors: Floats
    convergence: Convergence | None
    variations: dict[str, list[Floats]]
    seeds: list[Floats]


def _features(classifier: FeatureLearner, task: Task, side: bool, seed: int, warm: bool) -> Features:
    features = learn_features(classifier, task.levels, task.weights, *task.half(side), seed)
    return features if warm else replace(features, smooth=None)


def _convergence(task: Task, iterations: int | None, *halves: Features) -> Convergence:
    runs = [
        iterate(each, task.weights.select(*task.half(side))) for side, each in zip((False, True), halves, strict=True)
    ]
    return converge(runs, sum(each.data.shape[1] for each in halves), iterations)


@dataclass(frozen=True)
class _Part:
    """One member's factors in one half. Replicas and variations are relative to `central`.

    `biases` are look-alike truths over their unfoldings.
    """

    central: Floats
    replicas: Floats
    variations: dict[str, list[Floats]]
    biases: list[Floats]


def _solve(task: Task, side: bool, features: Features, iterations: int, member: int, members: int) -> _Part:
    """The members share out the look-alikes, and the replicas in pairs; the first also does the variations."""
    half = task.half(side)
    own, varies = task.weights.select(*half), member == 0 and bool(task.variations)
    central, *stopped = after(iterate(features, own), iterations, *varied_iterations(iterations) * varies)
    features = replace(features, nominal_ratio=data_ratio(features, own))

    def bias(truth: Floats) -> Floats:
        folded = replace(features, data=features.reco[own.pass_reco])
        (found,) = after(iterate(folded, replace(own, data=(own.prior * truth)[own.pass_reco])), iterations)
        return ratio(truth, found).astype(np.float32)

    def relative(weights: Weights) -> Floats:
        return ratio(after(iterate(features, weights.select(*half)), iterations)[0], central).astype(np.float32)

    drawn = islice(task.weights.replicas(task.bootstrap, task.levels.data.groups, task.levels.truth.groups), 1, None)
    replicas = [relative(weights) for number, weights in enumerate(drawn) if number // 2 % members == member]
    variations: dict[str, list[Floats]] = {}
    if varies:
        variations["iterations"] = [ratio(each, central) for each in stopped]
        for name, values in task.variations.items():
            variations[name] = [relative(each) * ratio(each.prior, task.weights.prior)[half[1]] for each in values]
    biases = [bias(truth[half[1]]) for truth in task.look_alikes[member::members]]
    return _Part(central, np.array(replicas).reshape(-1, len(central)), variations, biases)


def solve(
    tasks: Sequence[Task],
    classifier: FeatureLearner,
    members: int,
    iterations: int | None,
    context: Compute,
    warm: bool = True,
) -> list[Solution]:
    """Features for each task, member and half; then the number of iterations; then all the iterating."""
    for task in tasks:
        _require_rows(task)
    shared = [context.share(task) for task in tasks]
    parts = [(n, member, side) for n in range(len(tasks)) for member in range(members) for side in (False, True)]
    # The features depend on neither replicas nor variations, so their cache key must not either.
    bare = [context.share(Task(task.levels, task.weights, SplitBootstrap(0, 0))) for task in tasks]
    calls = [(classifier, bare[n], side, key(context.seed, "omnifold", member), warm) for n, member, side in parts]
    features = dict(zip(parts, map(context.share, context.map(_features, calls, "OmniFold features")), strict=True))
    runs = [(bare[n], iterations, features[n, 0, False], features[n, 0, True]) for n in range(len(tasks))]
    convergences = context.map(_convergence, runs, "OmniFold convergence")
    jobs = [(shared[n], side, features[n, m, side], convergences[n].iterations, m, members) for n, m, side in parts]
    solved = dict(zip(parts, context.map(_solve, jobs, "OmniFold iterations"), strict=True))
    return [
        _assemble(task, [[solved[n, m, side] for m in range(members)] for side in (False, True)], convergences[n])
        for n, task in enumerate(tasks)
    ]


def _require_rows(task: Task) -> None:
    for side in (False, True):
        weights = task.weights.select(*task.half(side))
        matched = weights.prior[weights.pass_reco & weights.pass_truth]
        if min(len(weights.data), len(matched)) < _LEAST_ROWS or min(weights.data.sum(), matched.sum()) <= 0:
            raise InputError(
                f"OmniFold needs {_LEAST_ROWS} measured and {_LEAST_ROWS} matched simulated rows in each half "
                "of the events, with a positive total weight"
            )


def _assemble(task: Task, halves: list[list[_Part]], convergence: Convergence) -> Solution:
    rows, members = len(task.weights.prior), len(halves[0])
    seeds, factors = np.empty((members, rows)), np.ones((1 + task.bootstrap.replicas, rows), np.float32)
    variations = {name: np.empty((len(values), rows)) for name, values in halves[0][0].variations.items()}
    biases = np.empty((len(task.look_alikes), rows))
    owner = np.arange(task.bootstrap.replicas) // 2 % members
    for side, parts in zip((False, True), halves, strict=True):
        own = task.half(side)[1]
        for member, part in enumerate(parts):
            seeds[member, own] = part.central
            factors[np.ix_(1 + np.flatnonzero(owner == member), own)] = part.replicas
            biases[member::members, own] = np.reshape(part.biases, (-1, len(part.central)))
        for name, values in parts[0].variations.items():
            variations[name][:, own] = values
    if len(biases):
        variations[UNRESOLVED] = biases
    mean = seeds.mean(axis=0)
    factors *= mean
    return Solution(factors, convergence, {name: list(each * mean) for name, each in variations.items()}, list(seeds))
