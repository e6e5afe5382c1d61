"""The `jqexp` command. Each command imports its work when called, so that `--help` answers at once."""

import gc
import io
import json
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from jqexp.core.errors import InputError

BAD_INPUT = 2
FAILED_TEST = 3

app = typer.Typer(
    help="Measure how much jet quenching changes jets.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
cache_app = typer.Typer(help="Show or prune a cache.", no_args_is_help=True)
app.add_typer(cache_app, name="cache")

ConfigFile = Annotated[Path, typer.Argument(metavar="CONFIG", help="The analysis, as a YAML file.")]
Out = Annotated[Path, typer.Option(metavar="DIR", help="The folder for results.")]
Cache = Annotated[Path | None, typer.Option(metavar="DIR", help="The cache.", show_default="OUT/cache")]
CacheFolder = Annotated[Path, typer.Argument(metavar="DIR", help="The cache, or the output folder that holds it.")]
WorkerCount = Annotated[int | None, typer.Option(min=1, help="Worker processes.", show_default="one per core")]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Use this Dask scheduler's workers.")]
ChunkSize = Annotated[int | None, typer.Option(min=1, help="Events in each job.", show_default="up to 1000")]
Settings = Annotated[
    list[str] | None, typer.Option("--set", metavar="PATH=VALUE", help="Change one config value; repeatable.")
]


@app.callback()
def _set_up() -> None:
    # Imports make a million objects and no garbage. At the default of 700, looking for it takes a tenth of `check`.
    gc.set_threshold(50_000)
    # In an ASCII locale, as batch jobs often have, a sample's name must not end a finished run.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


@contextmanager
def _reporting_bad_input() -> Iterator[None]:
    try:
        yield
    except (InputError, OSError) as problem:
        typer.echo(f"Error: {problem}", err=True)
        raise typer.Exit(BAD_INPUT) from None


@app.command()
def run(
    config: ConfigFile,
    out: Out = Path("results"),
    workers: WorkerCount = None,
    scheduler: Scheduler = None,
    settings: Settings = None,
    cache: Cache = None,
    chunk_size: ChunkSize = None,
    shard: Annotated[
        str | None, typer.Option(metavar="I/N", help="Only store the jets of part I, from 1 to N.")
    ] = None,
) -> None:
    """Run an analysis. Exits with 2 on bad input, and with 3 if a null or closure test fails."""
    from jqexp.workflow.compute import fill_shard
    from jqexp.workflow.planning import planned
    from jqexp.workflow.run import run
    from jqexp.workflow.workers import started

    with _reporting_bad_input():
        if shard is not None:
            part, parts = map(int, shard.split("/")) if re.fullmatch(r"\d+/\d+", shard) else (0, 0)
            if not 1 <= part <= parts:
                raise InputError(f"--shard {shard}: write I/N, with I from 1 to N")
            plan = planned(config, cache or out / "cache", settings or [], chunk_size)
            with started(workers, scheduler) as pool:
                return fill_shard(plan, part - 1, parts, pool)
        results = run(
            config,
            out,
            workers=workers,
            scheduler=scheduler,
            overrides=settings or [],
            cache=cache,
            chunk_size=chunk_size,
        )
    raise typer.Exit(0 if results.passed else FAILED_TEST)


@app.command()
def check(
    config: ConfigFile,
    out: Out = Path("results"),
    settings: Settings = None,
    cache: Cache = None,
    chunk_size: ChunkSize = None,
) -> None:
    """Validate a config, open its files, and print the plan and its cost."""
    from jqexp.workflow.check import print_plan
    from jqexp.workflow.planning import planned

    with _reporting_bad_input():
        print_plan(planned(config, cache or out / "cache", settings or [], chunk_size))


@app.command()
def demo(
    out: Out = Path("demo"),
    events: Annotated[int, typer.Option(min=100, help="PYTHIA events in each sample. The run grows with them.")] = 6000,
    strength: Annotated[float, typer.Option(min=0, max=5, help="Of the toy quenching; 0 is none.")] = 1.0,
    workers: WorkerCount = None,
) -> None:
    """Generate a small toy run of Pb-Pb and pp, write its config, and measure R_AA, girth and a ROC curve."""
    from jqexp.workflow.demo import demo

    with _reporting_bad_input():
        results = demo(out, events, strength, workers)
    raise typer.Exit(0 if results.passed else FAILED_TEST)


@app.command()
def toy_run(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to write it: 1.6 GB at size 1.")],
    seed: Annotated[int, typer.Option(min=0, help="Of all random numbers.")] = 1,
    loss: Annotated[
        float, typer.Option(min=0, max=0.5, help="A Pb-Pb jet's mean logarithmic energy loss. 0 quenches nothing.")
    ] = 0.2,
    size: Annotated[float, typer.Option(min=0.02, max=10, help="A factor on all numbers of events.")] = 1.0,
) -> None:
    """Write a toy run of minimum-bias Pb-Pb, triggered pp and simulation, for the example configs."""
    from jqexp.workflow.toy_run import write_toy_run

    with _reporting_bad_input():
        write_toy_run(folder, seed, loss, size)


@app.command()
def pythia(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to write them.")],
    events: Annotated[int, typer.Option(min=100, help="In all.")] = 30_000,
    seed: Annotated[int, typer.Option(min=0, help="Of all random numbers.")] = 1,
    workers: WorkerCount = None,
) -> None:
    """Generate weighted PYTHIA 8 pp events at 5.02 TeV, for analysis_configs/published."""
    from jqexp.workflow.pp_sample import write_pp_sample

    with _reporting_bad_input():
        write_pp_sample(folder, events, seed, workers)


@app.command()
def inspect(file: Annotated[str, typer.Argument(metavar="FILE", help="A path or a root:// URL.")]) -> None:
    """Say what is in a file, and print a reader block to paste."""
    from jqexp.workflow.inspection import inspect

    with _reporting_bad_input():
        typer.echo(inspect(file), nl=False)


@app.command()
def init(
    files: Annotated[list[str], typer.Argument(metavar="FILES...", help="Files of one sample.")],
    config: Annotated[
        Path, typer.Option("--config", "--out", "-o", metavar="FILE", help="The config to write.")
    ] = Path("analysis.yaml"),
) -> None:
    """Write a commented config that runs on these files."""
    from jqexp.workflow.inspection import write_config

    with _reporting_bad_input():
        write_config(files, config)
    typer.echo(f"Wrote {config}. Next: jqexp run {config}")


@app.command()
def export(
    config: ConfigFile,
    sample: Annotated[str, typer.Option(help="The sample, or a half of it.")],
    view: Annotated[str, typer.Option(help="The view.")],
    to: Annotated[Path, typer.Option(metavar="FILE", help="The ROOT file to write.")],
    observable: Annotated[
        list[str] | None, typer.Option(help="An observable or a basis, as in a config; repeatable.")
    ] = None,
    scores: Annotated[
        list[str] | None, typer.Option(metavar="STUDY", help="Add the scores of its models in OUT; repeatable.")
    ] = None,
    out: Out = Path("results"),
    workers: WorkerCount = None,
    scheduler: Scheduler = None,
    settings: Settings = None,
    cache: Cache = None,
) -> None:
    """Write a view's jets, constituents, observables and scores as a ROOT TTree."""
    from jqexp.studies.base import Need
    from jqexp.workflow.export import export
    from jqexp.workflow.planning import planned
    from jqexp.workflow.workers import started

    with _reporting_bad_input(), started(workers, scheduler) as pool:
        plan = planned(config, cache or out / "cache", settings or [])
        export(plan, pool, Need(sample, view), to, observable or [], scores or [], out)


@app.command()
def report(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="An output folder.")],
    settings: Settings = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Draw into this folder, not in place.")] = None,
) -> None:
    """Draw stored results again, for example with --set style.experiment=ALICE."""
    from jqexp.workflow.restyle import restyle

    with _reporting_bad_input():
        restyle(folder, settings or [], out)


