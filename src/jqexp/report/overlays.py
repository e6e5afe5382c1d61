"""A spectrum beside published tables and theory, with their ratios."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from jqexp.core.arrays import ratio
from jqexp.report.canvas import Canvas, colour, legend, marker, plain
from jqexp.report.panels import (
    density_label,
    draw_points,
    panels,
    scale_x,
    scale_y,
    shown_pt,
)
from jqexp.report.parts import Name, Table
from jqexp.results.spectrum import Overlaid, Ratio, SpectrumResult

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# After the spectrum's own colour.
_FIRST_COLOUR = 1


def overlay_figures(result: SpectrumResult, whole: Canvas) -> Iterator[tuple[Name, Figure]]:
    """One for each spectrum or ratio that has tables laid over it."""
    of_first_view = list(panels(result))
    for number, name in dict.fromkeys((each.window, each.of) for each in result.overlays):
        panel = of_first_view[number]
        canvas = whole.showing(panel.view.view, shown_pt(result, panel))
        tables = [each for each in result.overlays if (each.window, each.of) == (number, name)]
        points = panel.window.named()[name]
        figure, (top, bottom) = canvas.figure((3, 1.3), (8, 8.5))
        if isinstance(points, Ratio):
            label = f"{canvas.label(points.numerator)} / {canvas.label(points.denominator)}"
        else:
            label = canvas.label(name)
        entries = [(draw_points(top, result.edges, points, colour(0), "o"), label)]
        entries += _draw_tables(top, bottom, tables)
        relative = ratio(np.sqrt(np.diag(points.total_covariance())), np.abs(points.values))
        bottom.stairs(1 + relative, result.edges, baseline=1 - relative, fill=True, color=colour(0), alpha=0.22)
        bottom.axhline(1, color=colour(0), linewidth=1)
        bottom.use_sticky_edges = False
        bottom.margins(y=0.15)
        bottom.set_ylabel(f"Over\n{label}", loc="center", fontsize=14)
        scale_y(top, result, [points.values, *(each.values for each in tables)], isinstance(points, Ratio))
        top.set_ylabel("Ratio" if isinstance(points, Ratio) else density_label(result))
        legend(top, entries, loc="best")
        scale_x(bottom, result)
        line = f"View: {plain(panel.view.view)}" + (f", corrected ({result.correction})" if result.correction else "")
        canvas.caption(top, panel.slice_line, f"{line}; the tables' errors are total ones")
        yield ("overlay", *panel.name, name), figure


def _draw_tables(top: Axes, bottom: Axes, overlays: Sequence[Overlaid]) -> list[tuple[Any, str]]:
    """Data as open points and theory as bands, and below each over the spectrum. Returns the legend's entries."""
    entries = []
    for index, each in enumerate(overlays):
        shade = colour(_FIRST_COLOUR + index) if each.theory or index else "black"
        own = np.where(np.array(each.own_values) > 0, each.own_values, np.nan)
        draw_table(bottom, each, shade, marker(index + 1), own)
        drawn = draw_table(top, each, shade, marker(index + 1))
        entries.append((drawn, rf"{plain(each.label)}, $\chi^2$/ndf = {each.chi2:.1f}/{each.ndf}"))
    return entries


def draw_table(axes: Axes, table: Overlaid, shade: str, shape: str, unit: Any = 1.0) -> Any:
    """Over this `unit`. Returns what stands for it in a legend."""
    values = np.array(table.values) / unit
    errors = np.array(table.errors) / unit
    widths = np.subtract(table.high, table.low)
    if not table.theory:
        style: dict[str, Any] = {"color": shade, "markerfacecolor": "white", "linewidth": 1.2, "zorder": 3}
        return axes.errorbar(table.low + widths / 2, values, errors, widths / 2, shape, **style)
    boxes = axes.bar(table.low, 2 * errors, widths, values - errors, align="edge", color=shade, alpha=0.25, linewidth=0)
    for box in boxes:
        box.sticky_edges.y.clear()
    return boxes[0], axes.hlines(values, table.low, table.high, color=shade, linewidth=2)


def overlay_table(overlays: Sequence[Overlaid]) -> Table:
    rows = [
        [
            each.label,
            each.of,
            f"{each.chi2:.1f} / {each.ndf}",
            f"{each.diagonal_chi2:.1f}",
            f"{len(each.values)}" + (f" ({each.unused_bins} unused)" if each.unused_bins else ""),
            "; ".join(each.correlated) or "none",
        ]
        for each in overlays
    ]
    header = ["table", "of", "chi2 / ndf", "diagonal chi2", "bins", "correlated sources"]
    return Table(header, rows, "Tables against the spectrum, with the total errors of both")
