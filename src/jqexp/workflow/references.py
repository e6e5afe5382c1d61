"""Filling in a study's references to what other studies made."""

import json
from collections.abc import Mapping
from pathlib import Path

from jqexp.core.errors import InputError, suggest
from jqexp.core.plugins import Model, parts_of, rebuilt
from jqexp.results.base import StudyResult
from jqexp.studies.base import Study
from jqexp.studies.references import Reference


def with_stored(study: Study) -> Study:
    """The study, with its references to earlier runs resolved."""

    def change(model: Model) -> Model:
        if not isinstance(model, Reference) or model.results is None:
            return model
        path = Path(model.results) / "results.json"
        try:
            studies = json.loads(path.read_bytes())["studies"]
        except (OSError, ValueError, KeyError) as cause:
            raise InputError(f"{path}: cannot read these results ({cause})") from None
        if model.name not in studies:
            raise InputError(f"{path}: no study '{model.name}'; {suggest(model.name, studies)}")
        return model.resolved(studies[model.name], path.parent)

    return rebuilt(study, change)


def with_finished(study: Study, finished: Mapping[str, StudyResult], folder: Path) -> Study:
    """The study, with its references to this run resolved. The files of this run are in `folder`."""

    def change(model: Model) -> Model:
        if not isinstance(model, Reference) or model.results is not None:
            return model
        return model.resolved(finished[model.name].model_dump(), folder)

    return rebuilt(study, change)


def waits_for_others(study: Study) -> bool:
    return any(reference.results is None for reference in parts_of(study, Reference))
