"""What every classifier does."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

from pydantic import Field, PositiveFloat, PositiveInt

from jqexp.core.arrays import Array, Floats, Ints, Mask
from jqexp.core.plugins import Model, Plugin

Parameters = dict[str, Array]
Widths = Annotated[list[Annotated[int, Field(gt=0, le=4096)]], Field(min_length=1, max_length=16)]


@dataclass(frozen=True)
class Lesson:
    """Labels and weights of all rows, and which rows a classifier may learn from and stop on."""

    labels: Mask
    weights: Floats
    training: Ints
    validation: Ints
    seed: int


class Classifier(Plugin):
    """Learns a score that is high for the positive class. What it learned is plain arrays."""

    kind: ClassVar[str] = "classifier"

    @abstractmethod
    def fit(self, inputs: Any, lesson: Lesson) -> Parameters: ...

    @abstractmethod
    def score(self, parameters: Parameters, inputs: Any, rows: Ints) -> Floats:
        """The log-odds of these rows."""


class Schedule(Model):
    """Adam, for at most `epochs`, until the validation loss has not improved for `patience` of them."""

    epochs: PositiveInt = 40
    patience: PositiveInt = 3
    batch_size: PositiveInt = 256
    learning_rate: PositiveFloat = 5e-3
