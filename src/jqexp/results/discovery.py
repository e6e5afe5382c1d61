"""The result of a `discovery` study."""

from typing import Any, ClassVar, Literal

from pydantic import model_validator

from jqexp.results.base import Estimate, Matrix, Name, Record, StudyResult, Vector
from jqexp.results.design import Designed


class Accuracy(Estimate):
    """The share of right decisions, with the 68% Jeffreys interval of this many independent `experiments`.

    `stat` is half of that interval.
    """

    low: float
    high: float
    experiments: int

    @model_validator(mode="before")
    @classmethod
    def _with_stat(cls, given: Any) -> Any:
        if isinstance(given, dict) and {"low", "high"} <= given.keys():
            return {"stat": (given["high"] - given["low"]) / 2} | given
        return given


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
    # A systematic trains only the chosen one again.
    has_systematics: ClassVar[bool] = False
    strength: float
    inputs_used: int
    accuracy: Accuracy


class SizePoint(Record):
    """The accuracy of the network, of the formulas and of the baselines with this many jets per experiment."""

    jets: int
    accuracies: dict[str, Accuracy]

    def name_in_list(self) -> Name:
        return (f"{self.jets} jets",)


class ParameterEstimate(Record):
    """Held-out experiments of one class: their mean estimate, mean 68% half-width, and how often it covers.

    `estimate` has the first two with the systematic errors: how far a patch moves the mean, in the nominal calibration.
    """

    sample: str
    true: float
    mean: float
    half_width: float
    coverage: Accuracy
    estimate: Estimate | None = None

    def name_in_list(self) -> Name:
        return (self.sample,)


class Calibration(Record):
    """The analysis formula's mean and spread at each value of the parameter, and the estimates that follow."""

    name: str
    values: Vector
    means: Vector
    widths: Vector
    estimates: list[ParameterEstimate]


class DiscoveryResult(StudyResult):
    """An experiment belongs to the class whose entry in `centres` is nearest to the `analysis` formula's value.

    `analysis_definition` has that formula's terms. `analysis_front` imitates the network's analysis layers in terms of
    its own observables. `bounds` maps a training step to inputs x observables of the bound on their derivatives.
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
    analysis_definition: dict[str, Any] = {}
    centres: dict[str, float]
    analysis_front: list[FrontPoint]
    strength: float
    strengths: list[StrengthPoint]
    sizes: list[SizePoint]
    inputs: list[str]
    bounds: dict[int, Matrix]
    parameter: Calibration | None = None
