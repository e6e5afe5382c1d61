"""A plan and its cost, for the terminal."""

from rich.console import Console
from rich.filesize import decimal

from jqexp.core.terminal import print_table
from jqexp.workflow.cost import Cost, Pricing
from jqexp.workflow.plan import Plan


def _duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    if seconds < 100 * 60:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:,.1f} h"


def print_plan(plan: Plan) -> None:
    console = Console(markup=False)
    pricing = Pricing()
    samples = pricing.of_samples(plan)
    rows = []
    for name, sample in plan.samples.items():
        files = sample.inputs.files
        sizes = [f"{len(files):,}", f"{sum(file.entries for file in files):,}", f"{samples[name].events:,}"]
        recipe = [", ".join(sample.chain.sample.steps), ", ".join(sample.folders)]
        rows.append([name, *sizes, *recipe, _duration(samples[name].seconds)])
    print_table(console, "Samples", ["sample", "files", "events", "not cached", "steps", "views", "time"], rows)

    studies = {name: pricing.of_study(plan, study) for name, study in plan.config.studies.items()}
    rows = []
    for name, study in plan.config.studies.items():
        question = [study.type, ", ".join(study.classes), ", ".join(study.views)]
        rows.append([name, *question, f"{studies[name].trainings:,}", _duration(studies[name].seconds)])
    print_table(console, "Studies", ["study", "type", "classes", "views", "trainings", "time"], rows)

    total = sum([*samples.values(), *studies.values()], Cost())
    rows = []
    for variation in plan.variations:
        cost = sum(pricing.of_samples(variation.plan).values(), Cost())
        for name in variation.studies:
            cost += pricing.of_study(variation.plan, variation.plan.config.studies[name].for_variation())
        counts = [f"{cost.events:,}", f"{cost.trainings:,}", _duration(cost.seconds)]
        rows.append([variation.name, ", ".join(variation.studies), *counts])
        total += cost
    if rows:
        print_table(console, "Systematics", ["systematic", "studies", "events", "trainings", "time"], rows)

    console.print(f"\nThe config is valid. Cost: {total.events:,} events and up to {total.trainings:,} trainings.")
    console.print(
        f"Roughly {_duration(total.seconds)} of one core, and {decimal(int(total.memory))} for each worker. Studies "
        "count as not cached, and work that they share counts for the first."
    )
    if pricing.guesses_jets:
        console.print("Where no jets are stored yet, an event is taken to have one.")
