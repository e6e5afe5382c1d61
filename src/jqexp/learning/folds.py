"""Cross-fitting: every jet is scored by a model that saw nothing of its event."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from jqexp.core.arrays import Floats, Ints, Mask
from jqexp.core.errors import InputError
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
    fraction: float = 1.0
    """The share of the training rows that is used."""
    starts: Sequence[Parameters] = ()
    """For each fold, the parameters from which its training goes on."""

    @property
    def fold(self) -> Ints:
        return self.slices % self.count

    def select(self, keep: Mask) -> "Folds":
        return replace(self, labels=self.labels[keep], weights=self.weights[keep], slices=self.slices[keep])

    def held_out(self, fold: int) -> Ints:
        return np.flatnonzero(self.fold == fold)

    def lesson(self, fold: int) -> Lesson:
        """Training on the other folds, less one slice for validation."""
        validation = self.slices == (fold + 1) % SLICES
        training = (self.fold != fold) & ~validation
        if self.fraction < 1:
            training &= np.random.default_rng(key(self.seed, "fraction")).random(len(training)) < self.fraction
        if len(set(self.labels[training])) < 2:
            raise InputError("too few jets are left to train on")
        weights = np.zeros(len(self.weights))
        for part in (training, validation):
            weights[part] = equal_classes(self.weights[part], self.labels[part])
        seed = key(self.seed, "training", fold) % 2**31
        start = self.starts[fold] if self.starts else None
        return Lesson(self.labels, weights, np.flatnonzero(training), np.flatnonzero(validation), seed, start)

    def trained_on(self, fold: int) -> Ints:
        """Its training rows of the fold before, so that all folds together name each row at most once."""
        training = self.lesson(fold).training
        return training[self.fold[training] == (fold - 1) % self.count]


@dataclass(frozen=True)
class FoldFit:
    """A fold's model, its scores of the held-out rows, and its scores of some `trained_on` rows."""

    parameters: Parameters
    scores: Floats
    trained_on: Ints
    training_scores: Floats


def fit_fold(classifier: Classifier, inputs: Any, folds: Folds, fold: int) -> FoldFit:
    """Train without one fold, and score that fold."""
    lesson, held_out = folds.lesson(fold), folds.held_out(fold)
    parameters = classifier.fit(inputs, lesson)
    trained_on = folds.trained_on(fold)
    scores = classifier.score(parameters, inputs, np.concatenate([held_out, trained_on]))
    return FoldFit(parameters, scores[: len(held_out)], trained_on, scores[len(held_out) :])
