"""A `spectrum` study in figures, histograms and tables."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from jqexp.core.arrays import ratio
from jqexp.core.names import unused
from jqexp.report.canvas import Canvas, colour, legend, marker, plain
from jqexp.report.final import final_spectra
from jqexp.report.overlays import overlay_figures, overlay_table
from jqexp.report.panels import (
    NORMALISED,
    Panel,
    axis_label,
    density_label,
    density_unit,
    draw_points,
    panels,
    parameters,
    scale_x,
    scale_y,
    shown_pt,
)
from jqexp.report.parts import (
    BLIND,
    Name,
    Qualifier,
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
from jqexp.report.review import unfolding_figures
from jqexp.report.unfolding import draw_breakdown, draw_correlations
from jqexp.results.base import Estimate, Points
from jqexp.results.spectrum import RATIO, BinnedPoints, Ratio, ResponseReport, Spectrum, SpectrumResult, WindowSpectra
from jqexp.statistics.uncertainty import element

if TYPE_CHECKING:
    import hist
    from matplotlib.figure import Figure

_SMALL = 1e-3


def _spectra(result: SpectrumResult, panel: Panel, canvas: Canvas) -> Figure:
    spectra = panel.window
    has_ratio = spectra.ratio and not spectra.ratio.is_hidden()
    figure, axes = canvas.figure((3, 1.3), (8, 8.5)) if has_ratio else canvas.figure()
    top, bottom = axes if has_ratio else (axes, axes)
    entries = []
    for index, (sample, spectrum) in enumerate(spectra.classes.items()):
        if spectrum.is_hidden():
            continue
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
    if spectra.ratio and has_ratio:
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
    yield from final_spectra(result, whole)
    label = axis_label(result)
    for panel in panels(result):
        canvas = whole.showing(panel.view.view, shown_pt(result, panel))
        classes = panel.window.classes
        if not all(each.is_hidden() for each in classes.values()):
            yield ("spectrum", *panel.name), _spectra(result, panel, canvas)
        for suffix, response in _distinct_responses(panel.window).items():
            yield ("response", *panel.name, *suffix), _response(result, response, canvas)
        if panel.view.unfolding:
            yield ("correlation", *panel.name), draw_correlations(canvas, classes, result.edges, label)
        if any(spectrum.sources for spectrum in classes.values()):
            named: dict[str, Points] = {}
            for name, spectrum in classes.items():
                named[unused(canvas.label(name), named.__contains__)] = spectrum
            if panel.window.ratio:
                named[unused("Ratio", named.__contains__)] = panel.window.ratio
            yield ("uncertainties", *panel.name), draw_breakdown(canvas, named, result.edges, label)
    yield from overlay_figures(result, whole)
    yield from planes(result, whole)
    for view in result.views():
        if view.unfolding:
            canvas = whole.showing(view.view, view.pt_range())
            yield from unfolding_figures(canvas, view.unfolding, (view.view,))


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
    for panel in panels(result):
        for name, spectrum in panel.window.classes.items():
            yield _as_series(result, panel, name, spectrum, [name])
        if quotient := panel.window.ratio:
            yield _as_series(result, panel, RATIO, quotient, [quotient.numerator, quotient.denominator])


def _as_series(result: SpectrumResult, panel: Panel, name: str, points: BinnedPoints, classes: list[str]) -> Series:
    level = f"corrected by {result.correction}" if result.correction else "not corrected"
    about = f"{' over '.join(classes)}: {result.observable} in the view {panel.title}, {level}"
    is_ratio = isinstance(points, Ratio)
    return Series(
        name=(*panel.name, name),
        caption=". ".join([about, *result.selection]),
        x_label=f"${result.symbol}$",
        x_unit=result.unit,
        x=result.edges,
        y_label="Ratio" if is_ratio else density_label(result, with_unit=False),
        y_unit="" if is_ratio else density_unit(result),
        points=points,
        defined=points.has_values(),
        pt=shown_pt(result, panel),
        classes=classes,
        qualifiers=_qualifiers(result, panel, points),
    )


def _qualifiers(result: SpectrumResult, panel: Panel, points: Points) -> list[Qualifier]:
    found = [Qualifier("OBSERVABLE", plain(result.observable.partition("(")[0]))]
    for key, value in parameters(result).items():
        is_word = isinstance(value, str | bool)
        found.append(Qualifier(key.upper().replace("_", " "), plain(str(value)) if is_word else value))
    if result.against and panel.window.slice:
        low, high = panel.window.slice
        found.append(Qualifier(f"${result.against.symbol}$", f"{low:g}-{high:g}", result.against.unit))
    found.append(Qualifier("NORMALISATION", NORMALISED[result.normalise]))
    if isinstance(points, Spectrum) and points.untagged:
        found.append(Qualifier("UNTAGGED FRACTION", _with_named_errors(points.untagged)))
    if isinstance(points, Spectrum) and points.flow:
        found.append(Qualifier("$v_n$", _with_named_errors(points.flow)))
    return found


def _with_named_errors(number: Estimate) -> str:
    return f"{number.value:.4f} +- {number.stat:.4f} (stat)" + (f" +- {number.syst:.4f} (sys)" if number.syst else "")


def _cell(points: Points, index: int) -> str:
    """To two digits of the statistical error. A small number, as a cross section in mb is, gets a power of ten."""
    if isinstance(points, Ratio) and not points.defined[index]:
        return "-"
    if points.is_hidden():
        return " ± ".join([BLIND, *(f"{each[index]:.2g}" for each in (points.stat, points.syst) if any(each))])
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
