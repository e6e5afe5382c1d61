"""A blind study that is no spectrum: its errors, and the plots of its unfoldings."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from jqexp.report.canvas import Canvas
from jqexp.report.parts import Name, Table, figures, tables, with_error
from jqexp.report.review import unfolding_figures
from jqexp.results.blind import BlindResult

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@figures.register(BlindResult)
def _figures(result: BlindResult, canvas: Canvas) -> Iterator[tuple[Name, Figure]]:
    for each in result.unfoldings:
        yield from unfolding_figures(canvas, each.classes, (each.view, each.classifier))


@tables.register(BlindResult)
def _tables(result: BlindResult) -> Iterator[Table]:
    rows = [[name, with_error(number, 4)] for name, number in result.errors.items()]
    yield Table(["number", "value ± stat. ± syst."], rows)
