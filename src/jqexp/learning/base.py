"""What every classifier does."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt

from jqexp.core.arrays import Array, Floats, Ints, Mask
from jqexp.core.plugins import Model, Plugin
from jqexp.core.work import Work
from jqexp.observables.base import Observable

Parameters = dict[str, Array]
Widths = Annotated[list[Annotated[int, Field(gt=0, le=4096)]], Field(min_length=1, max_length=16)]


@dataclass(frozen=True)
class Lesson:
    """Labels and weights of all rows, and which rows a classifier may learn from and stop on.

    A network goes on from the parameters `start`, if there are any.
    """

    labels: Mask
    weights: Floats
    training: Ints
    validation: Ints
    seed: int
    start: Parameters | None = None


class Classifier(Plugin):
    """A classifier learns a score that is high for the positive class, which is a study's first.

    What it has learned is stored as plain arrays.
    """

    kind: ClassVar[str] = "classifier"

    def inputs(self) -> list[Observable]:
        """The observables whose table the classifier reads. With none, it is given the jets."""
        return []

    def is_irc_safe(self) -> bool:
        """Whether a collinear split or a soft particle leaves its score as it is."""
        return bool(self.inputs()) and all(each.is_irc_safe() for each in self.inputs())

    def trainings(self) -> int:
        """How many models one `fit` trains."""
        return 1

    def work(self, jets: float, fits: int) -> Work:
        """For `jqexp check`: this many calls of `fit` on this many jets."""
        return Work("table training" if self.inputs() else "particle training", jets, fits * self.trainings())

    @abstractmethod
    def fit(self, inputs: Any, lesson: Lesson) -> Parameters: ...

    @abstractmethod
    def score(self, parameters: Parameters, inputs: Any, rows: Ints) -> Floats:
        """The score of these rows."""


class FeatureLearner(Classifier):
    """A classifier whose score is linear in features that it has learned."""

    @abstractmethod
    def features(self, parameters: Parameters, inputs: Any, rows: Ints) -> Floats:
        """Each row's log-odds in column 0, then the features."""

    def score(self, parameters: Parameters, inputs: Any, rows: Ints) -> Floats:
        return self.features(parameters, inputs, rows)[:, 0].astype(np.float64)


class Schedule(Model):
    """How a network is trained: by Adam, with early stopping."""

    epochs: PositiveInt = 40
    """The most passes over the training jets."""
    patience: PositiveInt = 3
    """Training stops once the validation loss has not improved for this many epochs."""
    batch_size: PositiveInt = 256
    """The number of jets in one training step. Small samples get smaller batches."""
    learning_rate: PositiveFloat = 5e-3
    """The step size of the Adam optimiser. Lower it if the training diverges."""
