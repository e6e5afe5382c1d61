"""The records that all studies share."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field, SerializeAsAny

FORMAT_VERSION = 1

Vector = list[float]
Matrix = list[list[float]]


class Record(BaseModel):
    """Frozen, and finite in every number."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, validate_by_name=True, serialize_by_alias=True)


class Estimate(Record):
    """A number with its statistical and systematic standard errors."""

    value: float
    stat: float
    syst: float = 0.0


class StudyResult(Record):
    """A study's answer. `remarks` are what a reader must know before quoting it."""

    type: str
    classes: Any
    pt: tuple[float, float] | None
    remarks: list[str] = []


class SampleReport(Record):
    """A sample's label, the notes in its files, and the events and jets left after each cut."""

    label: str
    notes: list[str]
    cutflow: dict[str, int]


class Results(Record):
    """Everything in `results.json`."""

    version: int = Field(FORMAT_VERSION, alias="schema")
    name: str
    samples: dict[str, SampleReport]
    studies: dict[str, SerializeAsAny[StudyResult]]
    provenance: dict[str, Any]
