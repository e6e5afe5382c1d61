"""A `spectrum` study in figures, histograms and tables."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from jqexp.core.arrays import ratio
from jqexp.report.canvas import Canvas, colour, legend, marker, plain
from jqexp.report.overlays import overlay_figures, overlay_table
from jqexp.report.panels import (
    NORMALISED,
    Panel,
    axis_label,
    density_label,
    draw_points,
    panels,
    scale_x,
    scale_y,
    shown_pt,
)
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
from jqexp.report.planes import planes
from jqexp.report.unfolding import draw_breakdown, draw_correlations, draw_diagnostics
from jqexp.results.base import Estimate, Points
from jqexp.results.spectrum import Ratio, ResponseReport, SpectrumResult, WindowSpectra
from jqexp.statistics.uncertainty import element

if TYPE_CHECKING:
    import hist
    from matplotlib.figure import Figure

_SMALL = 1e-3


def _spectra(result: SpectrumResult, panel: Panel, canvas: Canvas) -> Figure:
    spectra = panel.window
    figure, axes = canvas.figure((3, 1.3), (8, 8.5)) if spectra.ratio else canvas.figure()
    top, bottom = axes if spectra.ratio else (axes, axes)
    entries = []
    for index, (sample, spectrum) in enumerate(spectra.classes.items()):
        untagged = f" ({spectrum.untagged.value:.1%} untagged)" if spectrum.untagged else ""
        if spectrum.flow:
            untagged = f", $v_n$ = {with_error(spectrum.flow)}"
        drawn = draw_points(top, result.edges, spectrum, colour(index), marker(index))
        entries.append((drawn, canvas.label(sample) + untagged))
        if spectra.uncorrected:
            line = top.stairs(spectra.uncorrected[sample].values, result.edges, baseline=None, color=colour(index))
            line.set_linestyle(":")
            entries.append((line, f"{canvas.label(sample)}, uncorrected"))
    scale_y(top, result, [each.values for each in spectra.classes.values()])
    top.set_ylabel(density_label(result))
    legend(top, entries, loc="best")
    if spectra.ratio:
        bottom.axhline(1, color="0.6", linewidth=1)
        draw_points(bottom, result.edges, spectra.ratio, "black", "o")
        bottom.margins(y=0.15)
        names = [canvas.label(name) for name in (spectra.ratio.numerator, spectra.ratio.denominator)]
        bottom.set_ylabel((" /\n" if sum(map(len, names)) > 12 else " / ").join(names), loc="center", fontsize=14)
    scale_x(bottom, result)
    line = f"View: {plain(panel.view.view)}"
    reports = list(panel.view.unfolding.values())
    if reports:
        line += f", corrected to {plain(reports[0].truth_view)} ({result.correction})"
    if any(spectrum.sources for spectrum in spectra.classes.values()):
        line += "; bars stat., boxes syst."
    samples = [report.response for report in reports]
    canvas.caption(top, panel.slice_line, line, plain(panel.global_errors()), samples=samples)
    return figure


def _response(result: SpectrumResult, response: ResponseReport, canvas: Canvas) -> Figure:
    figure, axes = canvas.figure(size=(8, 7))
    matrix = np.array(response.matrix)
    count = len(result.edges) - 1
    shares = ratio(matrix, matrix.sum(axis=0))
    cells = np.arange(count + 1)
    mesh = axes.pcolormesh(cells, cells, shares, cmap="Blues", vmin=0, vmax=1)
    figure.colorbar(mesh).set_label("Share of the truth bin's matched jets", fontsize=15)
    for (row, column), share in np.ndenumerate(shares) if count <= 10 else ():
        shade = "white" if share > 0.55 else "black"
        axes.text(column + 0.5, row + 0.5, f"{share:.2f}", ha="center", va="center", color=shade, fontsize=13)
    ticks = cells[:: -(-count // 8)]
    for axis, level in ((axes.xaxis, response.truth_view), (axes.yaxis, response.view or str(canvas.view))):
        axis.set_ticks(ticks, [f"{result.edges[tick]:.3g}" for tick in ticks])
        axis.set_label_text(f"{axis_label(result)}, {plain(level)}")
    axes.minorticks_off()
    axes.tick_params(length=0, pad=8)
    line = f"Response of {canvas.label(response.sample)}: {response.misses:.1%} misses, {response.fakes:.1%} fakes"
    canvas.caption(axes, line, samples=[response.sample])
    return figure


def _distinct_responses(window: WindowSpectra) -> dict[Name, ResponseReport]:
    """The first class's under no further name, and any other one under its class's."""
    distinct: dict[Name, ResponseReport] = {}
    for name, response in window.responses.items():
        if response not in distinct.values():
            distinct[(name,) if distinct else ()] = response
    return distinct


@figures.register(SpectrumResult)
def _figures(result: SpectrumResult, whole: Canvas) -> Iterator[tuple[Name, Figure]]:
    label = axis_label(result)
    for panel in panels(result):
        canvas = whole.showing(panel.view.view, shown_pt(result, panel))
        classes = panel.window.classes
        yield ("spectrum", *panel.name), _spectra(result, panel, canvas)
        for suffix, response in _distinct_responses(panel.window).items():
            yield ("response", *panel.name, *suffix), _response(result, response, canvas)
        if panel.view.unfolding:
            yield ("correlation", *panel.name), draw_correlations(canvas, classes, result.edges, label)
        if any(spectrum.sources for spectrum in classes.values()):
            yield ("uncertainties", *panel.name), draw_breakdown(canvas, classes, result.edges, label)
    yield from overlay_figures(result, whole)
    yield from planes(result, whole)
    for view in result.views():
        if view.unfolding:
            canvas = whole.showing(view.view, view.pt_range())
            yield ("unfolding", view.view), draw_diagnostics(canvas, view.unfolding)


@histograms.register(SpectrumResult)
def _histograms(result: SpectrumResult) -> Iterator[tuple[Name, hist.Hist]]:
    for panel in panels(result):
        spectra = panel.window
        named: dict[Name, Points] = {("classes", name): each for name, each in spectra.classes.items()}
        named |= {("uncorrected", name): each for name, each in (spectra.uncorrected or {}).items()}
        if spectra.ratio:
            named["ratio",] = spectra.ratio
        for name, points in named.items():
            yield from point_histograms((*panel.name, *name), points, result.edges, result.observable)
        for number, (sample, response) in enumerate(spectra.responses.items()):
            matrix = histogram(response.matrix, response.matrix_variance, result.edges, result.edges)
            yield (*panel.name, "responses", sample), matrix
            if number == 0:
                yield (*panel.name, "response"), matrix


@series.register(SpectrumResult)
def _series(result: SpectrumResult) -> Iterator[Series]:
    axis = f"${result.symbol}$", result.unit, result.edges
    level = f"corrected by {result.correction}" if result.correction else "not corrected"
    for panel in panels(result):
        about = f"{result.observable} in the view {panel.title}, {level}"
        about = ". ".join([about, *result.selection])
        pt = shown_pt(result, panel)
        for name, spectrum in panel.window.classes.items():
            filled = [value != 0 for value in spectrum.values]
            yield Series((*panel.name, name), f"{name}: {about}", *axis, density_label(result), spectrum, filled, pt=pt)
        if quotient := panel.window.ratio:
            caption = f"{quotient.numerator} over {quotient.denominator}: {about}"
            filled = [defined and value != 0 for defined, value in zip(quotient.defined, quotient.values, strict=True)]
            yield Series((*panel.name, "ratio"), caption, *axis, "Ratio", quotient, filled, pt=pt)


def _cell(points: Points, index: int) -> str:
    """To two digits of the statistical error. A small number, as a cross section in mb is, gets a power of ten."""
    if isinstance(points, Ratio) and not points.defined[index]:
        return "-"
    number = element(points, index)
    power = int(np.floor(np.log10(abs(number.value)))) if 0 < abs(number.value) < _SMALL else 0
    scaled = Estimate(**{name: getattr(number, name) / 10.0**power for name in ("value", "stat", "syst")})
    digits = int(np.clip(1 - np.floor(np.log10(scaled.stat)), 0, 8)) if scaled.stat > 1e-12 else 2
    return f"({with_error(scaled, digits)})e{power}" if power else with_error(scaled, digits)


@tables.register(SpectrumResult)
def _tables(result: SpectrumResult) -> Iterator[Table]:
    for panel in panels(result):
        spectra = panel.window
        columns: list[tuple[str, Points]] = list(spectra.classes.items())
        if spectra.ratio:
            columns.append(("ratio", spectra.ratio))
        rows = [
            [f"{low:.4g} to {high:.4g}", *(_cell(points, index) for _, points in columns)]
            for index, (low, high) in enumerate(pairwise(result.edges))
        ]
        if untagged := [with_error(each.untagged) for each in spectra.classes.values() if each.untagged]:
            rows.append(["untagged share", *untagged, *([""] if spectra.ratio else [])])
        if flow := [with_error(each.flow) for each in spectra.classes.values() if each.flow]:
            rows.append(["v_n", *flow, *([""] if spectra.ratio else [])])
        caption = f"View {panel.title}, {NORMALISED[result.normalise]}, value ± stat."
        if any(each.sources for _, each in columns):
            caption += " ± syst."
        if result.correction:
            caption += f", corrected ({result.correction})"
        for suffix, response in _distinct_responses(spectra).items():
            purities = ", ".join(f"{purity:.2f}" for purity in response.purity)
            caption += f". {' for '.join(['Purity', *suffix])}: {purities}"
        if panel.global_errors():
            caption += f". {panel.global_errors()}"
        yield Table([result.observable, *(name for name, _ in columns)], rows, caption)
    if result.overlays:
        yield overlay_table(result.overlays)
