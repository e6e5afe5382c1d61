"""A `spectrum` study in figures, histograms and tables."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from jqexp.core.arrays import ratio
from jqexp.report.canvas import Canvas, colour, legend, marker, plain
from jqexp.report.overlays import draw_tables, overlay_table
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
from jqexp.results.base import Estimate, Points
from jqexp.results.spectrum import Ratio, ResponseReport, SpectrumResult, ViewSpectra, WindowSpectra
from jqexp.statistics.uncertainty import element

if TYPE_CHECKING:
    import hist
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# A yield that spans more than this factor is drawn on a logarithmic axis.
_LINEAR_RANGE = 30
# So is an axis whose last bin is this many times as wide as its first.
_GROWING_BINS = 3
_SMALL = 1e-3
_NORMALISED = {
    "bins": "per jet in the bins",
    "jets": "per jet in the pT window",
    "events": "per event",
    "tags": "per tag",
    "area": "with unit area",
    "cross_section": "in mb",
}


def draw_points(axes: Axes, edges: list[float], points: Points, shade: str, shape: str) -> Any:
    """Statistical bars in systematic boxes."""
    values, stat, down, up = (np.array(each, float) for each in (points.values, points.stat, *points.syst_sides()))
    values = np.where(points.defined, values, np.nan) if isinstance(points, Ratio) else values
    widths = np.diff(edges)
    centres = edges[:-1] + widths / 2
    if np.nansum(down + up) > 0:
        boxes = axes.bar(centres, down + up, widths, values - down, color=shade, alpha=0.22, linewidth=0)
        for box in boxes:
            box.sticky_edges.y.clear()
    return axes.errorbar(centres, values, stat, widths / 2, shape, color=shade, markersize=7, linewidth=1.5)


def axis_label(result: SpectrumResult) -> str:
    return f"${result.symbol}$" + (f" ({result.unit})" if result.unit else "")


def density_label(result: SpectrumResult) -> str:
    per_x = rf"/\mathrm{{d}}{result.symbol}"
    is_weighted = result.correlator and not result.counted
    if result.normalise == "cross_section":
        counted = r"\Sigma" if is_weighted else r"\sigma"
        return rf"$\mathrm{{d}}{counted}{per_x}$ (mb{'/' + result.unit if result.unit else ''})"
    counted = r"\Sigma" if is_weighted else "N"
    if result.normalise == "area":
        return rf"$(1/{counted})\ \mathrm{{d}}{counted}{per_x}$"
    total = result.normalise if result.normalise in ("events", "tags") else "jets"
    return rf"$(1/N_\mathrm{{{total}}})\ \mathrm{{d}}{counted}{per_x}$"


@dataclass(frozen=True)
class Panel:
    """One pT window of one view, or one slice of it. Its `name` is the view, and then those if there are several."""

    view: ViewSpectra
    window: WindowSpectra
    name: Name
    title: str
    slice_line: str

    def global_errors(self) -> str:
        listed = [f"{name} {each.global_error:.1%}" for name, each in self.window.classes.items() if each.global_error]
        return f"Global error of the exposure: {', '.join(listed)}" if listed else ""


def panels(result: SpectrumResult) -> Iterator[Panel]:
    for view in result.views():
        for window in view.windows:
            name: Name = (view.view,)
            title = view.view
            slice_line = ""
            if window.pt and window.pt != view.pt_range():
                name += (f"pt_{window.pt[0]:g}_{window.pt[1]:g}",)
                title += f", {window.pt[0]:g} to {window.pt[1]:g} GeV"
            if window.slice and result.against:
                low, high = window.slice
                name += (f"slice_{low:g}_{high:g}",)
                title += f", {result.against.observable} from {low:g} to {high:g}"
                slice_line = f"{low:g} < ${result.against.symbol}$ < {high:g} {result.against.unit}"
            yield Panel(view, window, name, title, slice_line)


def _shown_pt(result: SpectrumResult, panel: Panel) -> tuple[float, float] | None:
    """The jets' pT window. Without one, a spectrum of the pT itself shows the jets in its bins."""
    if panel.window.pt is None and result.observable == "pt":
        return result.edges[0], result.edges[-1]
    return panel.window.pt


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
    _scale_y(top, result, [each.values for each in spectra.classes.values()])
    top.set_ylabel(density_label(result))
    legend(top, entries, loc="best")
    if spectra.ratio:
        bottom.axhline(1, color="0.6", linewidth=1)
        draw_points(bottom, result.edges, spectra.ratio, "black", "o")
        bottom.margins(y=0.15)
        names = [canvas.label(name) for name in (spectra.ratio.numerator, spectra.ratio.denominator)]
        bottom.set_ylabel((" /\n" if sum(map(len, names)) > 12 else " / ").join(names), loc="center", fontsize=14)
    _scale_x(bottom, result)
    line = f"View: {plain(panel.view.view)}"
    reports = list(panel.view.unfolding.values())
    if reports:
        line += f", corrected to {plain(reports[0].truth_view)} ({result.correction})"
    if any(spectrum.sources for spectrum in spectra.classes.values()):
        line += "; bars stat., boxes syst."
    samples = [report.response for report in reports]
    canvas.caption(top, panel.slice_line, line, plain(panel.global_errors()), samples=samples)
    return figure


