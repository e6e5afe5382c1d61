"""The `information_map` study in figures, histograms and tables."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from jqexp.report.canvas import Canvas, plain
from jqexp.report.parts import Name, Table, figures, histogram, histograms, tables, with_error
from jqexp.results.information_map import InformationMapResult, ViewMap

if TYPE_CHECKING:
    import hist
    from matplotlib.figure import Figure

# More cells than this leave no room for their numbers.
_MOST_LABELLED = 80
# In total errors. A cell with fewer bits than this is left without its number.
_SIGNIFICANT = 2.0


def _draw(result: InformationMapResult, own: ViewMap, canvas: Canvas) -> Figure:
    """The cells are drawn equally large, and all views share one colour scale."""
    figure, axes = canvas.figure(size=(9, 7))
    shape = len(result.constituent_pt) - 1, len(result.distance) - 1
    millibits = 1000 * np.reshape(own.bits.values, shape)
    errors = 1000 * np.hypot(own.bits.stat, own.bits.syst).reshape(shape)
    most = max(1000 * max(max(each.bits.values) for each in result.maps), _SIGNIFICANT * errors.max())
    mesh = axes.pcolormesh(millibits, cmap="viridis", vmin=0, vmax=most)
    for (row, column), value in np.ndenumerate(millibits):
        if millibits.size <= _MOST_LABELLED and value > _SIGNIFICANT * errors[row, column]:
            shade = "white" if value < most / 2 else "black"
            axes.text(column + 0.5, row + 0.5, f"{value:.1f}", ha="center", va="center", color=shade, fontsize=14)
    for axis, edges in ((axes.xaxis, result.distance), (axes.yaxis, result.constituent_pt)):
        axis.set_ticks(range(len(edges)), [*(f"{edge:g}" for edge in edges[:-1]), r"$\infty$"])
    axes.tick_params(which="both", length=0, pad=8)
    axes.set(xlabel="Distance from the axis", ylabel=r"Constituent $p_\mathrm{T}$ (GeV)")
    figure.colorbar(mesh, ax=axes, pad=0.02).set_label("Millibits per jet, from the cell alone")
    canvas.caption(axes, f"View: {plain(own.view)}; all cells together: {with_error(own.together)} bits")
    return figure


@figures.register(InformationMapResult)
def _figures(result: InformationMapResult, canvas: Canvas) -> Iterator[tuple[Name, Figure]]:
    for each in result.maps:
        yield ("map", each.view), _draw(result, each, canvas.showing(each.view))


@histograms.register(InformationMapResult)
def _histograms(result: InformationMapResult) -> Iterator[tuple[Name, hist.Hist]]:
    shape = len(result.constituent_pt) - 1, -1
    for each in result.maps:
        values = np.reshape(each.bits.values, shape)
        variances = np.reshape(each.bits.stat, shape) ** 2
        yield (each.view, "bits"), histogram(values, variances, result.constituent_pt, result.distance)


@tables.register(InformationMapResult)
def _tables(result: InformationMapResult) -> Iterator[Table]:
    rows = [[each.view, with_error(each.together), f"{max(each.bits.values):.3f}"] for each in result.maps]
    yield Table(["view", "bits in all cells", "in the best cell"], rows)
