"""The files of an output folder."""

import logging
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import quote

import uproot

from jqexp.config.model import Config
from jqexp.report.canvas import Canvas
from jqexp.report.parts import figures, histograms
from jqexp.results.base import Results

RESULT_FILES = ("results.json", "results.root")

# The PDF back end logs a harmless complaint about a date in mplhep's fonts.
logging.getLogger("fontTools").setLevel(logging.ERROR)


def safe_name(names: Iterable[str], joint: str) -> str:
    """Names joined into a path, percent-encoded so that none can leave its folder."""
    return joint.join(quote(name, safe="").replace("..", "%2E%2E") if name != "." else "%2E" for name in names)


def write_results(results: Results, config: Config, folder: Path) -> None:
    (folder / "results.json").write_text(results.model_dump_json(indent=1) + "\n", encoding="utf-8")
    with uproot.recreate(folder / "results.root") as file:
        for study, result in results.studies.items():
            for name, histogram in histograms(result):
                file[safe_name([study, *name], "/")] = histogram
    for study, result in results.studies.items():
        canvas, place = Canvas(config, results, result), folder / "figures" / safe_name([study], "")
        with canvas.styled():
            for name, figure in figures(result, canvas):
                place.mkdir(parents=True, exist_ok=True)
                for suffix in ("pdf", "png"):
                    figure.savefig(place / f"{safe_name(name, '_')}.{suffix}", dpi=110)
