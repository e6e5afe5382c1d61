"""A study's figures and numbers as objects, for a notebook."""

from __future__ import annotations

from typing import TYPE_CHECKING

from jqexp.core.errors import InputError, suggest
from jqexp.core.names import unused
from jqexp.report.parts import Series, all_tables, series, verdict_table
from jqexp.report.write import subject
from jqexp.results.base import Results, StudyResult
from jqexp.results.spectrum import BinnedPoints

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


def _study(results: Results, name: str) -> StudyResult:
    if name not in results.studies:
        raise InputError(f"no study '{name}'; {suggest(name, results.studies)}")
    return results.studies[name]


def plot(results: Results, study: str | None = None) -> dict[str, Figure]:
    """The study's figures, or without one those of the inputs, under the names that their files have."""
    if study is not None:
        _study(results, study)
    canvas, named = subject(results, study)
    drawn: dict[str, Figure] = {}
    with canvas.styled():
        for name, figure in named:
            # Ticks and fonts are settled at the first drawing, which must come while the style holds.
            figure.draw_without_rendering()
            drawn[unused("_".join(name), drawn.__contains__)] = figure
    return drawn


def tables(results: Results, study: str) -> dict[str, pd.DataFrame]:
    """The study's spectra, ratios, curves, AUCs and bits as numbers, then the tables of its report as text."""
    import pandas as pd

    result = _study(results, study)
    frames: dict[str, pd.DataFrame] = {}
    for each in series(result):
        frames[unused("_".join(each.name), frames.__contains__)] = _frame(each)
    printed = {f"table_{number}": table for number, table in enumerate(all_tables(result), 1)}
    if result.tests:
        printed["tests"] = verdict_table(result.tests)
    for name, table in printed.items():
        frames[unused(name, frames.__contains__)] = pd.DataFrame(table.rows, columns=table.header)
    return frames


def _frame(each: Series) -> pd.DataFrame:
    frame = each.points.to_frame()
    if isinstance(each.points, BinnedPoints):
        return frame
    if len(each.x) == len(frame):
        frame.insert(0, each.x_label, each.x)
    else:
        frame.insert(0, "low", each.x[:-1])
        frame.insert(1, "high", each.x[1:])
    return frame
