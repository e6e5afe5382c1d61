"""Cross-fitting: every jet is scored by a model that saw nothing of its event."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from jqexp.core.arrays import Floats, Ints, Mask
from jqexp.core.streams import SLICES, key
from jqexp.learning.base import Classifier, Lesson, Parameters
from jqexp.statistics.logistic import equal_classes


@dataclass(frozen=True)
class Folds:
    """Labelled, weighted rows, each in one of the ten slices of events, and the number of folds."""

    labels: Mask
    weights: Floats
    slices: Ints
    count: int
    seed: int

    @property
    def fold(self) -> Ints:
        return self.slices % self.count

    def held_out(self, fold: int) -> Ints:
        return np.flatnonzero(self.fold == fold)

    def lesson(self, fold: int) -> Lesson:
        """Training on the other folds, less one slice for validation."""
        validation = self.slices == (fold + 1) % SLICES
        training = (self.fold != fold) & ~validation
        weights = np.zeros(len(self.weights))
        for part in (training, validation):
            weights[part] = equal_classes(self.weights[part], self.labels[part])
        seed = key(self.seed, "training", fold) % 2**31
        return Lesson(self.labels, weights, np.flatnonzero(training), np.flatnonzero(validation), seed)


@dataclass(frozen=True)
class FoldFit:
    parameters: Parameters
    scores: Floats


def fit_fold(classifier: Classifier, inputs: Any, folds: Folds, fold: int) -> FoldFit:
    """Train without one fold, and score that fold."""
    parameters = classifier.fit(inputs, folds.lesson(fold))
    return FoldFit(parameters, classifier.score(parameters, inputs, folds.held_out(fold)))
