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
from jqexp.core.names import file_name
from jqexp.core.paths import absolute
from jqexp.core.plugins import first_error
from jqexp.core.terminal import print_table
from jqexp.report.canvas import Canvas
from jqexp.report.comparison import draw_overlay, overlays
from jqexp.report.summary import print_summary
from jqexp.report.write import RESULT_FILES, Drawing, alone, drawings, save_drawings, write_results
from jqexp.results.base import Results
from jqexp.results.folder import RESULTS, OutputFolder
from jqexp.results.stored import ForeignResult, load_results, results_file
from jqexp.results.style import Style
from jqexp.workflow.output import holds_another_run, is_same_run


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
    source = results_file(folder)
    target = OutputFolder(absolute(out) if out else source.parent)
    target.refuse_foreign(RESULT_FILES)
    is_in_place = is_same_run(source, target.path / RESULTS)
    _check_plugins(results, is_in_place)
    # In another folder, an earlier run's models and figures would pass for those of these results.
    with target.staging(("hepdata/",) if is_in_place else ("",), holds_another_run) as staged:
        write_results(results, {name: drawings(alone(results, name)) for name in results.studies}, staged)
    print_summary(results, target.path, Console())
    return results


def _check_plugins(results: Results, is_in_place: bool) -> None:
    """Only its plugin can draw a plugin's study."""
    for name, study in results.studies.items():
        if isinstance(study, ForeignResult):
            lack = f"no installed plugin draws the study '{name}' of type '{study.type}'"
            if is_in_place:
                raise InputError(f"{lack}, so its tables would be lost; install it, or draw elsewhere with --out")
            Console(stderr=True).print(f"Warning: {lack}.", markup=False, soft_wrap=True)


def _differ(first: Results, other: Results, key: str) -> bool:
    """In this key of the jet definition, for any study that both have."""
    for name in first.studies.keys() & other.studies.keys():
        own, theirs = ({each[key] for each in run.jets_of(run.studies[name])} for run in (first, other))
        if own != theirs:
            return True
    return False


def compare(folders: Sequence[Path], out: Path) -> None:
    """Overlay the studies that runs have in common, each against the first run."""
    paths = [absolute(folder) for folder in folders]
    if len(set(paths)) < max(len(paths), 2):
        raise InputError("name two or more different output folders")
    runs = {
        str(path.relative_to(os.path.commonpath([each.parent for each in paths]))): load_results(path) for path in paths
    }
    first, *others = runs.values()
    for key in (key for key in ("radius", "max_eta") for other in others if _differ(first, other, key)):
        Console(stderr=True).print(f"Warning: the runs differ in jets.{key}; the figures state the first run's.")
    if not (found := list(overlays(runs))):
        raise InputError("the runs share no spectrum or ROC study with the same name, pT window and bins")
    agreements = [each for overlay in found for each in overlay.agreements()]
    with OutputFolder(absolute(out), ".jqexp-comparison.json").staging() as staged:
        for overlay in found:
            with Canvas(first, first.studies[overlay.study]).styled():
                save_drawings([Drawing.of(*draw_overlay(overlay, runs))], staged / file_name(overlay.study))
        (staged / "comparison.json").write_text(
            json.dumps([asdict(each) for each in agreements], indent=1), encoding="utf-8"
        )
    rows = [[a.study, a.series, a.run, f"{a.chi2:.1f} / {a.ndf}", f"{a.p_value:.2g}"] for a in agreements]
    print_table(Console(), f"Against {next(iter(runs))}", ["study", "series", "run", "chi2 / ndf", "p"], rows)
    Console().print(f"\nFigures are in {out}", markup=False)
