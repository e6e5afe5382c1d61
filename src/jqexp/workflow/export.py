"""A view's jets, with observables and scores, as a ROOT file."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from pydantic import ValidationError

from jqexp.config.document import Document
from jqexp.core.arrays import Array
from jqexp.core.errors import InputError, suggest
from jqexp.core.jets import Jets
from jqexp.core.paths import absolute
from jqexp.core.plugins import fields_of, first_error, make_plugin, scalars_of
from jqexp.learning.compute import apply_model, tabulate
from jqexp.learning.saved import TrainedModel
from jqexp.observables.symbolic import identifier, identifiers
from jqexp.readers.export import write_jets
from jqexp.results.stored import load_results
from jqexp.studies.base import Need
from jqexp.workflow.cache import writing
from jqexp.workflow.counts import count_jets
from jqexp.workflow.filling import fill_sample
from jqexp.workflow.plan import Plan
from jqexp.workflow.references import with_stored
from jqexp.workflow.session import Session
from jqexp.workflow.workers import Workers


def _models(results: Path, studies: Sequence[str], view: str) -> dict[str, TrainedModel]:
    stored = load_results(results).studies if studies else {}
    models: dict[str, TrainedModel] = {}
    for study in studies:
        if study not in stored:
            raise InputError(f"{results}: no study '{study}'; {suggest(study, stored)}")
        curves = [curve for curve in getattr(stored[study], "curves", []) if curve.model and curve.view == view]
        if not curves:
            raise InputError(f"the study '{study}' trained no classifier on the view '{view}'")
        models |= {
            identifier(f"score_{study}_{curve.label}"): TrainedModel.load(results / curve.model) for curve in curves
        }
    return models


def session_for(need: Need, plan: Plan, workers: Workers) -> Session:
    """With these jets stored, whether or not a study of the plan reads them."""
    try:
        plan.config.check_need("export", need)
    except ValidationError as failure:
        raise InputError(failure.errors()[0]["msg"]) from None
    if plan.config.samples[plan.config.split_half(need.sample)[0]].blind:
        raise InputError(f"the sample '{need.sample}' is blind, so its jets are not given out")
    own = Plan.of(plan.config, plan.source, plan.surveyor, plan.config.with_training([need]))
    for sample in own.samples:
        own = fill_sample(own, workers, sample)
    return Session(own, workers)


def export(
    plan: Plan,
    workers: Workers,
    need: Need,
    target: Path,
    observables: Sequence[str],
    scores: Sequence[str],
    results: Path,
) -> None:
    """`observables` are written as in a config. `scores` name studies in `results`, whose models score held out."""
    if os.path.lexists(absolute(target)):
        raise InputError(f"{target} exists; name another file")
    try:
        chosen = [
            with_stored(make_plugin(Document.parse(text, "--observable").data, "observable")) for text in observables
        ]
    except ValidationError as failure:
        raise InputError(f"--observable: {first_error(failure)}") from None
    models = _models(results, scores, need.view)
    need.fields.update(fields_of([*chosen, *(model.classifier for model in models.values())]))
    need.scalars.update(scalars_of([*chosen, *(model.classifier for model in models.values())]))
    session = session_for(need, plan, workers)
    count_jets(session, need.sample, need.view, None)

    def batches() -> Iterator[tuple[Jets, dict[str, Array]]]:
        for jets in filter(len, session.parts(need.sample, need.view, None)):
            names = identifiers(chosen)
            columns = dict(zip(names, tabulate(session, chosen, jets).T, strict=True)) if chosen else {}
            yield jets, columns | {name: apply_model(session, model, jets) for name, model in models.items()}

    with writing(absolute(target)) as temporary:
        write_jets(temporary, batches())
