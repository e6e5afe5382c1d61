"""From a plan to its results: jets, studies, systematics, and last the verdicts."""

import shutil
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from jqexp.config.document import to_yaml
from jqexp.config.load import blamed_on
from jqexp.config.model import Config
from jqexp.core.errors import InputError
from jqexp.core.names import file_name
from jqexp.results.base import Results, StudyResult
from jqexp.results.numbers import listed_values
from jqexp.results.style import Presentation, Style
from jqexp.workflow.blinding import Blinding
from jqexp.workflow.compared_triggers import require_like_triggers
from jqexp.workflow.counts import count_jets, with_counts
from jqexp.workflow.filling import fill_chunks, fill_sample
from jqexp.workflow.plan import Plan
from jqexp.workflow.provenance import versions
from jqexp.workflow.references import waits_for_others, with_finished
from jqexp.workflow.resolved import resolved_config
from jqexp.workflow.sample_report import sample_report
from jqexp.workflow.session import Session
from jqexp.workflow.sharing import shareable
from jqexp.workflow.systematics import Shifts, error_rules, shifts_of, with_systematics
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
    """A session with all its jets stored. It stops at the first sample that leaves a study without jets.

    Only the nominal one has a `folder`, and each of its samples is a stage of the run.
    """
    session = Session(plan, workers, folder)
    for sample in plan.samples:
        if folder:
            workers.progress.begin(f"Jets of {sample}")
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
    workers.progress.expect(stage_count(plan))
    session = filled(plan, workers, folder)
    plan = session.plan
    config = plan.config
    for name, study in config.studies.items():
        with blamed_on(plan.source, "studies", name):
            require_like_triggers(study, session.for_study(name))
            if not waits_for_others(study):
                study.check(session.for_study(name))
    blinding = Blinding.of(config)
    nominal: dict[str, StudyResult] = {}
    sessions = {name: session.for_study(name) for name in config.studies}
    for name, study in config.studies.items():
        workers.progress.begin(f"Study {name}")
        with blamed_on(plan.source, "studies", name):
            ready = blinding.with_secret_formulas(with_finished(study, nominal, folder))
            if waits_for_others(study):
                ready.check(sessions[name])
            nominal[name] = with_counts(ready.run(sessions[name]), study, sessions[name])
    varied = _varied(plan, workers, nominal, folder, blinding)

    workers.progress.begin("Results")
    studies: dict[str, StudyResult] = {}
    for name, study in config.studies.items():
        shifts = {title: [each.shifts for each in patches] for title, patches in varied[name].items()}
        rules = error_rules(config, name)
        hidden = blinding.hidden_numbers(name, nominal[name])
        with blamed_on(plan.source, "studies", name):
            result = with_systematics(nominal[name], shifts, rules, config.systematic_groups, hidden)
            studies[name] = study.judge(result)
    for name, study in config.studies.items():
        with blamed_on(plan.source, "studies", name):
            studies[name] = study.compared(studies[name], studies)
    for name in blinding.studies:
        # A model tells how well the classes can be told apart.
        for kept in list(folder.glob(f"*/{file_name(name)}")):
            shutil.rmtree(kept)
    results = Results(
        name=config.name,
        jets=config.jets.numbers(),
        style=_style(config),
        samples={name: blinding.shown_sample(sample_report(session, name)) for name in plan.samples},
        studies={name: blinding.shown_study(name, result) for name, result in studies.items()},
        provenance=_provenance(plan),
        presentation={name: Presentation(figure=s.figure, hepdata=s.hepdata) for name, s in config.studies.items()},
    )
    for name in config.studies:
        if sessions[name].released and name not in blinding.studies:
            # Imported here, so that other runs start without it.
            from jqexp.workflow.release.writing import write_release

            workers.progress.rename(f"Release of {name}")
            patched = {title: [each.session for each in patches] for title, patches in varied[name].items()}
            with blamed_on(plan.source, "studies", name):
                write_release(sessions[name], patched, results)
    return shareable(results)


def stage_count(plan: Plan) -> int:
    """Each sample, each study, each patch of a systematic, and the results."""
    return len(plan.samples) + len(plan.config.studies) + len(plan.variations) + 1


@dataclass(frozen=True)
class _Varied:
    """A study under one patch."""

    shifts: Shifts
    session: Session


def _varied(
    plan: Plan, workers: Workers, nominal: dict[str, StudyResult], folder: Path, blinding: Blinding
) -> dict[str, dict[str, list[_Varied]]]:
    """Each study under each patch of each systematic that changes it.

    Designed observables, frozen models and whatever a study chose stay the nominal ones.
    """
    varied: dict[str, dict[str, list[_Varied]]] = {name: {} for name in nominal}
    for variation in plan.variations:
        workers.progress.begin(f"Systematic {variation.name}")
        names = [name for name in variation.studies if listed_values(nominal[name])]
        if not names:
            continue
        with blamed_on(plan.source, "systematics", variation.name):
            session = filled(variation.plan, workers)
            for name in names:
                study = with_finished(variation.plan.config.studies[name], nominal, folder)
                study = blinding.with_secret_formulas(study).for_variation(nominal[name])
                own = session.for_study(name)
                try:
                    study.check(own)
                    shifts = shifts_of(study.run(own), nominal[name])
                except InputError as problem:
                    raise InputError(f"studies.{name}: {problem}") from None
                varied[name].setdefault(variation.name, []).append(_Varied(shifts, own))
    return varied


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
