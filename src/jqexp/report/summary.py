"""Results as tables in the terminal."""

from pathlib import Path

from rich.console import Console
from rich.text import Text

from jqexp.core.terminal import print_table
from jqexp.reconstruction.views import MIXED
from jqexp.report import parts
from jqexp.report.parts import BLIND
from jqexp.results.base import Results, Reuse

_WIDTH = 80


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


def file_notes(results: Results) -> list[str]:
    """What the samples' files say of themselves, such as that they are a toy's, under the samples' labels."""
    notes = (f"{results.label_of(name)}: {note}" for name, each in results.samples.items() for note in each.notes)
    return list(dict.fromkeys(notes))


def sample_notes(results: Results) -> list[str]:
    notes = []
    for name, sample in results.samples.items():
        reuse = [reuse_sentence(sample.background)] if sample.background else []
        notes += [f"{name}: {note}" for note in [*sample.notes, *reuse]]
        notes += [f"{name}: skipped {why}" for why in sample.skipped_files.values()]
    return notes


def _event_table(results: Results) -> parts.Table:
    """A row for each sample, with what is left at the end of each view's cuts."""
    rows = []
    for name, sample in results.samples.items():
        cutflow = sample.cutflow
        last = {cut.rpartition(": ")[0]: count for cut, count in cutflow.items() if not cut.startswith("events")}
        jets = "; ".join(f"{view} {count:,}" for view, count in last.items() if not view.endswith(MIXED))
        selected = cutflow.get("events without outliers", cutflow.get("events selected", 0))
        rows.append([name, f"{cutflow.get('events read', 0):,}", f"{selected:,}", BLIND if sample.blind else jets])
    return parts.Table(["sample", "events", "selected", "stored jets"], rows)


def print_summary(results: Results, folder: Path, console: Console) -> None:
    """The results, and the tests that did not pass. The report has the rest."""
    console.width = min(console.width, _WIDTH)
    events = _event_table(results)
    print_table(console, "Samples", events.header, events.rows)
    for note in sample_notes(results):
        console.print(Text(note))
    for name, result in results.studies.items():
        for table in parts.tables(result):
            rows = [[cell.replace(" ± ", "±") for cell in row] for row in table.rows]
            print_table(console, f"{name}: {' against '.join(result.classes)}", table.header, rows)
            console.print(Text(table.caption, style="dim"))
        thinnest = {each.sample: each for each in sorted(result.jet_counts, key=lambda each: -each.effective_jets)}
        if thinnest:
            counts = "; ".join(f"{sample} {each.effective_jets:,.0f}" for sample, each in sorted(thinnest.items()))
            console.print(Text(f"Fewest effective jets: {counts}", style="dim"))
        if result.tests:
            console.print(
                Text(f"{sum(test.passed is True for test in result.tests)} of {len(result.tests)} tests passed")
            )
        for test in result.tests:
            if not test.passed:
                verdict, style = ("FAILED", "red") if test.passed is False else ("Inconclusive", "yellow")
                console.print(Text(f"{verdict}: {test.name}: {test.summary} (p = {test.p_value:.2g})", style=style))
        for remark in result.remarks:
            console.print(Text(remark, style="yellow"))
    if failed := [name for name, result in results.studies.items() if result.passed is False]:
        console.print(Text(f"\nFAILED a null or closure test: {', '.join(failed)}", style="bold red"))
    if undecided := [name for name, result in results.studies.items() if result.is_inconclusive()]:
        console.print(Text(f"\nA closure test is inconclusive: {', '.join(undecided)}", style="yellow"))
    console.print(Text(f"\nOpen {folder / 'report.html'}"), soft_wrap=True)
