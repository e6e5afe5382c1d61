"""Working from stored results: new figures in another style, and comparisons of runs."""

import json
import os
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from pydantic import ValidationError
from rich.console import Console

from jqexp.config.load import Overrides, parse_overrides
from jqexp.core.errors import InputError, suggest
from jqexp.core.plugins import first_error
from jqexp.report.canvas import Canvas
from jqexp.report.comparison import draw_overlay, overlays
from jqexp.report.parts import safe_name
from jqexp.report.summary import print_summary, print_table
from jqexp.report.write import RESULT_FILES, save_figures, write_results
from jqexp.results.base import Results
from jqexp.results.stored import load_results
from jqexp.results.style import Style
from jqexp.workflow.output import OutputFolder


def restyle(folder: Path, overrides: Overrides = (), out: Path | None = None) -> Results:
    """Write the figures, the report and the submission again, in place or into `out`.

    Only `style.*` and samples' labels can change.
    """
    results = load_results(folder)
    style, samples = dict(results.style), dict(results.samples)
    labels = {f"samples.{name}.label": name for name in samples}
    for path, value in parse_overrides(overrides).items():
        if path in labels:
            samples[labels[path]] = samples[labels[path]].model_copy(update={"label": str(value)})
        elif path.startswith("style."):
            style[path.removeprefix("style.")] = value
        else:
            hint = suggest(path, [*labels, *(f"style.{key}" for key in style)])
            raise InputError(f"--set {path}: a report can change only the style and the labels; {hint}")
    try:
        chosen = Style.model_validate({key: value for key, value in style.items() if value is not None})
    except ValidationError as failure:
        raise InputError(f"--set style.{first_error(failure)}") from None
    results = results.model_copy(update={"style": chosen, "samples": samples})
    target = OutputFolder((out or folder).resolve())
    target.refuse_foreign(RESULT_FILES)
    # In another folder, an earlier run's models and figures would pass for those of these results.
    with target.staging(replaces=("hepdata/" if target.path == folder.resolve() else "",)) as staged:
        write_results(results, staged)
    print_summary(results, out or folder, Console())
    return results


def compare(folders: Sequence[Path], out: Path) -> None:
    """Overlay the studies that runs have in common, each against the first run."""
    paths = [folder.resolve() for folder in folders]
    if len(set(paths)) < max(len(paths), 2):
        raise InputError("name two or more different output folders")
    runs = {
        str(path.relative_to(os.path.commonpath([each.parent for each in paths]))): load_results(path) for path in paths
    }
    first, *others = runs.values()
    for key in (key for key in ("radius", "max_eta") for other in others if other.jets[key] != first.jets[key]):
        Console(stderr=True).print(f"Warning: the runs differ in jets.{key}; the figures state the first run's.")
    if not (found := list(overlays(runs))):
        raise InputError("the runs share no spectrum or ROC study with the same name, pT window and bins")
    agreements = [each for overlay in found for each in overlay.agreements()]
    with OutputFolder(out.resolve(), ".jqexp-comparison.json").staging() as staged:
        for overlay in found:
            with Canvas(first, first.studies[overlay.study]).styled():
                save_figures([draw_overlay(overlay, runs)], staged / safe_name([overlay.study], ""))
        (staged / "comparison.json").write_text(
            json.dumps([asdict(each) for each in agreements], indent=1), encoding="utf-8"
        )
    rows = [[a.study, a.series, a.run, f"{a.chi2:.1f} / {a.ndf}", f"{a.p_value:.2g}"] for a in agreements]
    print_table(Console(), f"Against {next(iter(runs))}", ["study", "series", "run", "chi2 / ndf", "p"], rows)
    Console().print(f"\nFigures are in {out}", markup=False)
