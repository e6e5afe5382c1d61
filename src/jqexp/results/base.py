"""The records that all studies share."""

from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np
from pydantic import Field, SerializeAsAny, computed_field

from jqexp.results.conditions import Conditions
from jqexp.results.record import CentralValue, Matrix, Name, Record, Vector
from jqexp.results.review import InputReport
from jqexp.results.style import Presentation, Style

if TYPE_CHECKING:
    import pandas as pd

__all__ = [
    "FORMAT_VERSION",
    "CombinatorialJets",
    "Estimate",
    "JetCount",
    "Matrix",
    "Name",
    "Points",
    "Record",
    "Results",
    "Reuse",
    "SampleReport",
    "StudyResult",
    "Vector",
    "Verdict",
]

FORMAT_VERSION = 1


class Estimate(Record):
    """A number with its standard errors.

    `syst` is the quadrature sum of `sources`, where a group of variations is one source. `shifts` has each variation's
    own signed shifts, one for each of its values: the varied number less this one.
    """

    value: CentralValue
    stat: float
    syst: float = 0.0
    sources: dict[str, float] = {}
    shifts: dict[str, Vector] = {}


class Points(Record):
    """Numbers with their standard errors. `covariance` is statistical.

    `syst` is the quadrature sum of `sources`, where a group of variations is one source. `shifts` has each variation's
    own signed shifts, a row for each of its values: the varied numbers less these.

    For a corrected result, `stat_sources` splits `stat` into the data's and the simulation's. A source with a one-sided
    variation has its error downwards and upwards under `one_sided`; in `sources`, `syst` and the covariance that
    variation counts with the larger of the two. A source that moves all points together has its errors again under
    `signed`, with the direction in which it moves each point.
    """

    values: list[CentralValue]
    stat: Vector
    covariance: Matrix
    syst: Vector
    syst_covariance: Matrix
    sources: dict[str, Vector] = {}
    stat_sources: dict[str, Vector] = {}
    one_sided: dict[str, tuple[Vector, Vector]] = {}
    signed: dict[str, Vector] = {}
    shifts: dict[str, Matrix] = {}

    def is_hidden(self) -> bool:
        """Whether blinding has taken its values."""
        return bool(np.isnan(self.values).any())

    def syst_sides(self) -> tuple[Vector, Vector]:
        """The systematic error downwards and upwards."""
        if not self.one_sided:
            return self.syst, self.syst
        sides = [self.one_sided.get(name, (sizes, sizes)) for name, sizes in self.sources.items()]
        down, up = np.linalg.norm(sides, axis=0)
        return down.tolist(), up.tolist()

    def one_sided_totals(self) -> dict[str, Vector]:
        """`syst_sides` as columns of a table, if they differ from `syst`."""
        return dict(zip(("syst down", "syst up"), self.syst_sides(), strict=True)) if self.one_sided else {}

    def to_frame(self) -> "pd.DataFrame":
        """Return a row for each point: its value, its two errors, each systematic source, and each shift."""
        import pandas as pd

        columns = {"value": self.values, "stat": self.stat, "syst": self.syst} | self.one_sided_totals()
        columns |= {f"syst: {name}": errors for name, errors in self.sources.items()}
        for name, rows in self.shifts.items():
            for number, row in enumerate(rows, 1):
                columns[f"shift: {name}" if len(rows) == 1 else f"shift {number}: {name}"] = row
        return pd.DataFrame(columns)


class Verdict(Record):
    """A null or closure test. It fails with probability `rate` or less when nothing is wrong.

    `passed` is null if it is inconclusive: it could neither find a fault nor rule one out.
    """

    name: str
    passed: bool | None
    p_value: float
    rate: float
    summary: str
    chi2: float | None = None
    ndf: int | None = None


class JetCount(Record):
    """A sample's jets in a study's pT window. `effective_jets` is (sum of w)^2 / (sum of w^2)."""

    sample: str
    view: str
    jets: int
    effective_jets: float


class CombinatorialJets(Record):
    """The `share` of a measured class's jets, in a view and a range of `pt`, that its background makes by itself.

    They were put into the embedded class, unless they were subtracted from the measured one. Their number
    `is_normalised` to the data if a control region allowed that.
    """

    has_systematics: ClassVar[bool] = False
    view: str
    sample: str
    pt: tuple[float, float | None]
    share: Estimate
    is_subtracted: bool
    is_normalised: bool

    def sentence(self) -> str:
        low, high = self.pt
        where = f"from {low:g} to {high:g} GeV" if high else f"above {low:g} GeV"
        share = f"{100 * self.share.value:.1f} ± {np.hypot(self.share.stat, self.share.syst):.1%}"
        done = "They are subtracted" if self.is_subtracted else "The embedded class is given the same share"
        return f"Of the jets of '{self.sample}' {where}, {share} are combinatorial. {done}."


