"""The features on which OmniFold iterates: what classifiers learn, joined to the observables."""

from typing import Any

import numpy as np

from jqexp.core.arrays import Floats, Ids, Ints, Mask
from jqexp.core.jets import Jets
from jqexp.core.streams import key, slice_of
from jqexp.corrections.bases import features_of
from jqexp.corrections.inputs import Level, Levels
from jqexp.corrections.rows import Features, Weights
from jqexp.learning.base import FeatureLearner, Lesson
from jqexp.statistics.logistic import equal_classes

_LARGEST_LOG_ODDS = 5.0
_VALIDATION_SLICES = 2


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
    pulled = prior * np.exp(np.minimum(of_matched[:, 0], _LARGEST_LOG_ODDS))
    step_2 = classifier.fit(_rows(levels.truth, twice), _lesson(pulled, prior, levels.truth.groups[twice], seed))
    of_truth = classifier.features(step_2, levels.truth.inputs, own)
    tables = levels.data.table[own_data], levels.reco.table[own], levels.truth.table[own]
    return features_of(tables, weights.select(data, rows), levels.jets, [of_data, of_reco, of_truth])
