"""A plan and its cost, for the terminal."""

from pathlib import Path

from rich.console import Console

from jqexp.config.load import Overrides, load
from jqexp.report.summary import print_table
from jqexp.workflow.plan import Plan


def check(config: Path, cache: Path, overrides: Overrides, chunk_size: int | None) -> None:
    """Validate a config, open its files, and print what a run would compute."""
    plan, console = Plan.of(*load(config, overrides), cache.resolve(), chunk_size), Console(markup=False)
    pending = {name: sum(c.stop - c.start for c in sample.pending()) for name, sample in plan.samples.items()}
    rows = [
        [
            name,
            f"{len(sample.files):,}",
            f"{sum(file.entries for file in sample.files):,}",
            f"{pending[name]:,}",
            ", ".join(sample.chain.sample.steps),
            ", ".join(sample.views),
        ]
        for name, sample in plan.samples.items()
    ]
    print_table(console, "Samples", ["sample", "files", "events", "not cached", "steps", "views"], rows)
    studies = plan.config.studies
    rows = [
        [name, study.type, ", ".join(study.classes), ", ".join(study.views), f"{study.trainings():,}"]
        for name, study in studies.items()
    ]
    print_table(console, "Studies", ["study", "type", "classes", "views", "trainings"], rows)
    for warning in plan.warnings():
        console.print(f"Warning: {warning}")
    trainings = sum(study.trainings() for study in studies.values())
    console.print(f"The config is valid. Cost: {sum(pending.values()):,} events and up to {trainings:,} trainings.")
