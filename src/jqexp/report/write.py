"""The files of an output folder."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import uproot

from jqexp.core.names import file_name, safe_name, unused
from jqexp.report.canvas import Canvas
from jqexp.report.drawing import Drawing
from jqexp.report.hepdata import write_hepdata
from jqexp.report.inputs import input_canvas, input_figures
from jqexp.report.page import write_page
from jqexp.report.parts import Name, figures, histograms
from jqexp.results.base import Results

if TYPE_CHECKING:
    from matplotlib.figure import Figure

RESULT_FILES = ("results.json", "results.root", "report.html", "hepdata/submission.yaml")


def alone(results: Results, study: str | None) -> Results:
    """All that the figures of one study depend on, or without a name those of the inputs."""
    if study is None:
        return results.model_copy(update={"studies": {}, "provenance": {}, "presentation": {}})
    own = results.presentation_of(study)
    studies = {name: results.studies[name] for name in [study, *own.figure.beside]}
    return results.model_copy(update={"studies": studies, "provenance": {}, "presentation": {study: own}})


def subject(results: Results, study: str | None) -> tuple[Canvas, Iterable[tuple[Name, Figure]]]:
    """The figures of a study, or without a name those of the inputs. They are drawn as they are taken."""
    if study is None:
        canvas = input_canvas(results)
        return canvas, input_figures(canvas)
    canvas = Canvas(results, results.studies[study], settings=results.presentation_of(study).figure)

    def drawn() -> Iterator[tuple[Name, Figure]]:
        yield from figures(canvas.study, canvas)

    return canvas, drawn()


def drawings(results: Results, study: str | None) -> list[Drawing]:
    canvas, named = subject(results, study)
    with canvas.styled():
        return [Drawing.of(name, figure) for name, figure in named]


def save_drawings(drawn: Iterable[Drawing], folder: Path) -> None:
    for drawing in drawn:
        folder.mkdir(parents=True, exist_ok=True)
        stem = unused(file_name(*drawing.name), lambda option: (folder / f"{option}.png").exists())
        for suffix, contents in drawing.files.items():
            (folder / f"{stem}.{suffix}").write_bytes(contents)


def _as_json(results: Results) -> str:
    """Return indented JSON with each list of numbers on one line. Their indents would be a third of the file."""
    # No string holds a line break in JSON, so a line that starts like a number is one.
    joined = re.sub(r"\n +(?=[-\d]|null)", "", results.model_dump_json(indent=1))
    return re.sub(r"(\d|null)\n +\]", r"\1]", joined) + "\n"


def write_results(results: Results, drawn: Mapping[str | None, Sequence[Drawing]], folder: Path) -> None:
    """`drawn` holds each study's figures, and under None those of the inputs."""
    (folder / "results.json").write_text(_as_json(results), encoding="utf-8")
    with uproot.recreate(folder / "results.root") as file:
        keys: set[str] = set()
        for study, result in results.studies.items():
            for name, histogram in histograms(result):
                key = unused(safe_name([study, *name], "/"), keys.__contains__)
                keys.add(key)
                file[key] = histogram
    for subject_name, own in drawn.items():
        save_drawings(own, folder / "figures" / file_name(subject_name or ""))
    write_hepdata(results, folder / "hepdata")
    write_page(results, drawn, folder / "report.html")
