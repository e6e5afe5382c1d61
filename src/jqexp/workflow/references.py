"""Filling in a study's references to what other studies made."""

from collections.abc import Mapping
from pathlib import Path

from jqexp.core.errors import InputError, suggest
from jqexp.core.plugins import Item, Model, parts_of, rebuilt
from jqexp.results.base import StudyResult
from jqexp.results.stored import load_results
from jqexp.studies.base import Study
from jqexp.studies.references import Reference


def with_stored(study: Item) -> Item:
    """The study, with its references to earlier runs resolved."""

    def change(model: Model) -> Model:
        if not isinstance(model, Reference) or model.results is None:
            return model
        studies = load_results(model.results).studies
        if model.name not in studies:
            raise InputError(f"{model.results}: no study '{model.name}'; {suggest(model.name, studies)}")
        return model.resolved(studies[model.name].model_dump(), Path(model.results))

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
