"""The files of an output folder."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING

import uproot

from jqexp.core.names import file_name, safe_name, unused
from jqexp.report.canvas import Canvas
from jqexp.report.hepdata import write_hepdata
from jqexp.report.page import write_page
from jqexp.report.parts import Name, figures, histograms
from jqexp.results.base import Results

if TYPE_CHECKING:
    from matplotlib.figure import Figure

RESULT_FILES = ("results.json", "results.root", "report.html", "hepdata/submission.yaml")

# The PDF back end logs a harmless complaint about a date in mplhep's fonts.
logging.getLogger("fontTools").setLevel(logging.ERROR)


@dataclass(frozen=True)
class Drawing:
    """A figure as the contents of its files, by suffix."""

    name: Name
    files: dict[str, bytes]

    @classmethod
    def of(cls, name: Name, figure: Figure) -> Drawing:
        files = {}
        for suffix in ("pdf", "png"):
            stream = BytesIO()
            figure.savefig(stream, format=suffix, dpi=100)
            files[suffix] = stream.getvalue()
        return cls(name, files)


def alone(results: Results, study: str) -> Results:
    """All that the figures of one study depend on."""
    return results.model_copy(update={"studies": {study: results.studies[study]}, "provenance": {}})


def drawings(results: Results) -> list[Drawing]:
    """Of results that hold one study."""
    (result,) = results.studies.values()
    canvas = Canvas(results, result)
    with canvas.styled():
        return [Drawing.of(name, figure) for name, figure in figures(result, canvas)]


def save_drawings(drawn: Iterable[Drawing], folder: Path) -> list[Path]:
    """Returns the PNG files."""
    images = []
    for drawing in drawn:
        folder.mkdir(parents=True, exist_ok=True)
        stem = unused(file_name(*drawing.name), lambda option: (folder / f"{option}.png").exists())
        for suffix, contents in drawing.files.items():
            (folder / f"{stem}.{suffix}").write_bytes(contents)
        images.append(folder / f"{stem}.png")
    return images


def write_results(results: Results, drawn: Mapping[str, Sequence[Drawing]], folder: Path) -> None:
    """`drawn` holds each study's figures."""
    (folder / "results.json").write_text(results.model_dump_json(indent=1) + "\n", encoding="utf-8")
    with uproot.recreate(folder / "results.root") as file:
        keys: set[str] = set()
        for study, result in results.studies.items():
            for name, histogram in histograms(result):
                key = unused(safe_name([study, *name], "/"), keys.__contains__)
                keys.add(key)
                file[key] = histogram
    images = {study: save_drawings(drawn[study], folder / "figures" / file_name(study)) for study in results.studies}
    write_hepdata(results, folder / "hepdata")
    write_page(results, images, folder / "report.html")