@app.command()
def compare(
    folders: Annotated[
        list[Path], typer.Argument(metavar="DIR...", help="Output folders; the first is the reference.")
    ],
    out: Out = Path("comparison"),
    overlay: Annotated[
        list[str] | None,
        typer.Option(help="A table for the first run, as '{study: NAME, file: FILE, table: TABLE}'; repeatable."),
    ] = None,
) -> None:
    """Overlay runs and published tables, with a chi-square from their covariances."""
    from jqexp.workflow.comparing import compare

    with _reporting_bad_input():
        compare(folders, out, overlay or [])


@app.command()
def plugins() -> None:
    """List the installed plugins with their parameters and defaults."""
    from jqexp.config.catalogue import description, parameters, plugins

    for kind, members in plugins().items():
        typer.secho(f"\n{kind}", bold=True)
        for name, model in members.items():
            typer.echo(f"  {name}: {description(model).partition(chr(10))[0]}")
            for key, default in parameters(model):
                typer.echo(f"      {key}: {default}")


@app.command()
def schema() -> None:
    """Print a JSON Schema of configs, for editors."""
    from jqexp.config.catalogue import json_schema

    typer.echo(json.dumps(json_schema(), indent=1))


def _cache_in(folder: Path) -> Path:
    return folder / "cache" if (folder / "cache").is_dir() else folder


@cache_app.command()
def show(folder: CacheFolder = Path("results")) -> None:
    """Print the cache's size."""
    from jqexp.workflow.housekeeping import show

    with _reporting_bad_input():
        show(_cache_in(folder))


@cache_app.command()
def prune(
    folder: CacheFolder = Path("results"),
    older_than: Annotated[float, typer.Option(min=0, metavar="DAYS", help="Keep what is newer; 0 removes all.")] = 30,
) -> None:
    """Remove old parts. They are computed again when needed."""
    from jqexp.workflow.housekeeping import prune

    with _reporting_bad_input():
        prune(_cache_in(folder), older_than)
