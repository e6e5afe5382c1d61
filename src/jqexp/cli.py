"""The `jqexp` command. Each command imports its work when called, so that `--help` answers at once."""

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

ConfigFile = Annotated[Path, typer.Argument(metavar="CONFIG", help="The analysis, as a YAML file.")]
Out = Annotated[Path, typer.Option(metavar="DIR", help="The folder for results.")]
Cache = Annotated[Path | None, typer.Option(metavar="DIR", help="The cache.", show_default="OUT/cache")]
WorkerCount = Annotated[int | None, typer.Option(min=1, help="Worker processes.", show_default="one per core")]
ChunkSize = Annotated[int | None, typer.Option(min=1, help="Events in each job.", show_default="up to 1000")]
Settings = Annotated[
    list[str] | None, typer.Option("--set", metavar="PATH=VALUE", help="Change one config value; repeatable.")
]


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
    settings: Settings = None,
    cache: Cache = None,
    chunk_size: ChunkSize = None,
) -> None:
    """Run an analysis."""
    from jqexp.workflow.run import run

    with _reporting_bad_input():
        results = run(config, out, workers=workers, overrides=settings or [], cache=cache, chunk_size=chunk_size)
    if not results.passed:
        raise typer.Exit(FAILED_TEST)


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
    from jqexp.workflow.run import planned

    with _reporting_bad_input():
        print_plan(planned(config, cache or out / "cache", settings or [], chunk_size))


@app.command()
def demo(
    out: Out = Path("demo"),
    events: Annotated[int, typer.Option(min=100, help="Events to generate for each sample.")] = 6000,
    strength: Annotated[float, typer.Option(min=0, max=5, help="Of the toy quenching; 0 is none.")] = 1.0,
    workers: WorkerCount = None,
) -> None:
    """Generate PYTHIA 8 and toy-quenched samples, write their config, and run it."""
    from jqexp.workflow.demo import write_demo

    with _reporting_bad_input():
        config = write_demo(out, events, strength, workers)
    run(config, out, workers)
