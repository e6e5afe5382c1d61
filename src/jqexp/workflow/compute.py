"""From a plan to its results: jets, studies, systematics, and last the verdicts."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from jqexp.config.document import to_yaml
from jqexp.config.load import blamed_on
from jqexp.config.model import Config
from jqexp.core.errors import InputError
from jqexp.results.base import Results, StudyResult
from jqexp.results.numbers import listed_values
from jqexp.results.style import Style
from jqexp.workflow.counts import count_jets, with_counts
from jqexp.workflow.filling import fill_chunks, fill_sample
from jqexp.workflow.plan import Plan
from jqexp.workflow.provenance import versions
from jqexp.workflow.references import waits_for_others, with_finished
from jqexp.workflow.resolved import resolved_config
from jqexp.workflow.sample_report import sample_report
from jqexp.workflow.session import Session
from jqexp.workflow.systematics import Shifts, shifts_of, with_systematics
from jqexp.workflow.workers import Workers


def fill_shard(plan: Plan, shard: int, shards: int, workers: Workers) -> None:
    """Store every `shards`th chunk, variations included. Which are whose does not depend on what is stored."""
    positions: dict[str, int] = {}
    for each in [plan, *(variation.plan for variation in plan.variations)]:
        for name, sample in each.samples.items():
            # A chunk that several samples read is one shard's for all of them.
            chunks = sample.inputs.chunks
            own = [chunk for chunk in chunks if positions.setdefault(chunk.name, len(positions)) % shards == shard]
            fill_chunks(each, workers, name, own)


def filled(plan: Plan, workers: Workers, folder: Path | None = None) -> Session:
    """A session with all its jets stored. It stops at the first sample that leaves a study without jets."""
    session = Session(plan, workers, folder)
    for sample in plan.samples:
        session = replace(session, plan=fill_sample(session.plan, workers, sample))
        for name, study in plan.config.studies.items():
            with blamed_on(plan.source, "studies", name):
                # A learned subtractor's jets must wait for the sample that it trains on.
                for need in study.needs() if plan.config.with_training(study.needs()) == study.needs() else []:
                    if plan.config.split_half(need.sample)[0] == sample:
                        count_jets(session.for_study(name), need.sample, need.view, study.pt_range())
    return session


def compute(plan: Plan, workers: Workers, folder: Path) -> Results:
    """Studies keep their files, such as models, in `folder`."""
    session = filled(plan, workers, folder)
    plan = session.plan
    for name, study in plan.config.studies.items():
        with blamed_on(plan.source, "studies", name):
            if not waits_for_others(study):
                study.check(session.for_study(name))
    nominal: dict[str, StudyResult] = {}
    for name, study in plan.config.studies.items():
        with blamed_on(plan.source, "studies", name):
            ready = with_finished(study, nominal, folder)
            own = session.for_study(name)
            if waits_for_others(study):
                ready.check(own)
            nominal[name] = with_counts(ready.run(own), study, own)
    shifts = _shifts(plan, workers, nominal, folder)
    studies = {}
    for name, study in plan.config.studies.items():
        with blamed_on(plan.source, "studies", name):
            studies[name] = study.judge(with_systematics(name, nominal[name], shifts[name], plan.config))
    return Results(
        name=plan.config.name,
        jets=plan.config.jets.numbers(),
        style=_style(plan.config),
        samples={name: sample_report(session, name) for name in plan.samples},
        studies=studies,
        provenance=_provenance(plan),
    )


def _shifts(
    plan: Plan, workers: Workers, nominal: dict[str, StudyResult], folder: Path
) -> dict[str, dict[str, list[Shifts]]]:
    """For each study, the shifts under each patch of each systematic.

    Designed observables, frozen models and whatever a study chose stay the nominal ones.
    """
    shifts: dict[str, dict[str, list[Shifts]]] = {name: {} for name in nominal}
    for variation in plan.variations:
        names = [name for name in variation.studies if listed_values(nominal[name])]
        if not names:
            continue
        workers.console.print(f"Systematic {variation.name}", markup=False)
        with blamed_on(plan.source, "systematics", variation.name):
            session = filled(variation.plan, workers)
            for name in names:
                study = with_finished(variation.plan.config.studies[name], nominal, folder)
                study = study.for_variation(nominal[name])
                try:
                    study.check(session.for_study(name))
                    moved = shifts_of(study.run(session.for_study(name)), nominal[name])
                except InputError as problem:
                    raise InputError(f"studies.{name}: {problem}") from None
                shifts[name].setdefault(variation.name, []).append(moved)
    return shifts


def _style(config: Config) -> Style:
    charged = not config.style.jets and all(view.charged for view in config.views.values())
    return config.style.model_copy(update={"jets": "charged-particle"}) if charged else config.style


def _provenance(plan: Plan) -> dict[str, Any]:
    listings = [
        each for s in plan.samples.values() for pool in s.pools.values() for each in (pool.pool, pool.followed) if each
    ]
    files = {each.chain.name: list({chunk.file: None for chunk in each.chunks}) for each in listings}
    files |= {name: sample.inputs.files for name, sample in plan.samples.items()}
    inputs = {
        name: [{"path": f.path, "identity": f.identity, "bytes": f.size, "entries": f.entries} for f in each]
        for name, each in files.items()
    }
    return {
        "versions": versions(),
        "inputs": inputs,
        "warnings": plan.warnings(),
        "config": to_yaml(resolved_config(plan)),
    }
