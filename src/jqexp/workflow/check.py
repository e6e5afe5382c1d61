"""A plan and its cost, for the terminal."""

from pathlib import Path

from rich.console import Console

from jqexp.report.summary import print_table
from jqexp.workflow.plan import Plan


def _pending(plan: Plan, made: set[Path]) -> dict[str, int]:
    """Each sample's events with a part that is neither stored nor among those `made` before, which it joins."""
    events = dict.fromkeys(plan.samples, 0)
    for name, sample in plan.samples.items():
        for chunk in sample.inputs.chunks:
            parts = set(sample.missing(chunk).values())
            events[name] += len(chunk) * bool(parts - made)
            made |= parts
    return events


def print_plan(plan: Plan) -> None:
    console, made = Console(markup=False), set[Path]()
    pending, studies = _pending(plan, made), plan.config.studies
    rows = [
        [
            name,
            f"{len(sample.inputs.files):,}",
            f"{sum(file.entries for file in sample.inputs.files):,}",
            f"{pending[name]:,}",
            ", ".join(sample.chain.sample.steps),
            ", ".join(sample.folders),
        ]
        for name, sample in plan.samples.items()
    ]
    print_table(console, "Samples", ["sample", "files", "events", "not cached", "steps", "views"], rows)
    rows = [[n, s.type, ", ".join(s.classes), ", ".join(s.views), f"{s.trainings():,}"] for n, s in studies.items()]
    print_table(console, "Studies", ["study", "type", "classes", "views", "trainings"], rows)
    events, trainings, rows = sum(pending.values()), sum(study.trainings() for study in studies.values()), []
    for variation in plan.variations:
        more_events = sum(_pending(variation.plan, made).values())
        more = sum(variation.plan.config.studies[name].for_variation().trainings() for name in variation.studies)
        rows.append([variation.name, ", ".join(variation.studies), f"{more_events:,}", f"{more:,}"])
        events, trainings = events + more_events, trainings + more
    if rows:
        print_table(console, "Systematics", ["systematic", "studies", "events", "trainings"], rows)
    console.print(f"\nThe config is valid. Cost: {events:,} events and up to {trainings:,} trainings.")
    if any(getattr(study, "correct", None) for study in studies.values()):
        console.print("Studies that ask for the same unfolding share its trainings.")
