"""Results as tables in the terminal."""

from dataclasses import astuple
from pathlib import Path

from rich.console import Console
from rich.text import Text

from jqexp.core.terminal import print_table
from jqexp.report import parts
from jqexp.report.parts import all_tables, verdict_table
from jqexp.results.base import Results, Reuse


def reuse_sentence(reuse: Reuse) -> str:
    return (
        f"embedded into {sum(reuse.uses):,} of the {reuse.events:,} events of '{reuse.pool}' ({reuse.vetoed:,} more "
        f"were vetoed), each {reuse.mean_uses:.1f} times on average and at most {len(reuse.uses)} times"
    )


def cutflow_table(results: Results) -> parts.Table:
    samples = results.samples
    cuts = dict.fromkeys(cut for sample in samples.values() for cut in sample.cutflow)
    rows = [[cut, *(f"{s.cutflow[cut]:,}" if cut in s.cutflow else "" for s in samples.values())] for cut in cuts]
    return parts.Table(["", *samples], rows)


def sample_notes(results: Results) -> list[str]:
    notes = []
    for name, sample in results.samples.items():
        reuse = [reuse_sentence(sample.background)] if sample.background else []
        notes += [f"{name}: {note}" for note in [*sample.notes, *reuse]]
        notes += [f"{name}: skipped {why}" for why in sample.skipped_files.values()]
    return notes


def print_summary(results: Results, folder: Path, console: Console) -> None:
    print_table(console, "Cutflow", *astuple(cutflow_table(results))[:2])
    for note in sample_notes(results):
        console.print(Text(note))
    for name, result in results.studies.items():
        for table in all_tables(result):
            print_table(console, f"{name}: {' against '.join(result.classes)}", table.header, table.rows)
            console.print(Text(table.caption, style="dim"))
        if result.tests:
            print_table(console, f"{name}: tests", *astuple(verdict_table(result.tests))[:2])
        for remark in result.remarks:
            console.print(Text(remark, style="yellow"))
    if failed := [name for name, result in results.studies.items() if result.passed is False]:
        console.print(Text(f"\nFAILED a null or closure test: {', '.join(failed)}", style="bold red"))
    if undecided := [name for name, result in results.studies.items() if result.is_inconclusive()]:
        console.print(Text(f"\nA closure test is inconclusive: {', '.join(undecided)}", style="yellow"))
    console.print(Text(f"\nResults and figures are in {folder}"), soft_wrap=True)
