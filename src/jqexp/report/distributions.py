"""Automatically binned distributions in figures and histograms."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from jqexp.report.canvas import DASHES, Canvas, colour, legend, plain
from jqexp.report.parts import Name, point_histograms
from jqexp.results.distribution import Distribution
from jqexp.results.roc import ModifiedJets

if TYPE_CHECKING:
    import hist
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_PANELS_PER_ROW = 3


def draw_densities(axes: Axes, distribution: Distribution, canvas: Canvas) -> list[tuple[object, str]]:
    entries: list[tuple[object, str]] = []
    drawn = [(canvas.label(name), points) for name, points in distribution.classes.items()]
    if isinstance(distribution, ModifiedJets):
        drawn.append((f"{drawn[0][0]}, modified", distribution.modified))
    for index, (label, points) in enumerate(drawn):
        values, stat, edges = np.array(points.values), np.array(points.stat), distribution.edges
        axes.stairs(values + stat, edges, baseline=values - stat, fill=True, color=colour(index), alpha=0.25, lw=0)
        line = axes.stairs(values, edges, color=colour(index), linewidth=1.8, linestyle=DASHES[index % len(DASHES)])
        entries.append((line, label))
    axes.set_xlim(distribution.edges[0], distribution.edges[-1])
    axes.set_ylim(0, 1.15 * axes.get_ylim()[1])
    axes.locator_params(axis="x", nbins=4, prune="both")
    return entries


def draw_distributions(canvas: Canvas, distributions: Sequence[Distribution]) -> Figure:
    """A panel for each observable."""
    rows, columns = -(-len(distributions) // _PANELS_PER_ROW), min(len(distributions), _PANELS_PER_ROW)
    figure = canvas.blank((5.4 * columns, 4.8 * rows))
    grid = figure.add_gridspec(rows, columns, wspace=0.33, hspace=0.3)
    for index, distribution in enumerate(distributions):
        axes = figure.add_subplot(grid[index // columns, index % columns])
        entries = draw_densities(axes, distribution, canvas)
        axes.set(xlabel=f"${distribution.symbol}$", ylabel="Probability density")
        axes.xaxis.labelpad = 12
        several = len({each.view for each in distributions}) > 1
        if index == 0 or several:
            axes.set_ylim(0, axes.get_ylim()[1] * (1.05 + 0.15 * (len(entries) + several)))
            legend(
                axes, entries, loc="upper right", title=plain(distribution.view) if several else None, title_fontsize=15
            )
        if index == 0:
            canvas.caption(axes, *[f"View: {plain(distribution.view)}"] * (not several))
    return figure


def distribution_histograms(distributions: Sequence[Distribution]) -> Iterator[tuple[Name, hist.Hist]]:
    for index, each in enumerate(distributions):
        for name, points in each.classes.items():
            yield from point_histograms((each.view, f"distribution_{index}", name), points, each.edges, each.label)
        if isinstance(each, ModifiedJets):
            yield from point_histograms((each.view, f"modified_{index}"), each.modified, each.edges, each.label)
