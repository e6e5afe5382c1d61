"""A spectrum in two variables of its entries, such as the Lund plane, as a map."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import TYPE_CHECKING

import numpy as np

from jqexp.report.canvas import Canvas, plain
from jqexp.report.panels import (
    NORMALISED,
    Panel,
    axis_label,
    panels,
)
from jqexp.report.parts import (
    Name,
)
from jqexp.results.spectrum import SpectrumResult

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def _plane(result: SpectrumResult, row: Sequence[Panel], sample: str, canvas: Canvas) -> Figure:
    """All slices of one pT window, as a density in both variables of the entries."""
    assert result.against
    figure, axes = canvas.figure(size=(8, 7))
    values = np.array([panel.window.named()[sample].values for panel in row])
    is_ratio = sample not in result.classes
    if not is_ratio:
        values = values / np.diff(result.against.edges)[:, None]
    mesh = axes.pcolormesh(result.edges, result.against.edges, np.where(values == 0, np.nan, values), cmap="viridis")
    figure.colorbar(mesh).set_label("Ratio" if is_ratio else f"Density {NORMALISED[result.normalise]}", fontsize=15)
    unit = f" ({result.against.unit})" if result.against.unit else ""
    axes.set(xlabel=axis_label(result), ylabel=f"${result.against.symbol}${unit}")
    line = f"{'The ratio' if is_ratio else canvas.label(sample)}, view: {plain(row[0].view.view)}"
    canvas.caption(axes, line + (f", corrected ({result.correction})" if result.correction else ""))
    return figure


def planes(result: SpectrumResult, whole: Canvas) -> Iterator[tuple[Name, Figure]]:
    """Only where the slices are of the entries do they share their normalisation."""
    if result.against is None or not result.against.slices_entries or result.normalise == "area":
        return
    for name, grouped in groupby(panels(result), lambda panel: panel.name[:-1]):
        row = list(grouped)
        canvas = whole.showing(row[0].view.view, row[0].window.pt)
        for sample in (name for name, points in row[0].window.named().items() if not points.is_hidden()):
            yield ("plane", *name, sample), _plane(result, row, sample, canvas)
