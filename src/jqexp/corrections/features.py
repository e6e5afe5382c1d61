"""The features on which OmniFold iterates: hinges of the observables, and what classifiers learn from them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from jqexp.core.arrays import Floats, Ids, Ints, Mask
from jqexp.core.jets import Jets
from jqexp.core.streams import key, slice_of
from jqexp.corrections.reweighting import Features, Weights
from jqexp.learning.base import FeatureLearner, Lesson
from jqexp.statistics.logistic import equal_classes

_HINGED_COLUMNS = 20
_KNOTS = (1 / 3, 2 / 3)
# Bounds each feature, in standard deviations, so that an outlier cannot get an enormous weight.
_BOUND = 5.0
_VALIDATION_SLICES = 2


@dataclass(frozen=True)
class Level:
    """Rows of one kind: a table of their observables, what the classifier reads, and their events."""

    table: Floats
    inputs: Floats | Jets
    groups: Ids


@dataclass(frozen=True)
class Levels:
    """The data, and each simulated row at both levels. A row that lacks a level may hold any finite values."""

    data: Level
    reco: Level
    truth: Level


def _rows(level: Level, rows: Ints) -> Any:
    return level.inputs.take(rows) if isinstance(level.inputs, Jets) else level.inputs[rows]


def _joined(first: Any, second: Any) -> Any:
    return Jets.concatenate([first, second]) if isinstance(first, Jets) else np.concatenate([first, second])


def _lesson(positive: Floats, negative: Floats, groups: Ids, seed: int) -> Lesson:
    """Negative weights count as zero: they would only blur the features, which the iteration then weights."""
    labels = np.arange(len(groups)) < len(positive)
    weights = equal_classes(np.maximum(np.concatenate([positive, negative]), 0), labels)
    checked = slice_of(groups, seed) < _VALIDATION_SLICES
    return Lesson(labels, weights, np.flatnonzero(~checked), np.flatnonzero(checked), key(seed) % 2**31)


def _basis(reference: Mask, tables: list[Floats], learned: list[Floats]) -> list[Floats]:
    """A constant, then standardised and bounded columns, hinges and learned features, as in the last table."""
    knots = np.quantile(tables[-1][reference, :_HINGED_COLUMNS], _KNOTS, axis=0)
    blocks = [
        np.hstack([table, *(np.maximum(table[:, :_HINGED_COLUMNS] - knot, 0) for knot in knots), more])
        for table, more in zip(tables, learned, strict=True)
    ]
    centre, spread = blocks[-1][reference].mean(axis=0), blocks[-1][reference].std(axis=0)
    varies = spread > 1e-6 * np.abs(centre)
    standard = (np.clip((block - centre)[:, varies] / spread[varies], -_BOUND, _BOUND) for block in blocks)
    return [np.column_stack([np.ones(len(each)), each]).astype(np.float32) for each in standard]


def learn_features(
    classifier: FeatureLearner, levels: Levels, weights: Weights, data: Mask, rows: Mask, seed: int
) -> Features:
    """The features of the marked data and simulated rows, learned from all the others.

    The learning is one ordinary OmniFold iteration. Both copies of a truth row lie on one side of each split.
    """
    taught, seen = np.flatnonzero(~data), np.flatnonzero(~rows & weights.pass_reco)
    groups = np.concatenate([levels.data.groups[taught], levels.reco.groups[seen]])
    inputs = _joined(_rows(levels.data, taught), _rows(levels.reco, seen))
    step_1 = classifier.fit(inputs, _lesson(weights.data[taught], weights.prior[seen], groups, seed))
    own_data, own, matched = np.flatnonzero(data), np.flatnonzero(rows), seen[weights.pass_truth[seen]]
    inputs = _joined(_rows(levels.data, own_data), _rows(levels.reco, np.concatenate([own, matched])))
    outputs = classifier.features(step_1, inputs, np.arange(len(inputs)))
    of_data, of_reco, of_matched = np.split(outputs, [len(own_data), len(own_data) + len(own)])
    prior, twice = weights.prior[matched], np.tile(matched, 2)
    pulled = prior * np.exp(np.minimum(of_matched[:, 0], _BOUND))
    step_2 = classifier.fit(_rows(levels.truth, twice), _lesson(pulled, prior, levels.truth.groups[twice], seed))
    of_truth = classifier.features(step_2, levels.truth.inputs, own)
    detector = _basis(weights.pass_reco[own], [levels.data.table[own_data], levels.reco.table[own]], [of_data, of_reco])
    return Features(detector[0], detector[1], *_basis(weights.pass_truth[own], [levels.truth.table[own]], [of_truth]))
