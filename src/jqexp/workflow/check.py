"""A plan and its cost, for the terminal."""

from collections.abc import Mapping
from pathlib import Path

from rich.console import Console

from jqexp.report.summary import print_table
from jqexp.studies.base import Study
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


def _trainings(studies: Mapping[str, Study]) -> dict[str, int]:
    """Those that studies share count for the first of them."""
    counts, paid = {}, set[str]()
    for name, study in studies.items():
        shared = study.shared_trainings()
        counts[name] = study.trainings() + sum(shared[key] for key in shared.keys() - paid)
        paid |= shared.keys()
    return counts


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
    counts = _trainings(studies)
    rows = [[n, s.type, ", ".join(s.classes), ", ".join(s.views), f"{counts[n]:,}"] for n, s in studies.items()]
    print_table(console, "Studies", ["study", "type", "classes", "views", "trainings"], rows)
    events, trainings, rows = sum(pending.values()), sum(counts.values()), []
    for variation in plan.variations:
        more_events = sum(_pending(variation.plan, made).values())
        varied = {name: variation.plan.config.studies[name].for_variation() for name in variation.studies}
        more = sum(_trainings(varied).values())
        rows.append([variation.name, ", ".join(variation.studies), f"{more_events:,}", f"{more:,}"])
        events, trainings = events + more_events, trainings + more
    if rows:
        print_table(console, "Systematics", ["systematic", "studies", "events", "trainings"], rows)
    console.print(f"\nThe config is valid. Cost: {events:,} events and up to {trainings:,} trainings.")
    if any(getattr(study, "correct", None) for study in studies.values()):
        console.print("Studies that ask for the same unfolding share its trainings, which count for the first.")
