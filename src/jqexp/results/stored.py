"""Reading `results.json` back."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import ConfigDict, ValidationError

from jqexp.core.errors import InputError
from jqexp.core.paths import absolute
from jqexp.core.plugins import first_error, registered
from jqexp.results.base import FORMAT_VERSION, Results, StudyResult
from jqexp.results.blind import BlindResult
from jqexp.results.design import CorrelationsResult, LassoResult
from jqexp.results.discovery import DiscoveryResult
from jqexp.results.folder import RESULTS, OutputFolder
from jqexp.results.information_map import InformationMapResult
from jqexp.results.roc import RocResult, ScanResult
from jqexp.results.spectrum import SpectrumResult
from jqexp.results.subtraction import LossResult, TuningResult

_KINDS = (
    BlindResult,
    CorrelationsResult,
    DiscoveryResult,
    InformationMapResult,
    LassoResult,
    LossResult,
    RocResult,
    ScanResult,
    SpectrumResult,
    TuningResult,
)


class ForeignResult(StudyResult):
    """The result of a study whose plugin is not installed, with its own keys as attributes."""

    model_config = ConfigDict(extra="allow")


def _subclasses(kind: type[StudyResult]) -> list[type[StudyResult]]:
    return [each for child in kind.__subclasses__() for each in (child, *_subclasses(child))]


def _classes() -> Iterator[type[StudyResult]]:
    """jqexp's own, and only then those of other packages' studies, which must be imported first."""
    yield from _KINDS
    for point in registered("study").values():
        if not point.module.startswith("jqexp."):
            with suppress(ImportError):
                point.load()
    others = [kind for kind in _subclasses(StudyResult) if kind not in (*_KINDS, ForeignResult)]
    # A class that fixes its type comes before one that takes any.
    yield from sorted(others, key=lambda kind: kind.model_fields["type"].is_required())


def _study(stored: dict[str, Any]) -> StudyResult:
    """As the first class that is of its type and has a place for each of its keys."""
    content = {key: value for key, value in stored.items() if key != "passed"}
    for kind in _classes():
        is_its_type = kind.model_fields["type"].default == stored["type"]
        is_of_any_type = kind.model_fields["type"].is_required() and not kind.__module__.startswith("jqexp.")
        keys = {field.alias or name for name, field in kind.model_fields.items()} | kind.model_computed_fields.keys()
        if not (is_its_type or is_of_any_type) or not content.keys() <= keys:
            continue
        if kind in _KINDS:
            return kind.model_validate(content)
        with suppress(ValidationError):
            return kind.model_validate(content)
    # A study that has nothing of its own to say needs no plugin.
    return (StudyResult if content.keys() <= StudyResult.model_fields.keys() else ForeignResult).model_validate(content)


def results_file(folder: str | Path) -> Path:
    """Of an output folder, or the file itself."""
    path = absolute(folder)
    return path if path.is_file() or (path.name == RESULTS and not path.is_dir()) else path / RESULTS


def load_results(folder: str | Path) -> Results:
    """The results in an output folder, as `jqexp.run` returned them."""
    path = results_file(folder)
    OutputFolder(path.parent).finish_interrupted()
    try:
        stored = json.loads(path.read_bytes())
        if stored["schema"] > FORMAT_VERSION:
            raise ValueError(f"format {stored['schema']} needs a newer jqexp")
        return Results.model_validate(
            stored | {"studies": {name: _study(each) for name, each in stored["studies"].items()}}
        )
    except ValidationError as failure:
        raise InputError(f"{path}: cannot read these results: {first_error(failure)}") from None
    except (OSError, ValueError, KeyError, TypeError) as cause:
        raise InputError(f"{path}: cannot read these results: {getattr(cause, 'strerror', None) or cause}") from None
