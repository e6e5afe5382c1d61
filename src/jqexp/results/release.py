"""The description of an unbinned release: `release.json`, beside the ROOT files that it names."""

from typing import Any, Literal

from pydantic import Field

from jqexp.results.base import Record, Vector, Verdict
from jqexp.results.conditions import Conditions

RELEASE_FORMAT = 1
DESCRIPTION = "release.json"
FOLDER = "unfolded"
OpenRange = tuple[float, float | None]
"""Of pT, in GeV. It may have no upper end."""


class Divisor(Record):
    """What a yield is divided by: its value, then its value in each replica.

    If it depends on the simulation, `of_data_only` is the same for the replicas that leave the simulation as it is.
    """

    samples: Vector
    of_data_only: Vector | None = None


class Weights(Record):
    """A ROOT `file` of truth jets. `branches` names the one that holds each kind of weight."""

    file: str
    branches: dict[str, str]


class Patched(Weights):
    """A class under one patch of a systematic. Its file is the nominal one, unless the patch changed the truth jets."""

    divisors: dict[str, Divisor]
    fitted_share: float


class ReleasedClosure(Record):
    """A closure test's pseudo-data, as they were `unfolded` and as they truly are."""

    kind: Literal["statistical", "shape", "sample"]
    sample: str
    unfolded: Weights
    true: Weights


class ReleasedClass(Weights):
    """`tilts` has a branch for each of its unfolding's `observables`, or none if the method has no such error.

    A classifier, a balancing and a calibration are fitted to the `fitted_share` of the events.
    """

    iterations: int | None
    tilts: list[str]
    systematics: dict[str, list[Patched]]
    closures: list[ReleasedClosure]
    divisors: dict[str, Divisor]
    fitted_share: float


class ReleasedObservable(Record):
    """An observable that was an input of the unfolding, or that its study measured.

    `definition` is as in a config. For one with many entries for a jet, the inputs are its sums in `entry_bins`.
    `closure` sums up the closure `tests` of all classes in the `bins`, which hold equal shares of the jets.
    """

    name: str
    definition: dict[str, Any]
    entry_bins: list[Vector] | None = None
    is_input: bool
    bins: Vector
    closure: Literal["passed", "inconclusive", "failed", "not run"]
    tests: list[Verdict]


class PhaseSpace(Record):
    """The truth jets that were measured: their definition, their range in `pt`, and all other cuts in words.

    The files hold those in `stored_pt`. `particle_fields` are those besides the momenta that the constituents have.
    """

    jets: dict[str, float]
    pt: OpenRange
    stored_pt: OpenRange
    truth_view: dict[str, Any]
    particles: list[str]
    particle_fields: list[str]
    selection: list[str]


class ReleasedUnfolding(Record):
    """All classes in one `view`, and for a ROC study for one `classifier`. `checks` are the tests without bins.

    `bases` are inputs with many columns, which are neither tilted nor tested one by one.
    """

    view: str
    classifier: str
    method: dict[str, Any]
    phase_space: PhaseSpace
    observables: list[ReleasedObservable]
    bases: list[str]
    checks: list[Verdict]
    classes: dict[str, ReleasedClass]
    reference: "ReleasedUnfolding | None" = None


class ErrorRule(Record):
    """How a systematic's shifts become an error. The keys are those of the config."""

    group: str | None
    smooth: int | None
    one_sided: bool
    relative: float | None


class ReleasedSample(Record):
    label: str
    conditions: Conditions
    notes: list[str]
    global_error: float


class Release(Record):
    """One study's. `reference` is its reference class of triggers, and `balance` what its ROC curves equalise."""

    version: int = Field(RELEASE_FORMAT, alias="schema")
    analysis: str
    study: str
    jqexp: str
    seed: int
    samples: dict[str, ReleasedSample]
    reference: dict[str, Any] | None
    balance: list[str]
    systematics: dict[str, ErrorRule]
    systematic_groups: dict[str, Literal["rms", "max", "quadrature"]]
    unfoldings: list[ReleasedUnfolding]
