"""Learning the features on a bounded sample of one half of the events, and applying them to the other half."""

from dataclasses import dataclass

import numpy as np

from jqexp.core.arrays import Floats, Ids
from jqexp.core.errors import InputError
from jqexp.core.streams import SIDES, key, slice_of
from jqexp.corrections.problem import Rows
from jqexp.corrections.unbinned.features import Expansion
from jqexp.corrections.unbinned.inputs import Part, Tables
from jqexp.corrections.unbinned.sampling import Sample, at_detector, at_truth, gathered, unfolding_half
from jqexp.corrections.unbinned.terms import Modes, flexible, representative, smooth
from jqexp.learning.base import FeatureLearner, Lesson, Parameters, Schedule
from jqexp.statistics.bootstrap import effective_size
from jqexp.statistics.logistic import equal_classes

MOST_TAUGHT = 100_000
"""Rows of the data, and of the simulation, that one classifier learns from. The iteration then uses every row."""
_LEAST_ROWS = 100
# A network on particles is shown about this many jets, over all its epochs. It only adds features to the standard
# observables, and the iteration fits their coefficients; the last percent of its loss would take most of the time.
_MOST_SHOWN = 160_000
_LEAST_EPOCHS = 2
# A factor of 150. One jet beyond it would be most of a training batch.
_LARGEST_LOG_ODDS = 5.0
# Of the ten slices of events, those that decide when a training stops.
_VALIDATION_SLICES = 2


@dataclass(frozen=True)
class Learned:
    """What one half of the events taught: a classifier's parameters at each level, and the features built on them.

    A row's *columns* are its table, then the classifier's log-odds and last layer, and at truth level then its modes.
    """

    classifier: FeatureLearner
    step_1: Parameters
    step_2: Parameters
    modes: Modes
    detector: Expansion
    truth: Expansion
    smooth: Expansion
    detector_width: int
    truth_width: int

    def detector_columns(self, sample: Sample) -> Floats:
        # Where jets are rare, a piece may have none in one half.
        if len(sample) == 0:
            return np.empty((0, self.detector_width), np.float32)
        return _with_learned(self.classifier, self.step_1, sample)

    def truth_columns(self, sample: Sample) -> Floats:
        if len(sample) == 0:
            return np.empty((0, self.truth_width), np.float32)
        return np.hstack([_with_learned(self.classifier, self.step_2, sample), self.modes(sample.table)])


def _with_learned(classifier: FeatureLearner, parameters: Parameters, sample: Sample) -> Floats:
    learned = classifier.features(parameters, sample.inputs, np.arange(len(sample)))
    return np.hstack([sample.table, learned], dtype=np.float32)


def _lesson(positive: Floats, negative: Floats, groups: Ids, seed: int) -> Lesson:
    """Negative weights count as zero: they would only blur the features, which the iteration then weights."""
    labels = np.arange(len(groups)) < len(positive)
    weights = equal_classes(np.maximum(np.concatenate([positive, negative]), 0), labels)
    is_checked = slice_of(groups, seed) < _VALIDATION_SLICES
    return Lesson(labels, weights, np.flatnonzero(~is_checked), np.flatnonzero(is_checked), key(seed) % 2**31)


def _fit(classifier: FeatureLearner, sample: Sample, lesson: Lesson) -> Parameters:
    if sample.jets is not None:
        epochs = np.clip(_MOST_SHOWN // len(lesson.training), _LEAST_EPOCHS, Schedule().epochs)
        classifier = classifier.model_copy(update={"epochs": int(epochs)})
    return classifier.fit(sample.inputs, lesson)


def learn(classifier: FeatureLearner, tables: Tables, side: int, seed: int) -> Learned:
    """One ordinary OmniFold iteration (arXiv:1911.09107) on one `side` of the events.

    Step 1 tells the data from the simulation at detector level, and its odds reweight the simulation. Step 2 tells
    the truth jets with those weights from the same jets without.
    """
    data = gathered(tables.data, at_detector, MOST_TAUGHT, side)
    detector = gathered(tables.simulation, at_detector, MOST_TAUGHT, side)
    truth = gathered(tables.simulation, at_truth, MOST_TAUGHT, side)
    matched = np.flatnonzero(truth.rows.is_matched)
    prior = truth.rows.weight[matched]
    if min(len(data), len(matched)) < _LEAST_ROWS or min(data.rows.weight.sum(), prior.sum()) <= 0:
        raise InputError(
            f"OmniFold needs {_LEAST_ROWS} measured and {_LEAST_ROWS} matched simulated rows in each half "
            "of the events, with a positive total weight"
        )

    both = Sample.concatenate([data, detector])
    step_1 = _fit(classifier, both, _lesson(data.rows.weight, detector.rows.weight, both.rows.group, seed))
    detector_columns = _with_learned(classifier, step_1, detector)
    log_odds = detector_columns[detector.rows.is_matched, detector.table.shape[1]]
    pulled = prior * np.exp(np.minimum(log_odds, _LARGEST_LOG_ODDS))

    # Both copies of a truth jet have its group, and so lie on one side of the split for validation.
    twice = truth.take(np.tile(matched, 2))
    step_2 = _fit(classifier, twice, _lesson(pulled, prior, twice.rows.group, seed))
    truth_columns = _with_learned(classifier, step_2, truth)

    detector_columns = detector_columns[representative(detector.rows.weight)]
    chosen = representative(truth.rows.weight)
    truth_columns = truth_columns[chosen]
    jets = min(effective_size(data.rows.weight), effective_size(detector.rows.weight))
    modes = Modes.fit(truth.table[chosen], tables.has_pt)
    first_mode = truth_columns.shape[1]
    with_modes = np.hstack([truth_columns, modes(truth.table[chosen])])
    return Learned(
        classifier,
        step_1,
        step_2,
        modes,
        detector=flexible(detector_columns, detector.table.shape[1], tables.has_pt, jets=jets),
        truth=flexible(truth_columns, truth.table.shape[1], tables.has_pt, jets=jets),
        smooth=smooth(with_modes, range(first_mode, first_mode + len(modes)), tables.has_pt),
        detector_width=detector_columns.shape[1],
        truth_width=with_modes.shape[1],
    )


@dataclass(frozen=True)
class Columns:
    """One piece's `rows` in one half of the events, with the columns of those that have each level."""

    rows: Rows
    detector: Floats
    truth: Floats | None


def columns_of(part: Part, *taught_by_side: Learned) -> list[Columns]:
    """For each half of the events, under what the other half taught."""
    rows = part.rows.load()
    detector = at_detector(part, rows)
    truth = at_truth(part, rows) if part.truth else None
    halves = []
    for side in SIDES:
        learned = taught_by_side[1 - side]
        halves.append(
            Columns(
                rows.select(unfolding_half(rows.group) == side),
                learned.detector_columns(_of_side(detector, side)),
                None if truth is None else learned.truth_columns(_of_side(truth, side)),
            )
        )
    return halves


def _of_side(sample: Sample, side: int) -> Sample:
    return sample.select(unfolding_half(sample.rows.group) == side)
