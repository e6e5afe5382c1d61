"""The plots of the samples' inputs."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from jqexp.report.canvas import DASHES, Canvas, colour, legend, marker, plain, wrapped
from jqexp.report.parts import Name
from jqexp.report.review import draw_histogram, plain_log_ticks
from jqexp.results.base import Results, StudyResult
from jqexp.results.review import InputReport, PlottedBins

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_AXES = {
    "pt": (r"Particle $p_\mathrm{T}$ (GeV)", r"d$N$/d$p_\mathrm{T}$ per event (1/GeV)"),
    "eta": (r"Particle $\eta$", "Density"),
    "phi": (r"Particle $\varphi$", "Density"),
    "vz": ("Vertex $z$ (cm)", "Density (1/cm)"),
    "centrality": ("Centrality (%)", "Density"),
    "random_cones": (r"$\delta p_\mathrm{T}$ of random cones (GeV)", "Density (1/GeV)"),
}
_MOST_TICKS = 12


def input_canvas(results: Results) -> Canvas:
    return Canvas(results, StudyResult(type="inputs", classes=list(results.samples), pt=None))


def input_figures(canvas: Canvas) -> Iterator[tuple[Name, Figure]]:
    reports = {name: each.inputs for name, each in canvas.results.samples.items() if each.inputs}
    if not reports:
        return
    yield ("inputs_particles",), _distributions(canvas, reports, ["pt", "eta", "phi"])
    of_events = [
        key for key in ("vz", "centrality", "random_cones") if any(key in r.histograms for r in reports.values())
    ]
    if of_events:
        yield ("inputs_events",), _distributions(canvas, reports, of_events)
    if stitched := {name: each for name, each in reports.items() if each.pthat}:
        yield ("inputs_pthat",), _pthat(canvas, stitched)
    # The files of a simulation in pT-hat bins differ by design.
    several = {n: each for n, each in reports.items() if len(each.stability.names) > 1 and len(each.pthat) < 2}
    if several:
        yield ("inputs_runs",), _stability(canvas, several)


def _label(canvas: Canvas, name: str, report: InputReport) -> str:
    return canvas.label(name) + (", truth" if report.level == "truth" else "")


def _heading(canvas: Canvas, axes: Axes) -> None:
    stated = [name for name, sample in canvas.results.samples.items() if sample.conditions.text()]
    canvas.heading(axes, [canvas.collisions(stated), *wrapped(canvas.notes())])


def _with_unit_area(histogram: PlottedBins) -> PlottedBins:
    area = float(np.diff(histogram.edges) @ histogram.values) or 1.0
    scaled = {key: (np.array(getattr(histogram, key)) / area).tolist() for key in ("values", "errors")}
    return histogram.model_copy(update=scaled)


def _distributions(canvas: Canvas, reports: Mapping[str, InputReport], keys: list[str]) -> Figure:
    figure, (row,) = canvas.grid(1, len(keys), (6.2, 5.2))
    entries: dict[str, Any] = {}
    for axes, key in zip(row, keys, strict=True):
        widths = []
        for index, (name, report) in enumerate(reports.items()):
            if key not in report.histograms:
                continue
            histogram = report.histograms[key] if key == "pt" else _with_unit_area(report.histograms[key])
            line = draw_histogram(axes, histogram, colour(index), linestyle=DASHES[index % len(DASHES)])
            entries[name] = line, _label(canvas, name, report)
            if key == "random_cones":
                widths.append((line, f"$R$ = {report.radius:g}: {_mean_and_width(histogram)} GeV"))
        axes.set_xlabel(_AXES[key][0])
        axes.set_ylabel(_AXES[key][1], fontsize=16)
        if key in ("pt", "random_cones") and axes.dataLim.ymax > 0:
            axes.set_yscale("log")
        else:
            axes.set_ylim(0, 1.2 * axes.dataLim.ymax if axes.dataLim.ymax > 0 else 1)
        if key == "pt" and axes.dataLim.xmax > 0:
            axes.set_xscale("log")
        legend(axes, widths, loc="upper right", fontsize=12, title="Mean ± width", title_fontsize=12)
    handles, labels = zip(*entries.values(), strict=True) if entries else ((), ())
    figure.legend(handles, labels, loc="upper left", bbox_to_anchor=(0.94, 0.9))
    _heading(canvas, row[0])
    return figure


def _mean_and_width(density: PlottedBins) -> str:
    edges = np.array(density.edges)
    centres = (edges[1:] + edges[:-1]) / 2
    shares = np.diff(edges) * density.values
    mean = shares @ centres
    # Sheppard's correction, for the width of the bins.
    variance = shares @ (centres - mean) ** 2 - (edges[1] - edges[0]) ** 2 / 12
    return f"{mean:.1f} ± {np.sqrt(max(variance, 0)):.1f}"


def _pthat(canvas: Canvas, reports: Mapping[str, InputReport]) -> Figure:
    """Each bin is a shaded area, and their sum a line."""
    columns = min(len(reports), 3)
    figure, grid = canvas.grid(-(-len(reports) // columns), columns, (6.2, 5.2))
    for axes, (name, report) in zip(grid.flat, reports.items(), strict=False):
        edges = np.unique(np.concatenate([each.edges for each in report.pthat]))
        total = np.zeros(len(edges) - 1)
        for index, each in enumerate(report.pthat):
            axes.stairs(each.values, each.edges, fill=True, color=colour(index), alpha=0.4)
            total[np.searchsorted(edges, each.edges[:-1])] += each.values
        line = axes.stairs(total, edges, color="black", linewidth=1.5)
        axes.set(xscale="log", yscale="log" if total.max() > 0 else "linear", xlabel=r"$\hat{p}_\mathrm{T}$ (GeV)")
        axes.set_ylabel("Summed weight (1/GeV)", fontsize=16)
        plain_log_ticks(axes.xaxis)
        legend(axes, [(line, canvas.label(name))], loc="upper right")
    for unused in grid.flat[len(reports) :]:
        unused.set_axis_off()
    _heading(canvas, grid[0, 0])
    return figure


def _stability(canvas: Canvas, reports: Mapping[str, InputReport]) -> Figure:
    figure, grid = canvas.grid(len(reports), 1, (12, 4.2))
    for axes, (name, report) in zip(grid.flat, reports.items(), strict=True):
        stability = report.stability
        places = np.arange(len(stability.names))
        entries = []
        for index, (label, each) in enumerate({"Jets": stability.jets, "Particles": stability.tracks}.items()):
            drawn = axes.errorbar(places, each.values, each.errors, fmt=marker(index), color=colour(index), ms=5)
            entries.append((drawn, label))
        axes.axhline(1, color="0.5", linewidth=1)
        axes.margins(y=0.35)
        axes.set_xlim(-0.5, len(places) - 0.5)
        ticks = places[:: -(-len(places) // _MOST_TICKS)]
        # The end of a file's name tells it from the others.
        labels = [plain(stability.names[each].removesuffix(".root")[-12:]) for each in ticks]
        axes.set_xticks(ticks, labels, fontsize=11)
        axes.tick_params(axis="x", which="minor", length=0)
        axes.set_xlabel(stability.by.capitalize(), fontsize=14)
        axes.set_ylabel("Per event, over the mean", fontsize=14)
        legend(
            axes,
            entries,
            loc="upper left",
            bbox_to_anchor=(1, 1),
            title=_label(canvas, name, report),
            title_fontsize=14,
        )
    _heading(canvas, grid[0, 0])
    return figure
