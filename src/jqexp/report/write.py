"""The files of an output folder."""

import logging
from collections.abc import Iterable
from pathlib import Path

import uproot
from matplotlib.figure import Figure

from jqexp.report.canvas import Canvas
from jqexp.report.hepdata import write_hepdata
from jqexp.report.page import write_page
from jqexp.report.parts import Name, figures, file_name, histograms, safe_name, unused
from jqexp.results.base import Results

RESULT_FILES = ("results.json", "results.root", "report.html", "hepdata/submission.yaml")

# The PDF back end logs a harmless complaint about a date in mplhep's fonts.
logging.getLogger("fontTools").setLevel(logging.ERROR)


def save_figures(drawn: Iterable[tuple[Name, Figure]], folder: Path) -> list[Path]:
    """As PDF and PNG. Returns the PNG files."""
    images = []
    for name, figure in drawn:
        folder.mkdir(parents=True, exist_ok=True)
        stem = unused(file_name(*name), lambda option: (folder / f"{option}.png").exists())
        for suffix in ("pdf", "png"):
            path = folder / f"{stem}.{suffix}"
            figure.savefig(path, dpi=100)
        images.append(path)
    return images


def write_results(results: Results, folder: Path) -> None:
    (folder / "results.json").write_text(results.model_dump_json(indent=1) + "\n", encoding="utf-8")
    with uproot.recreate(folder / "results.root") as file:
        keys: set[str] = set()
        for study, result in results.studies.items():
            for name, histogram in histograms(result):
                key = unused(safe_name([study, *name], "/"), keys.__contains__)
                keys.add(key)
                file[key] = histogram
    images = {}
    for study, result in results.studies.items():
        canvas = Canvas(results, result)
        with canvas.styled():
            images[study] = save_figures(figures(result, canvas), folder / "figures" / file_name(study))
    write_hepdata(results, folder / "hepdata")
    write_page(results, images, folder / "report.html")
