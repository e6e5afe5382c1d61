"""Figures on the errors of a result and on the unfolding behind it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from jqexp.core.arrays import ratio
from jqexp.report.canvas import COLOURS, DASHES, Canvas, colour, legend, marker, plain
from jqexp.results.base import Points
from jqexp.results.unfolding import UnfoldingReport

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def draw_correlations(canvas: Canvas, classes: Mapping[str, Points], edges: Sequence[float], label: str) -> Figure:
    """Each class's statistical correlations between bins."""
    figure = canvas.blank((6.2 * len(classes) + 1, 5.6))
    panels = figure.subplots(1, len(classes), squeeze=False, gridspec_kw={"wspace": 0.3})[0]
    cells = np.arange(len(edges))
    ticks = cells[:: -(-len(edges) // 7)]
    for axes, (name, points) in zip(panels, classes.items(), strict=True):
        correlation = ratio(np.array(points.covariance), np.outer(points.stat, points.stat))
        mesh = axes.pcolormesh(cells, cells, correlation, cmap="RdBu_r", vmin=-1, vmax=1)
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_ticks(ticks, [f"{edges[tick]:.3g}" for tick in ticks], fontsize=13)
        axes.set(xlabel=f"{label}, {canvas.label(name)}", ylabel=label)
        axes.minorticks_off()
        axes.tick_params(length=0, pad=8)
    figure.colorbar(mesh, ax=panels, pad=0.02).set_label("Statistical correlation", fontsize=15)
    canvas.caption(panels[0])
    return figure


def draw_breakdown(canvas: Canvas, named: Mapping[str, Points], edges: Sequence[float], label: str) -> Figure:
    """Each source's share of the values, under these labels. Where those are hidden, the errors themselves."""
    figure, panels = canvas.figure([1] * len(named), (8, 2 + 3.2 * len(named)))
    entries: dict[str, object] = {}
    sources: dict[str, int] = {}
    for axes, (name, points) in zip(np.atleast_1d(panels), named.items(), strict=True):
        statistical = {f"stat., {role}": errors for role, errors in points.stat_sources.items()} or {
            "stat.": points.stat
        }
        unit = np.ones(len(points.values)) if points.is_hidden() else np.abs(points.values) / 100
        total = ratio(np.hypot(points.stat, points.syst), unit)
        entries["total"] = axes.stairs(total, edges, fill=True, color="0.88")
        for source, errors in (statistical | points.sources).items():
            index = sources.setdefault(source, len(sources))
            style = {"color": colour(index), "linestyle": DASHES[(index + index // len(COLOURS)) % len(DASHES)]}
            entries[source] = axes.stairs(ratio(np.array(errors), unit), edges, baseline=None, linewidth=2, **style)
        axes.set(xlim=(edges[0], edges[-1]), ylim=(0, 1.25 * total.max() or 1))
        axes.set_ylabel("Error" if points.is_hidden() else "Error (%)", fontsize=15)
        axes.text(0.04, 0.93, name, transform=axes.transAxes, va="top", fontsize=14)
    axes.set_xlabel(label)
    top = np.atleast_1d(panels)[0]
    legend(
        top, [(handle, plain(source)) for source, handle in entries.items()], loc="upper left", bbox_to_anchor=(1, 1)
    )
    canvas.caption(top)
    return figure


def draw_diagnostics(canvas: Canvas, reports: Mapping[str, UnfoldingReport]) -> Figure:
    """The tails of the weights, and for an iterative method its convergence."""
    from matplotlib.ticker import LogLocator, NullLocator

    iterative = any(report.chi2 for report in reports.values())
    figure = canvas.blank((7 + 7 * iterative, 5.8))
    panels = figure.subplots(1, 1 + iterative, squeeze=False, gridspec_kw={"wspace": 0.3})[0]
    entries = []
    for index, (name, report) in enumerate(reports.items()):
        line = panels[0].stairs(report.weight_counts, 10 ** np.array(report.weight_edges), color=colour(index), lw=2)
        entries.append((line, f"{canvas.label(name)}: {report.effective_jets:,.0f} effective jets"))
        if report.iterations:
            reduced = np.maximum(np.array(report.chi2) / report.ndf, 1e-3)
            panels[1].loglog(report.chi2_iterations, reduced, color=colour(index), marker=marker(index))
            panels[1].axvline(report.iterations, color=colour(index), linestyle=DASHES[1 + index % 3])
    highest = max(max(report.weight_counts) for report in reports.values())
    panels[0].set(xscale="log", yscale="log", ylim=(0.5, 30 * highest), xlim=(0.01, 100))
    panels[0].set(xlabel="Weight factor over its mean", ylabel="Simulated truth jets")
    legend(panels[0], entries, loc="upper left")
    if iterative:
        panels[1].axhline(1, color="0.6", linewidth=1)
        panels[1].set_xscale("log", base=2)
        panels[1].xaxis.set(major_formatter="{x:g}", minor_locator=NullLocator())
        # At least a decade, so that three labelled ticks show.
        low, high = panels[1].get_ylim()
        panels[1].set_ylim(min(low, 0.3), max(high, 3.5))
        panels[1].yaxis.set(major_locator=LogLocator(subs=(1, 3)), major_formatter="{x:g}", minor_formatter="")
        panels[1].set(xlabel="Iterations (broken line: chosen)", ylabel=r"Refolded $\chi^2$ / ndf")
    canvas.caption(panels[0], samples=[report.response for report in reports.values()])
    return figure
