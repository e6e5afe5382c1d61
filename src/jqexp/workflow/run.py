"""A whole analysis, from its config to its output folder."""

from pathlib import Path

from rich.console import Console
from threadpoolctl import threadpool_limits

from jqexp.config.document import to_yaml
from jqexp.config.load import Overrides
from jqexp.core.paths import absolute
from jqexp.report.drawing import Drawing
from jqexp.report.summary import print_summary
from jqexp.report.write import RESULT_FILES, alone, drawings, write_results
from jqexp.results.base import Results
from jqexp.results.folder import OutputFolder
from jqexp.studies.base import Study
from jqexp.workflow.compute import compute
from jqexp.workflow.output import RESOLVED_CONFIG, refuse_own_references, would_lose
from jqexp.workflow.plan import Plan
from jqexp.workflow.planning import planned
from jqexp.workflow.resolved import resolved_config
from jqexp.workflow.session import Session
from jqexp.workflow.workers import Workers, started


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
    plan = planned(config, Path(cache or absolute(out) / "cache"), overrides, chunk_size)
    with started(workers, scheduler) as pool:
        results = run_into(absolute(out), plan, pool)
    print_summary(results, Path(out), Console())
    return results


def run_into(out: Path, plan: Plan, workers: Workers) -> Results:
    folder = OutputFolder(out)
    refuse_own_references(plan.config, plan.source, folder.path)
    folder.refuse_foreign([*RESULT_FILES, RESOLVED_CONFIG])
    workers.progress.expect(1)
    # The matrices here are small: more threads would only spin against the workers.
    with threadpool_limits(1), folder.staging(would_lose=would_lose) as staged:
        results = compute(plan, workers, staged)
        workers.progress.begin("Figures and report")
        subjects = [*results.studies, None]
        calls = [(alone(results, name), name, plan.config.studies.get(name or "")) for name in subjects]
        drawn = Session(plan, workers).map(_drawings, calls, "figures")
        write_results(results, dict(zip(subjects, drawn, strict=True)), staged)
        origin = {key: value for key, value in results.provenance.items() if key != "config"}
        resolved = resolved_config(plan) | {"provenance": origin}
        (staged / RESOLVED_CONFIG).write_text(to_yaml(resolved), encoding="utf-8")
    return results


def _drawings(results: Results, name: str | None, study: Study | None) -> list[Drawing]:
    """The `study` brings its plugin to the worker, and with it the plugin's drawing. Its code is in the cache key."""
    return drawings(results, name)
