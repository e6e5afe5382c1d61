"""The result of a `discovery` study."""

from typing import Literal

from jqexp.results.base import Matrix, Record, StudyResult, Vector
from jqexp.results.design import Designed


class Accuracy(Record):
    """A share of independent pseudo-experiments, with its 68% Jeffreys interval."""

    value: float
    low: float
    high: float
    experiments: int


class FrontPoint(Record):
    """A formula, and its squared error as a share of the variance of what it imitates."""

    formula: str
    latex: str
    terms: int
    error: float


class DiscoveredObservable(Designed):
    """`name` is how the analysis formula refers to it, and `front` holds its shorter forms too."""

    name: str
    front: list[FrontPoint]


class StrengthPoint(Record):
    strength: float
    inputs_used: int
    accuracy: Accuracy


class SizePoint(Record):
    """The accuracy of the network, of the formulas and of the baselines with this many jets per experiment."""

    jets: int
    accuracies: dict[str, Accuracy]


class ParameterEstimate(Record):
    """Held-out experiments of one class: their mean estimate, mean 68% half-width, and how often it covers."""

    sample: str
    true: float
    mean: float
    half_width: float
    coverage: Accuracy


class Calibration(Record):
    """The analysis formula's mean and spread at each value of the parameter, and the estimates that follow."""

    name: str
    values: Vector
    means: Vector
    widths: Vector
    estimates: list[ParameterEstimate]


class DiscoveryResult(StudyResult):
    """An experiment belongs to the class whose entry in `centres` is nearest to the `analysis` formula's value.

    `analysis_front` imitates the network's analysis layers in terms of its own observables. `bounds` maps a
    training step to inputs x observables of the bound on their derivatives.
    """

    type: Literal["discovery"] = "discovery"
    classes: list[str]
    view: str
    jets_per_experiment: int
    jets: dict[str, int]
    accuracy: Accuracy
    formula_accuracy: Accuracy
    observables: list[DiscoveredObservable]
    analysis: FrontPoint
    centres: dict[str, float]
    analysis_front: list[FrontPoint]
    strength: float
    strengths: list[StrengthPoint]
    sizes: list[SizePoint]
    inputs: list[str]
    bounds: dict[int, Matrix]
    parameter: Calibration | None = None
