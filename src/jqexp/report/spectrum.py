"""A `spectrum` study in figures, histograms and tables."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import hist
import mplhep
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from jqexp.core.arrays import ratio
from jqexp.report.canvas import Canvas, colour, legend, marker, plain
from jqexp.report.parts import Name, Table, figures, histogram, histograms, tables
from jqexp.results.spectrum import Ratio, ResponseReport, Spectrum, SpectrumResult, ViewSpectra


def _points(axes: Axes, edges: list[float], points: Spectrum | Ratio, shade: str, shape: str) -> Any:
    """Statistical bars in systematic boxes."""
    values, stat, syst = (np.array(each, float) for each in (points.values, points.stat, points.syst))
    widths = np.diff(edges)
    centres = edges[:-1] + widths / 2
    if np.nansum(syst) > 0:
        boxes = axes.bar(centres, 2 * syst, widths, values - syst, color=shade, alpha=0.22, linewidth=0)
        for box in boxes:
            box.sticky_edges.y.clear()
    return axes.errorbar(centres, values, stat, widths / 2, shape, color=shade, markersize=7, linewidth=1.5)


def _axis_label(result: SpectrumResult) -> str:
    return f"${result.symbol}$" + (f" ({result.unit})" if result.unit else "")


def _spectra(result: SpectrumResult, spectra: ViewSpectra, canvas: Canvas) -> Figure:
    figure, panels = canvas.figure((3, 1.3), (8, 8.5)) if spectra.ratio else canvas.figure()
    top, bottom = panels if spectra.ratio else (panels, panels)
    entries = []
    for index, (sample, spectrum) in enumerate(spectra.classes.items()):
        entries.append((_points(top, result.edges, spectrum, colour(index), marker(index)), canvas.label(sample)))
        if spectra.uncorrected:
            line = top.stairs(spectra.uncorrected[sample].values, result.edges, baseline=None, color=colour(index))
            line.set_linestyle(":")
            entries.append((line, f"{canvas.label(sample)}, uncorrected"))
    top.set_ylim(0, top.get_ylim()[1] * 1.15)
    top.set_ylabel(rf"$(1/N_\mathrm{{jets}})\ \mathrm{{d}}N/\mathrm{{d}}{result.symbol}$")
    legend(top, entries, loc="best")
    if spectra.ratio:
        bottom.axhline(1, color="0.6", linewidth=1)
        _points(bottom, result.edges, spectra.ratio, "black", "o")
        bottom.margins(y=0.15)
        names = map(canvas.label, (spectra.ratio.numerator, spectra.ratio.denominator))
        bottom.set_ylabel(" /\n".join(names), loc="center", fontsize=14)
    bottom.set(xlim=(result.edges[0], result.edges[-1]), xlabel=_axis_label(result))
    bottom.tick_params(axis="x", pad=8)
    line = f"View: {plain(spectra.view)}"
    if response := spectra.response:
        line += f", corrected to {plain(response.truth_view)} ({result.correction}); bars stat., boxes syst."
    canvas.caption(top, line, samples=[response.sample] if response else [])
    return figure


def _response(result: SpectrumResult, view: str, response: ResponseReport, canvas: Canvas) -> Figure:
    figure, axes = canvas.figure(size=(8, 7))
    matrix, count = np.array(response.matrix), len(result.edges) - 1
    shares, cells = ratio(matrix, matrix.sum(axis=0)), np.arange(count + 1)
    drawn = mplhep.hist2dplot(shares.T, cells, cells, ax=axes, cmap="Blues", cmin=0, cmax=1, flow=None)
    drawn.cbar.set_label("Share of the truth bin's matched jets", fontsize=15)
    for (row, column), share in np.ndenumerate(shares) if count <= 10 else ():
        shade = "white" if share > 0.55 else "black"
        axes.text(column + 0.5, row + 0.5, f"{share:.2f}", ha="center", va="center", color=shade, fontsize=13)
    ticks = cells[:: -(-count // 8)]
    for axis, level in ((axes.xaxis, response.truth_view), (axes.yaxis, view)):
        axis.set_ticks(ticks, [f"{result.edges[tick]:.3g}" for tick in ticks])
        axis.set_label_text(f"{_axis_label(result)}, {plain(level)}")
    axes.minorticks_off()
    axes.tick_params(length=0, pad=8)
    line = f"Response of {canvas.label(response.sample)}: {response.misses:.1%} misses, {response.fakes:.1%} fakes"
    canvas.caption(axes, line, samples=[response.sample])
    return figure


@figures.register
def _figures(result: SpectrumResult, canvas: Canvas) -> Iterator[tuple[Name, Figure]]:
    for spectra in result.views():
        yield ("spectrum", spectra.view), _spectra(result, spectra, canvas)
        if spectra.response:
            yield ("response", spectra.view), _response(result, spectra.view, spectra.response, canvas)


@histograms.register
def _histograms(result: SpectrumResult) -> Iterator[tuple[Name, hist.Hist]]:
    edges, label = result.edges, result.observable
    for spectra in result.views():
        named: dict[Name, Spectrum | Ratio] = {("classes", name): each for name, each in spectra.classes.items()}
        named |= {("uncorrected", name): each for name, each in (spectra.uncorrected or {}).items()}
        named |= {("ratio",): spectra.ratio} if spectra.ratio else {}
        for (*folder, name), points in named.items():
            values, stat, syst = (np.nan_to_num(np.array(x, float)) for x in (points.values, points.stat, points.syst))
            yield (spectra.view, *folder, name), histogram(values, stat**2, edges, label=label)
            yield (spectra.view, *folder, f"{name}_syst"), histogram(values, syst**2, edges, label=label)
            yield (spectra.view, *folder, f"{name}_covariance"), histogram(points.covariance, 0, edges, edges)
        if response := spectra.response:
            yield (
                (spectra.view, "response"),
                histogram(response.matrix, response.matrix_variance, edges, edges),
            )


def _cell(points: Spectrum | Ratio, index: int) -> str:
    value, stat, syst = points.values[index], points.stat[index], points.syst[index]
    if value is None or stat is None:
        return "-"
    digits = int(np.clip(1 - np.floor(np.log10(stat)), 0, 8)) if stat > 1e-12 else 2
    return " ± ".join(f"{number:.{digits}f}" for number in (value, stat, *([syst] if syst else [])))


@tables.register
def _tables(result: SpectrumResult) -> Iterator[Table]:
    for spectra in result.views():
        columns: list[tuple[str, Spectrum | Ratio]] = list(spectra.classes.items())
        columns += [("ratio", spectra.ratio)] if spectra.ratio else []
        header = [result.observable, *(name for name, _ in columns)]
        rows = [
            [f"{low:.4g} to {high:.4g}", *(_cell(points, index) for _, points in columns)]
            for index, (low, high) in enumerate(pairwise(result.edges))
        ]
        caption = f"View {spectra.view}, value ± stat."
        if spectra.response:
            purities = ", ".join(f"{purity:.2f}" for purity in spectra.response.purity)
            caption += f" ± syst., corrected ({result.correction}). Purity: {purities}"
        yield Table(header, rows, caption)
