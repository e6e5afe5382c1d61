"""A whole analysis, from its config file to its output folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import loky
from rich.console import Console

from jqexp.config.document import to_yaml
from jqexp.config.load import Overrides, load
from jqexp.core.errors import InputError
from jqexp.report.summary import print_summary
from jqexp.report.write import RESULT_FILES, write_results
from jqexp.results.base import Results, StudyResult
from jqexp.workflow.output import OutputFolder
from jqexp.workflow.plan import Plan
from jqexp.workflow.provenance import versions
from jqexp.workflow.references import waits_for_others, with_finished
from jqexp.workflow.session import Session
from jqexp.workflow.workers import Workers

RESOLVED_CONFIG = "resolved_config.yaml"


def run(
    config: str | Path,
    out: str | Path = "results",
    *,
    workers: int | None = None,
    overrides: Overrides = (),
    cache: str | Path | None = None,
    chunk_size: int | None = None,
) -> Results:
    """Run an analysis, write its results into `out`, and return them. Bad input raises `InputError`.

    `overrides` are `--set` options, or a mapping of dotted paths to values. By default there is a worker
    for each core, and the cache is `out/cache`.
    """
    folder, console = OutputFolder(Path(out).resolve()), Console(stderr=True)
    plan = Plan.of(*load(Path(config), overrides), Path(cache or folder.path / "cache").resolve(), chunk_size)
    folder.refuse_foreign([*RESULT_FILES, RESOLVED_CONFIG])
    for warning in plan.warnings():
        console.print(f"Warning: {warning}", markup=False)
    with folder.staging() as staged:
        results = _compute(Session(plan, Workers(workers or loky.cpu_count(), console), staged))
        write_results(results, plan.config, staged)
        resolved = plan.config.settings() | {"defaults": {}, "provenance": results.provenance}
        (staged / RESOLVED_CONFIG).write_text(to_yaml(resolved), encoding="utf-8")
    print_summary(results, folder.path, Console())
    return results


def _compute(session: Session) -> Results:
    plan = session.plan
    for sample in plan.samples:
        session.fill_store(sample)
        _require_jets(session, sample)
    for name, study in plan.config.studies.items():
        with _blamed_on(plan, name):
            if not waits_for_others(study):
                study.check(session)
    studies: dict[str, StudyResult] = {}
    for name, study in plan.config.studies.items():
        with _blamed_on(plan, name):
            ready = with_finished(study, studies, session.folder)
            if waits_for_others(study):
                ready.check(session)
            studies[name] = ready.run(replace(session, study=name))
    samples = {name: session.report(name) for name in plan.samples}
    return Results(name=plan.config.name, samples=samples, studies=studies, provenance=_provenance(plan))


def _require_jets(session: Session, sample: str) -> None:
    """Stop at the first sample without jets, rather than after all samples."""
    config = session.plan.config
    for name, study in config.studies.items():
        with _blamed_on(session.plan, name):
            for need in study.needs():
                if config.split_half(need.sample)[0] == sample:
                    session.jets(need.sample, need.view, study.pt)


@contextmanager
def _blamed_on(plan: Plan, study: str) -> Iterator[None]:
    try:
        yield
    except InputError as problem:
        raise plan.source.error(("studies", study), str(problem)) from None


def _provenance(plan: Plan) -> dict[str, Any]:
    inputs = {
        name: [
            {"path": str(file.path), "identity": file.identity, "bytes": file.size, "entries": file.entries}
            for file in sample.files
        ]
        for name, sample in plan.samples.items()
    }
    return {"versions": versions(), "inputs": inputs, "warnings": plan.warnings()}
