"""A whole analysis, from its config file to its output folder."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from rich.console import Console
from threadpoolctl import threadpool_limits

from jqexp.config.document import to_yaml
from jqexp.config.load import Overrides, blamed_on, load
from jqexp.config.model import Config
from jqexp.core.paths import absolute
from jqexp.report.summary import print_summary
from jqexp.report.write import RESULT_FILES, write_results
from jqexp.results.base import Results, StudyResult
from jqexp.results.folder import OutputFolder
from jqexp.results.style import Style
from jqexp.workflow.counts import with_counts
from jqexp.workflow.inputs import Surveyor
from jqexp.workflow.output import RESOLVED_CONFIG, refuse_own_references, would_lose
from jqexp.workflow.plan import Plan
from jqexp.workflow.provenance import versions
from jqexp.workflow.references import waits_for_others, with_finished
from jqexp.workflow.resolved import resolved_config
from jqexp.workflow.session import Session
from jqexp.workflow.species import check_species
from jqexp.workflow.systematics import with_systematics
from jqexp.workflow.workers import Workers, started


def planned(config: str | Path, cache: Path, overrides: Overrides = (), chunk_size: int | None = None) -> Plan:
    """The plan of a config, after every check that needs no computing. Warnings are printed."""
    plan = Plan.of(*load(Path(config), overrides), Surveyor(absolute(cache), chunk_size))
    check_species(plan)
    for warning in plan.warnings():
        Console(stderr=True).print(f"Warning: {warning}", markup=False, soft_wrap=True)
    return plan


def run(
    config: str | Path,
    out: str | Path = "results",
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    overrides: Overrides = (),
    cache: str | Path | None = None,
    chunk_size: int | None = None,
) -> Results:
    """Run an analysis, write its results into `out`, and return them. Bad input raises `InputError`.

    `overrides` are `--set` options, or a mapping of dotted paths to values. By default there is a worker
    for each core, and the cache is `out/cache`.
    """
    folder = OutputFolder(absolute(out))
    plan = planned(config, Path(cache or folder.path / "cache"), overrides, chunk_size)
    refuse_own_references(plan.config, plan.source, folder.path)
    folder.refuse_foreign([*RESULT_FILES, RESOLVED_CONFIG])
    # The matrices here are small: more threads would only spin against the workers.
    with threadpool_limits(1), folder.staging(would_lose=would_lose) as staged, started(workers, scheduler) as pool:
        results = _compute(plan, pool, staged)
        write_results(results, staged)
        origin = {key: value for key, value in results.provenance.items() if key != "config"}
        resolved = resolved_config(plan) | {"provenance": origin}
        (staged / RESOLVED_CONFIG).write_text(to_yaml(resolved), encoding="utf-8")
    print_summary(results, folder.path, Console())
    return results


def fill_shard(plan: Plan, shard: int, shards: int, workers: Workers) -> None:
    """Store every `shards`th chunk, variations included. Which are whose does not depend on what is stored."""
    position = 0
    for each in [plan, *(variation.plan for variation in plan.variations)]:
        for name, sample in each.samples.items():
            chunks = sample.inputs.chunks
            Session(each, workers).fill_store(name, chunks[(shard - position) % shards :: shards])
            position += len(chunks)


def filled(plan: Plan, workers: Workers, folder: Path | None = None) -> Session:
    """A session with all its jets stored. It stops at the first sample that leaves a study without jets."""
    session = Session(plan, workers, folder)
    for sample in plan.samples:
        session.fill_store(sample)
        if any(each.skip_bad_files for each in plan.config.samples.values()):
            session = replace(session, plan=session.plan.again())
            session.fill_store(sample)
        for name, study in plan.config.studies.items():
            with blamed_on(plan.source, "studies", name):
                for need in study.needs() if plan.config.needs_of(study) == study.needs() else []:
                    if plan.config.split_half(need.sample)[0] == sample:
                        session.require_jets(need.sample, need.view, study.pt)
    return session


def _compute(plan: Plan, workers: Workers, folder: Path) -> Results:
    session = filled(plan, workers, folder)
    plan = session.plan
    for name, study in plan.config.studies.items():
        with blamed_on(plan.source, "studies", name):
            if not waits_for_others(study):
                study.check(session)
    studies: dict[str, StudyResult] = {}
    for name, study in plan.config.studies.items():
        with blamed_on(plan.source, "studies", name):
            ready = with_finished(study, studies, folder)
            if waits_for_others(study):
                ready.check(session)
            studies[name] = ready.run(replace(session, study=name))
    varied = _varied(plan, workers, studies, folder)
    return Results(
        name=plan.config.name,
        jets=dict(plan.config.jets),
        style=_style(plan.config),
        samples={name: session.report(name) for name in plan.samples},
        studies={
            name: with_counts(with_systematics(result, varied[name], plan.config), plan.config.studies[name], session)
            for name, result in studies.items()
        },
        provenance=_provenance(plan),
    )


def _varied(
    plan: Plan, workers: Workers, nominal: dict[str, StudyResult], folder: Path
) -> dict[str, dict[str, list[StudyResult]]]:
    """Each study's results under each systematic. Designed observables and frozen models stay the nominal ones."""
    varied: dict[str, dict[str, list[StudyResult]]] = {name: {} for name in nominal}
    for variation in (each for each in plan.variations if each.studies):
        workers.console.print(f"Systematic {variation.name}", markup=False)
        with blamed_on(plan.source, "systematics", variation.name):
            session = filled(variation.plan, workers)
            for name in variation.studies:
                study = with_finished(variation.plan.config.studies[name], nominal, folder).for_variation()
                study.check(session)
                varied[name].setdefault(variation.name, []).append(study.run(session))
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
