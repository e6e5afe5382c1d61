"""A `spectrum` study in figures, histograms and tables."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import hist
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from jqexp.core.arrays import ratio
from jqexp.report.canvas import Canvas, colour, legend, marker, plain
from jqexp.report.parts import (
    Name,
    Series,
    Table,
    figures,
    histogram,
    histograms,
    point_histograms,
    series,
    tables,
    with_error,
)
from jqexp.report.unfolding import draw_breakdown, draw_correlations, draw_diagnostics
from jqexp.results.base import Points
from jqexp.results.spectrum import Ratio, ResponseReport, SpectrumResult, ViewSpectra
from jqexp.statistics.uncertainty import element


def draw_points(axes: Axes, edges: list[float], points: Points, shade: str, shape: str) -> Any:
    """Statistical bars in systematic boxes."""
    values, stat, syst = (np.array(each, float) for each in (points.values, points.stat, points.syst))
    values = np.where(points.defined, values, np.nan) if isinstance(points, Ratio) else values
    widths = np.diff(edges)
    centres = edges[:-1] + widths / 2
    if np.nansum(syst) > 0:
        boxes = axes.bar(centres, 2 * syst, widths, values - syst, color=shade, alpha=0.22, linewidth=0)
        for box in boxes:
            box.sticky_edges.y.clear()
    return axes.errorbar(centres, values, stat, widths / 2, shape, color=shade, markersize=7, linewidth=1.5)


def axis_label(result: SpectrumResult) -> str:
    return f"${result.symbol}$" + (f" ({result.unit})" if result.unit else "")


def density_label(result: SpectrumResult) -> str:
    counted = r"\Sigma" if result.correlator else "N"
    return rf"$(1/N_\mathrm{{jets}})\ \mathrm{{d}}{counted}/\mathrm{{d}}{result.symbol}$"


def _spectra(result: SpectrumResult, spectra: ViewSpectra, canvas: Canvas) -> Figure:
    figure, panels = canvas.figure((3, 1.3), (8, 8.5)) if spectra.ratio else canvas.figure()
    top, bottom = panels if spectra.ratio else (panels, panels)
    entries = []
    for index, (sample, spectrum) in enumerate(spectra.classes.items()):
        untagged = f" ({spectrum.untagged.value:.1%} untagged)" if spectrum.untagged else ""
        drawn = draw_points(top, result.edges, spectrum, colour(index), marker(index))
        entries.append((drawn, canvas.label(sample) + untagged))
        if spectra.uncorrected:
            line = top.stairs(spectra.uncorrected[sample].values, result.edges, baseline=None, color=colour(index))
            line.set_linestyle(":")
            entries.append((line, f"{canvas.label(sample)}, uncorrected"))
    top.set_ylim(0, top.get_ylim()[1] * 1.15)
    top.set_ylabel(density_label(result))
    legend(top, entries, loc="best")
    if spectra.ratio:
        bottom.axhline(1, color="0.6", linewidth=1)
        draw_points(bottom, result.edges, spectra.ratio, "black", "o")
        bottom.margins(y=0.15)
        names = [canvas.label(name) for name in (spectra.ratio.numerator, spectra.ratio.denominator)]
        bottom.set_ylabel((" /\n" if sum(map(len, names)) > 12 else " / ").join(names), loc="center", fontsize=14)
    if result.correlator and result.edges[0] > 0:
        bottom.set_xscale("log")
    bottom.set(xlim=(result.edges[0], result.edges[-1]), xlabel=axis_label(result))
    line = f"View: {plain(spectra.view)}"
    reports = list(spectra.unfolding.values())
    line += f", corrected to {plain(reports[0].truth_view)} ({result.correction})" if reports else ""
    line += "; bars stat., boxes syst." * any(spectrum.sources for spectrum in spectra.classes.values())
    canvas.caption(top, line, samples=[report.response for report in reports])
    return figure


def _response(result: SpectrumResult, view: str, response: ResponseReport, canvas: Canvas) -> Figure:
    figure, axes = canvas.figure(size=(8, 7))
    matrix, count = np.array(response.matrix), len(result.edges) - 1
    shares, cells = ratio(matrix, matrix.sum(axis=0)), np.arange(count + 1)
    mesh = axes.pcolormesh(cells, cells, shares, cmap="Blues", vmin=0, vmax=1)
    figure.colorbar(mesh).set_label("Share of the truth bin's matched jets", fontsize=15)
    for (row, column), share in np.ndenumerate(shares) if count <= 10 else ():
        shade = "white" if share > 0.55 else "black"
        axes.text(column + 0.5, row + 0.5, f"{share:.2f}", ha="center", va="center", color=shade, fontsize=13)
    ticks = cells[:: -(-count // 8)]
    for axis, level in ((axes.xaxis, response.truth_view), (axes.yaxis, view)):
        axis.set_ticks(ticks, [f"{result.edges[tick]:.3g}" for tick in ticks])
        axis.set_label_text(f"{axis_label(result)}, {plain(level)}")
    axes.minorticks_off()
    axes.tick_params(length=0, pad=8)
    line = f"Response of {canvas.label(response.sample)}: {response.misses:.1%} misses, {response.fakes:.1%} fakes"
    canvas.caption(axes, line, samples=[response.sample])
    return figure


@figures.register
def _figures(result: SpectrumResult, canvas: Canvas) -> Iterator[tuple[Name, Figure]]:
    for spectra in result.views():
        view, label = spectra.view, axis_label(result)
        yield ("spectrum", view), _spectra(result, spectra, canvas)
        if spectra.response:
            yield ("response", view), _response(result, view, spectra.response, canvas)
        if spectra.unfolding:
            yield ("correlation", view), draw_correlations(canvas, spectra.classes, result.edges, label)
            yield ("unfolding", view), draw_diagnostics(canvas, spectra.unfolding)
        if any(spectrum.sources for spectrum in spectra.classes.values()):
            yield ("uncertainties", view), draw_breakdown(canvas, spectra.classes, result.edges, label)


@histograms.register
def _histograms(result: SpectrumResult) -> Iterator[tuple[Name, hist.Hist]]:
    for spectra in result.views():
        named: dict[Name, Points] = {("classes", name): each for name, each in spectra.classes.items()}
        named |= {("uncorrected", name): each for name, each in (spectra.uncorrected or {}).items()}
        named |= {("ratio",): spectra.ratio} if spectra.ratio else {}
        for name, points in named.items():
            yield from point_histograms((spectra.view, *name), points, result.edges, result.observable)
        if response := spectra.response:
            matrix = histogram(response.matrix, response.matrix_variance, result.edges, result.edges)
            yield (spectra.view, "response"), matrix


@series.register
def _series(result: SpectrumResult) -> Iterator[Series]:
    axis = f"${result.symbol}$", result.unit, result.edges
    level = f"corrected by {result.correction}" if result.correction else "not corrected"
    for spectra in result.views():
        about = f"{result.observable} in the view {spectra.view}, {level}"
        for name, spectrum in spectra.classes.items():
            filled = [value != 0 for value in spectrum.values]
            yield Series((spectra.view, name), f"{name}: {about}", *axis, density_label(result), spectrum, filled)
        if quotient := spectra.ratio:
            caption = f"{quotient.numerator} over {quotient.denominator}: {about}"
            filled = [defined and value != 0 for defined, value in zip(quotient.defined, quotient.values, strict=True)]
            yield Series((spectra.view, "ratio"), caption, *axis, "Ratio", quotient, filled)


def _cell(points: Points, index: int) -> str:
    if isinstance(points, Ratio) and not points.defined[index]:
        return "-"
    stat = points.stat[index]
    return with_error(element(points, index), int(np.clip(1 - np.floor(np.log10(stat)), 0, 8)) if stat > 1e-12 else 2)


@tables.register
def _tables(result: SpectrumResult) -> Iterator[Table]:
    for spectra in result.views():
        columns: list[tuple[str, Points]] = list(spectra.classes.items())
        columns += [("ratio", spectra.ratio)] if spectra.ratio else []
        rows = [
            [f"{low:.4g} to {high:.4g}", *(_cell(points, index) for _, points in columns)]
            for index, (low, high) in enumerate(pairwise(result.edges))
        ]
        if untagged := [with_error(each.untagged) for each in spectra.classes.values() if each.untagged]:
            rows.append(["untagged share", *untagged, *[""] * bool(spectra.ratio)])
        caption = f"View {spectra.view}, value ± stat." + " ± syst." * any(each.sources for _, each in columns)
        caption += f", corrected ({result.correction})" if result.correction else ""
        if spectra.response:
            caption += ". Purity: " + ", ".join(f"{purity:.2f}" for purity in spectra.response.purity)
        yield Table([result.observable, *(name for name, _ in columns)], rows, caption)