def _scale_x(axes: Axes, result: SpectrumResult) -> None:
    """Entries in bins that grow along the axis are drawn against its logarithm."""
    widths = np.diff(result.edges)
    if result.correlator and result.edges[0] > 0 and widths[-1] > _GROWING_BINS * widths[0]:
        axes.set_xscale("log")
    axes.set(xlim=(result.edges[0], result.edges[-1]), xlabel=axis_label(result))


def _scale_y(axes: Axes, result: SpectrumResult, shown: Sequence[Sequence[float]]) -> None:
    values = np.concatenate(shown)
    can_fall = result.correlator or result.normalise in ("events", "tags", "cross_section")
    if can_fall and values.min() > 0 and values.max() > _LINEAR_RANGE * values.min():
        axes.set_yscale("log")
    else:
        axes.set_ylim(min(1.2 * values.min(), 0), axes.get_ylim()[1] * 1.15)


def overlay_figures(result: SpectrumResult, whole: Canvas) -> Iterator[tuple[Name, Figure]]:
    """One for each spectrum or ratio that has tables laid over it."""
    of_first_view = list(panels(result))
    for number, name in dict.fromkeys((each.window, each.of) for each in result.overlays):
        panel = of_first_view[number]
        canvas = whole.showing(panel.view.view, _shown_pt(result, panel))
        tables = [each for each in result.overlays if (each.window, each.of) == (number, name)]
        points = panel.window.named()[name]
        figure, (top, bottom) = canvas.figure((3, 1.3), (8, 8.5))
        if isinstance(points, Ratio):
            label = f"{canvas.label(points.numerator)} / {canvas.label(points.denominator)}"
        else:
            label = canvas.label(name)
        entries = [(draw_points(top, result.edges, points, colour(0), "o"), label)]
        entries += draw_tables(top, bottom, tables)
        relative = ratio(np.sqrt(np.diag(points.total_covariance())), np.abs(points.values))
        bottom.stairs(1 + relative, result.edges, baseline=1 - relative, fill=True, color=colour(0), alpha=0.22)
        bottom.axhline(1, color=colour(0), linewidth=1)
        bottom.use_sticky_edges = False
        bottom.margins(y=0.15)
        bottom.set_ylabel(f"Over\n{label}", loc="center", fontsize=14)
        _scale_y(top, result, [points.values, *(each.values for each in tables)])
        top.set_ylabel("Ratio" if isinstance(points, Ratio) else density_label(result))
        legend(top, entries, loc="best")
        _scale_x(bottom, result)
        line = f"View: {plain(panel.view.view)}" + (f", corrected ({result.correction})" if result.correction else "")
        canvas.caption(top, panel.slice_line, f"{line}; the tables' errors are total ones")
        yield ("overlay", *panel.name, name), figure


def _plane(result: SpectrumResult, row: Sequence[Panel], sample: str, canvas: Canvas) -> Figure:
    """All slices of one pT window, as a density in both variables of the entries."""
    assert result.against
    figure, axes = canvas.figure(size=(8, 7))
    values = np.array([panel.window.named()[sample].values for panel in row])
    is_ratio = sample not in result.classes
    if not is_ratio:
        values = values / np.diff(result.against.edges)[:, None]
    mesh = axes.pcolormesh(result.edges, result.against.edges, np.where(values == 0, np.nan, values), cmap="viridis")
    figure.colorbar(mesh).set_label("Ratio" if is_ratio else f"Density {_NORMALISED[result.normalise]}", fontsize=15)
    unit = f" ({result.against.unit})" if result.against.unit else ""
    axes.set(xlabel=axis_label(result), ylabel=f"${result.against.symbol}${unit}")
    line = f"{'The ratio' if is_ratio else canvas.label(sample)}, view: {plain(row[0].view.view)}"
    canvas.caption(axes, line + (f", corrected ({result.correction})" if result.correction else ""))
    return figure


def _planes(result: SpectrumResult, whole: Canvas) -> Iterator[tuple[Name, Figure]]:
    """Only where the slices are of the entries do they share their normalisation."""
    if result.against is None or not result.against.slices_entries or result.normalise == "area":
        return
    for name, grouped in groupby(panels(result), lambda panel: panel.name[:-1]):
        row = list(grouped)
        canvas = whole.showing(row[0].view.view, row[0].window.pt)
        for sample in row[0].window.named():
            yield ("plane", *name, sample), _plane(result, row, sample, canvas)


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
        canvas = whole.showing(panel.view.view, _shown_pt(result, panel))
        classes = panel.window.classes
        yield ("spectrum", *panel.name), _spectra(result, panel, canvas)
        for suffix, response in _distinct_responses(panel.window).items():
            yield ("response", *panel.name, *suffix), _response(result, response, canvas)
        if panel.view.unfolding:
            yield ("correlation", *panel.name), draw_correlations(canvas, classes, result.edges, label)
        if any(spectrum.sources for spectrum in classes.values()):
            yield ("uncertainties", *panel.name), draw_breakdown(canvas, classes, result.edges, label)
    yield from overlay_figures(result, whole)
    yield from _planes(result, whole)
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
        pt = _shown_pt(result, panel)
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
        caption = f"View {panel.title}, {_NORMALISED[result.normalise]}, value ± stat."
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
