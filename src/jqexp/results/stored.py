"""Reading `results.json` back."""

import json
from pathlib import Path
from typing import Any

from pydantic import ConfigDict, ValidationError

from jqexp.core.errors import InputError
from jqexp.core.plugins import first_error
from jqexp.results.base import FORMAT_VERSION, Results, StudyResult
from jqexp.results.design import CorrelationsResult, LassoResult
from jqexp.results.discovery import DiscoveryResult
from jqexp.results.roc import RocResult, ScanResult
from jqexp.results.spectrum import SpectrumResult
from jqexp.results.subtraction import LossResult, TuningResult

_KINDS = (
    CorrelationsResult,
    DiscoveryResult,
    LassoResult,
    LossResult,
    RocResult,
    ScanResult,
    SpectrumResult,
    TuningResult,
)


class ForeignResult(StudyResult):
    """The result of another package's study, with its own keys as attributes."""

    model_config = ConfigDict(extra="allow")


def _study(stored: dict[str, Any]) -> StudyResult:
    kinds: dict[str, type[StudyResult]] = {kind.model_fields["type"].default: kind for kind in _KINDS}
    return kinds.get(stored["type"], ForeignResult).model_validate({k: v for k, v in stored.items() if k != "passed"})


def load_results(folder: str | Path) -> Results:
    """The results in an output folder, as `jqexp.run` returned them."""
    path = Path(folder) if Path(folder).is_file() else Path(folder) / "results.json"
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
