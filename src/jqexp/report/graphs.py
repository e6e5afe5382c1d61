"""Formulas as figures, with their EFP graphs drawn."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from jqexp.observables.efps import components, graph_symbol
from jqexp.report.canvas import Canvas
from jqexp.results.design import Designed

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_GRAPHS_PER_ROW = 5
_TERMS_PER_LINE = 3


def draw_graph(axes: Axes, edges: Sequence[tuple[int, int]]) -> None:
    """Each connected piece as a polygon of its own, with repeated edges fanned out."""
    from matplotlib.patches import FancyArrowPatch

    pieces = components(tuple(edges))
    for number, piece in enumerate(pieces):
        count = 1 + max((max(edge) for edge in piece), default=0)
        angles = np.pi / 2 + 2 * np.pi * np.arange(count) / count
        places = np.column_stack([np.cos(angles) + 2.4 * number, np.sin(angles)])
        for (a, b), repeats in Counter(piece).items():
            for bend in 0.3 * (np.arange(repeats) - (repeats - 1) / 2):
                style: dict[str, Any] = {
                    "arrowstyle": "-",
                    "connectionstyle": f"arc3,rad={bend}",
                    "shrinkA": 0,
                    "shrinkB": 0,
                }
                axes.add_patch(FancyArrowPatch(tuple(places[a]), tuple(places[b]), linewidth=1.5, **style))
        axes.plot(*places.T, "o", color="black", markersize=7)
    axes.set(xlim=(-1.4, 2.4 * len(pieces) - 1), ylim=(-1.4, 1.4), aspect="equal")
    axes.set_axis_off()


def _lines(latex: str) -> list[str]:
    """A formula broken between its top-level terms."""
    depth = np.cumsum([(letter in "({") - (letter in ")}") for letter in latex])
    breaks = [found.start() for found in re.finditer(r" [+-] |\\,\(", latex) if depth[found.start()] == 0]
    starts = [0, *breaks][::_TERMS_PER_LINE]
    return [latex[start:stop].strip() for start, stop in zip(starts, [*starts[1:], None], strict=True)]


def draw_formula(canvas: Canvas, observable: Designed, name: str, line: str) -> Figure:
    lines, graphs = _lines(f"{name} = {observable.latex}"), list(observable.graphs.values())
    rows = -(-len(graphs) // _GRAPHS_PER_ROW)
    heights = [0.45 * len(lines) + 0.3, *[2.0] * rows]
    figure = canvas.blank((11, sum(heights)))
    grid = figure.add_gridspec(len(heights), _GRAPHS_PER_ROW, height_ratios=heights, hspace=0.4)
    top = figure.add_subplot(grid[0, :])
    top.set_axis_off()
    top.text(0, 0.9, "\n".join(f"${each}$" for each in lines), va="top", fontsize=16, linespacing=1.5)
    for index, edges in enumerate(graphs):
        axes = figure.add_subplot(grid[1 + index // _GRAPHS_PER_ROW, index % _GRAPHS_PER_ROW])
        draw_graph(axes, edges)
        axes.set_title(f"${graph_symbol(tuple(edges))}$", fontsize=12)
    canvas.caption(top, line)
    return figure