class StudyResult(Record):
    """A study's answer. `remarks` are what a reader must know before quoting it.

    `passed` is false if a test failed, and null if no test was conclusive. `jet_definitions` has the radius, `max_eta`
    and `min_pt` of each view that the result is stated for, and `selection` says in words which of those jets it has.
    `truth_views` are those of the views that are made of generated particles. `combinatorial` is filled where a
    measured class is compared with an embedded one.
    """

    type: str
    classes: Any
    pt: tuple[float, float] | None
    remarks: list[str] = []
    tests: list[Verdict] = []
    jet_counts: list[JetCount] = []
    jet_definitions: dict[str, dict[str, float]] = {}
    selection: list[str] = []
    truth_views: list[str] = []
    combinatorial: list[CombinatorialJets] = []

    def name_of(self, record: Record, place: Name) -> Name:
        """The name of a record in this result. By default it is its `place`: fields, keys, and names in lists."""
        return place

    def implied_values(self) -> dict[Name, Vector]:
        """Further numbers that follow from its own, under the names that another result may give them."""
        return {}

    @computed_field  # type: ignore[prop-decorator]
    @property
    def passed(self) -> bool | None:
        conclusive = [test.passed for test in self.tests if test.passed is not None]
        return all(conclusive) if conclusive else None

    def is_inconclusive(self) -> bool:
        """Whether a test was, and none failed."""
        return self.passed is not False and any(test.passed is None for test in self.tests)


class Reuse(Record):
    """How a pool of background events was used by the events that have a stored jet.

    `uses[n]` is the number of background events that were used n + 1 times.
    """

    pool: str
    events: int
    vetoed: int
    uses: list[int]
    mean_uses: float


class SampleReport(Record):
    """A sample's label, the notes in its files, the events and jets left after each cut, and skipped files.

    `exposure` says which kind it has. A `blind` sample's jets are not counted.
    """

    label: str
    notes: list[str]
    cutflow: dict[str, int]
    background: Reuse | None = None
    skipped_files: dict[str, str] = {}
    conditions: Conditions = Conditions()
    exposure: Literal["luminosity", "t_aa"] | None = None
    blind: bool = False
    inputs: InputReport | None = None


class Results(Record):
    """Everything in `results.json`."""

    version: int = Field(FORMAT_VERSION, alias="schema")
    name: str
    jets: dict[str, float]
    style: Style
    samples: dict[str, SampleReport]
    studies: dict[str, SerializeAsAny[StudyResult]]
    provenance: dict[str, Any]
    presentation: dict[str, Presentation] = {}

    def presentation_of(self, study: str) -> Presentation:
        return self.presentation.get(study, Presentation())

    def label_of(self, name: str) -> str:
        """Of a class: its label, and its conditions unless the label has them."""
        sample, half = self.sample_of(name)
        conditions = sample.conditions
        if sample.label + half == name and conditions.system:
            return conditions.text() + half
        lacking = [each for each in (conditions.system, conditions.centrality) if each not in sample.label]
        return " ".join([sample.label + half, *lacking])

    def conditions_of(self, name: str) -> Conditions:
        """Of a class, with the style's energy if it has none. The style's system can speak only of a lone class."""
        own = self.sample_of(name)[0].conditions
        update: dict[str, Any] = {"sqrt_s_nn": own.sqrt_s_nn or self.style.sqrt_s_nn}
        classes = {each for study in self.studies.values() for each in study.classes}
        if not own.text() and len(classes) == 1:
            update |= {"system": self.style.system, "centrality": self.style.centrality}
        return own.model_copy(update=update)

    def jets_of(self, study: StudyResult, view: str | None = None) -> list[dict[str, float]]:
        """The distinct jet definitions behind a study, or behind its part in one view."""
        definitions = study.jet_definitions
        listed = [definitions[view]] if view in definitions else list(definitions.values()) or [self.jets]
        return [each for index, each in enumerate(listed) if each not in listed[:index]]

    def sample_of(self, name: str) -> tuple[SampleReport, str]:
        """The sample that a class names, and the suffix of its half, if any."""
        sample = name if name in self.samples else name.rpartition(".")[0]
        return self.samples[sample], name.removeprefix(sample)

    @property
    def passed(self) -> bool:
        """Whether no null or closure test failed."""
        return all(study.passed is not False for study in self.studies.values())
