"""Stored runs side by side, and beside published tables."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

import scipy
from pydantic import ValidationError
from rich.console import Console

from jqexp.config.document import Document
from jqexp.core.errors import InputError, suggest
from jqexp.core.names import file_name
from jqexp.core.paths import absolute
from jqexp.core.plugins import first_error
from jqexp.core.terminal import print_table
from jqexp.report.canvas import Canvas
from jqexp.report.comparison import Agreement, draw_overlay, overlays, why_not
from jqexp.report.drawing import Drawing
from jqexp.report.overlays import overlay_figures
from jqexp.report.write import save_drawings
from jqexp.results.base import Results
from jqexp.results.folder import OutputFolder
from jqexp.results.spectrum import SpectrumResult
from jqexp.results.stored import load_results
from jqexp.studies.overlays import Overlay, overlaid


def compare(folders: Sequence[Path], out: Path, tables: Sequence[str] = ()) -> None:
    """Overlay the studies that runs have in common, and these `tables`, each against the first run."""
    paths = [absolute(folder) for folder in folders]
    if len(set(paths)) < max(len(paths), 1 if tables else 2):
        raise InputError("name two or more different output folders, or one and an --overlay")
    common = os.path.commonpath([each.parent for each in paths])
    runs = {str(path.relative_to(common)): load_results(path) for path in paths}
    first = next(iter(runs.values()))
    with_tables = _with_tables(first, tables)
    _warn_of_differences(runs)
    found = list(overlays(runs))
    if not found and not with_tables:
        raise InputError("the runs share no spectrum or ROC study with the same name, observable, pT window and bins")

    agreements = [each for overlay in found for each in overlay.agreements()]
    for name, study in with_tables.items():
        for each in study.overlays:
            p_value = float(scipy.special.chdtrc(each.ndf, each.chi2)) if each.ndf else 1.0
            agreements.append(Agreement(name, f"{study.view}/{each.of}", each.label, each.chi2, each.ndf, p_value))
    with OutputFolder(absolute(out), ".jqexp-comparison.json").staging() as staged:
        for overlay in found:
            with Canvas(first, first.studies[overlay.study]).styled():
                save_drawings([Drawing.of(*draw_overlay(overlay, runs))], staged / file_name(overlay.study))
        for name, study in with_tables.items():
            canvas = Canvas(first, study)
            with canvas.styled():
                save_drawings([Drawing.of(*each) for each in overlay_figures(study, canvas)], staged / file_name(name))
        listed = json.dumps([asdict(each) for each in agreements], indent=1)
        (staged / "comparison.json").write_text(listed, encoding="utf-8")
    rows = [[a.study, a.series, a.run, f"{a.chi2:.1f} / {a.ndf}", f"{a.p_value:.2g}"] for a in agreements]
    print_table(Console(), f"Against {next(iter(runs))}", ["study", "series", "run", "chi2 / ndf", "p"], rows)
    Console().print(f"\nFigures are in {out}", markup=False)


def _with_tables(results: Results, tables: Sequence[str]) -> dict[str, SpectrumResult]:
    """The spectra that these `--overlay` options name, with those alone laid over them."""
    spectra = {name: each for name, each in results.studies.items() if isinstance(each, SpectrumResult)}
    chosen: dict[str, SpectrumResult] = {}
    for text in tables:
        keys = Document.parse(text, "--overlay").data
        if not isinstance(keys, dict):
            raise InputError("--overlay: write {study: NAME, file: FILE, table: TABLE}, with an overlay's other keys")
        name = str(keys.pop("study", next(iter(spectra)) if len(spectra) == 1 else ""))
        if name not in spectra:
            raise InputError(f"--overlay: name a spectrum as its 'study'; {suggest(name, spectra)}")
        try:
            overlay = Overlay.model_validate(keys)
        except ValidationError as failure:
            raise InputError(f"--overlay: {first_error(failure)}") from None
        before = chosen[name].overlays if name in chosen else []
        chosen[name] = spectra[name].model_copy(
            update={"overlays": [*before, overlaid(overlay, spectra[name], spectra)]}
        )
    return chosen


def _warn_of_differences(runs: Mapping[str, Results]) -> None:
    (_, first), *others = runs.items()
    warnings = []
    for run, other in others:
        for name in (name for name in first.studies if name in other.studies):
            if reason := why_not(first.studies[name], other.studies[name]):
                warnings.append(f"'{name}' of {run} is not compared, since {reason}.")
                continue
            for key in ("radius", "max_eta"):
                own, theirs = ({jets[key] for jets in each.jets_of(each.studies[name])} for each in (first, other))
                if own != theirs:
                    warnings.append(f"the runs differ in jets.{key}; the figures state the first run's.")
    for warning in dict.fromkeys(warnings):
        Console(stderr=True).print(f"Warning: {warning}", markup=False, soft_wrap=True)
