"""The plots that a review asks for of a correction."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from jqexp.report.canvas import DASHES, MARKERS, Canvas, colour, legend, marker, plain
from jqexp.report.parts import Name
from jqexp.report.unfolding import draw_diagnostics
from jqexp.results.review import DetectorLevel, PlottedBins, ResponseInPt, Review
from jqexp.results.unfolding import UnfoldingReport

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# A figure has at most this many of a study's pT windows and slices, and further ones go into the next.
_COLUMNS = 4
_SMALL: dict[str, Any] = {"fontsize": 12, "title_fontsize": 12}
_TRUE_PT = r"Truth $p_\mathrm{T}$ (GeV)"
_DETECTOR_PT = r"Detector-level $p_\mathrm{T}$ (GeV)"


def draw_histogram(axes: Axes, histogram: PlottedBins, shade: str, shape: str | None = None, **style: Any) -> Any:
    """As points with their errors, or without a `shape` as a line. Empty bins are left out."""
    edges = np.array(histogram.edges)
    values = np.where(np.any([histogram.values, histogram.errors], axis=0), histogram.values, np.nan)
    if shape is None:
        return axes.plot(np.repeat(edges, 2)[1:-1], np.repeat(values, 2), color=shade, linewidth=1.8, **style)[0]
    half_widths = np.diff(edges) / 2
    style = {"markersize": 5, "linewidth": 1.2} | style
    return axes.errorbar(edges[:-1] + half_widths, values, histogram.errors, half_widths, shape, color=shade, **style)


def plain_log_ticks(axis: Any) -> None:
    """At 1, 2 and 5 times a power of ten, written out."""
    from matplotlib.ticker import LogLocator

    axis.set(major_locator=LogLocator(subs=(1, 2, 5)), major_formatter="{x:g}", minor_formatter="")


def unfolding_figures(
    canvas: Canvas, reports: Mapping[str, UnfoldingReport], name: Name, with_response: bool = True
) -> Iterator[tuple[Name, Figure]]:
    """Of one unfolding. Its response in pT is that of any other in the same view."""
    yield ("unfolding", *name), draw_diagnostics(canvas, reports)
    reviews = {each: report.review for each, report in reports.items() if report.review}
    if not reviews:
        return
    samples = [report.response for report in reports.values()]
    if with_response:
        responses = {each: review.response for each, review in reviews.items()}
        yield ("jet_response", *name), _response(canvas, responses, samples)
    first = next(iter(reviews.values()))
    for suffix, columns in _pages(len(first.detector_level)):
        levels = {each: review.detector_level[columns] for each, review in reviews.items()}
        yield ("detector_level", *name, *suffix), _detector_level(canvas, levels, samples)
    for suffix, columns in _pages(len(first.truth_level)):
        if any(review.truth_level[0].iterations for review in reviews.values()):
            yield ("iterations", *name, *suffix), _iterations(canvas, reviews, reports, columns)
        if any(review.truth_level[0].closures for review in reviews.values()):
            yield ("closure", *name, *suffix), _closures(canvas, reviews, samples, columns)


def _pages(count: int) -> Iterator[tuple[Name, slice]]:
    for start in range(0, count, _COLUMNS):
        yield (str(1 + start // _COLUMNS),) if count > _COLUMNS else (), slice(start, start + _COLUMNS)


def _response(canvas: Canvas, responses: Mapping[str, ResponseInPt], samples: Sequence[str]) -> Figure:
    """Five panels for all classes together, then each class's matrix."""
    from matplotlib.colors import LogNorm

    figure, grid = canvas.grid(-(-(5 + len(responses)) // 4), 4)
    scale, resolution, efficiency, purity, fluctuations, *rest = grid.flat
    entries = []
    kinds: dict[str, Any] = {}
    for index, ((name, response), matrix) in enumerate(zip(responses.items(), rest, strict=False)):
        shade = colour(index)
        entries.append(
            (draw_histogram(scale, _mostly_matched(response, response.scale), shade, marker(index)), canvas.label(name))
        )
        draw_histogram(resolution, _mostly_matched(response, response.resolution), shade, marker(index))
        draw_histogram(purity, response.purity, shade, marker(index))
        if response.fluctuations:
            draw_histogram(fluctuations, response.fluctuations, shade, marker(index))
        shares = {"Matching": response.matched, "Kinematic": response.kinematic, "Trigger": response.trigger}
        for dash, (kind, share) in zip(DASHES, shares.items(), strict=False):
            if share:
                draw_histogram(efficiency, share, shade, linestyle=dash)
                kinds[kind] = efficiency.plot([], [], color="black", linestyle=dash)[0]
        edges = response.scale.edges
        shown = np.ma.masked_less_equal(response.matrix, 0)
        mesh = matrix.pcolormesh(edges, edges, shown, cmap="Blues", norm=LogNorm(1e-3, 1), rasterized=True)
        matrix.plot(edges, edges, color="0.3", linewidth=0.8)
        matrix.set(xscale="log", yscale="log", xlabel=_TRUE_PT, ylabel=_DETECTOR_PT)
        matrix.text(0.06, 0.94, canvas.label(name), transform=matrix.transAxes, va="top", fontsize=14)
        plain_log_ticks(matrix.xaxis)
        plain_log_ticks(matrix.yaxis)
    bar = figure.colorbar(mesh, cax=matrix.inset_axes((1.04, 0, 0.05, 1)))
    bar.set_label("Share of the truth bin", fontsize=14)
    for axes, label in ((scale, "Energy scale"), (resolution, "Resolution"), (efficiency, "Efficiency")):
        axes.set(xlabel=_TRUE_PT, ylabel=label)
    purity.set(xlabel=_DETECTOR_PT, ylabel="Purity")
    for axes in (scale, resolution, efficiency, purity):
        axes.set(xscale="log", xlim=(edges[0], edges[-1]))
        plain_log_ticks(axes.xaxis)
    for axes in (efficiency, purity):
        axes.set_ylim(0, 1.1)
    scale.axhline(1, color="0.6", linewidth=1)
    resolution.set_ylim(bottom=0)
    legend(scale, entries, loc="best", **_SMALL)
    legend(efficiency, [(line, kind) for kind, line in kinds.items()], loc="lower right", **_SMALL)
    if any(each.fluctuations and any(each.fluctuations.values) for each in responses.values()):
        fluctuations.set(yscale="log", xlabel=r"Background $p_\mathrm{T}$ in jets (GeV)", ylabel="Density (1/GeV)")
    else:
        fluctuations.set_axis_off()
        fluctuations.text(0.5, 0.5, "No response\nis embedded", ha="center", va="center", color="0.4")
    for unused in rest[len(responses) :]:
        unused.set_axis_off()
    canvas.caption(scale, samples=samples, has_window=False)
    return figure


def _mostly_matched(response: ResponseInPt, histogram: PlottedBins) -> PlottedBins:
    """Where most jets fall below the stored range, those that are left say nothing of the scale."""
    is_shown = np.array(response.matched.values) > 0.5
    return histogram.model_copy(update={key: getattr(histogram, key) * is_shown for key in ("values", "errors")})


def _detector_level(canvas: Canvas, levels: Mapping[str, list[DetectorLevel]], samples: Sequence[str]) -> Figure:
    """A column for each distribution: data and simulation, their ratio, and the refolded result over the data."""
    columns = len(next(iter(levels.values())))
    figure = canvas.blank((6.4 * columns, 9))
    spacing = {"wspace": 0.3, "hspace": 0.08}
    grid = figure.subplots(3, columns, sharex="col", squeeze=False, height_ratios=(2.2, 1, 1), gridspec_kw=spacing)
    for column, (top, middle, bottom) in enumerate(grid.T):
        entries = []
        for index, (name, own) in enumerate(levels.items()):
            level = own[column]
            shade = colour(index)
            refolded = draw_histogram(bottom, level.refolded, shade, marker(index))
            if level.data is None or level.simulation is None:
                entries.append((refolded, f"{canvas.label(name)}, blind"))
                continue
            entries.append((draw_histogram(top, level.data, shade, marker(index)), canvas.label(name)))
            entries.append((draw_histogram(top, level.simulation, shade), "Its simulation"))
            draw_histogram(middle, _over(level.data, level.simulation), shade, marker(index))
        if level.is_falling and top.dataLim.ymax > 0:
            top.set_yscale("log")
        else:
            top.set_ylim(0, 1.45 * top.get_ylim()[1])
        if level.is_falling and level.refolded.edges[0] > 0:
            top.set_xscale("log")
            plain_log_ticks(top.xaxis)
        top.set_ylabel("Density", fontsize=16)
        middle.set_ylabel("Data /\nsimulation", loc="center", fontsize=13)
        bottom.set_ylabel("Refolded /\ndata", loc="center", fontsize=13)
        bottom.set(xlabel=level.label, xlim=(level.refolded.edges[0], level.refolded.edges[-1]))
        _around_one(middle, 0.1, 1.9)
        _around_one(bottom, 0.1, 0.45)
        _mark_outliers(middle)
        _mark_outliers(bottom)
        legend(top, entries, loc="best", title=plain(level.title) or None, **_SMALL)
    canvas.caption(grid[0, 0], "Detector level; the first column has the jets of any pT", samples=samples)
    return figure


def _over(top: PlottedBins, bottom: PlottedBins) -> PlottedBins:
    """Of independent histograms."""
    below = np.where(np.array(bottom.values) > 0, bottom.values, np.inf)
    values = top.values / below
    errors = np.hypot(top.errors, values * bottom.errors) / below
    return PlottedBins(edges=top.edges, values=values.tolist(), errors=errors.tolist())


def _around_one(axes: Axes, least: float, most: float) -> None:
    """The axis reaches between `least` and `most` from 1, so that a few empty bins do not hide the others."""
    axes.axhline(1, color="0.5", linewidth=1)
    low, high = axes.get_ylim()
    axes.set_ylim(max(1 - np.clip(1 - low, least, most), 0), 1 + np.clip(high - 1, least, most))


def _mark_outliers(axes: Axes) -> None:
    """A point beyond the axis is an arrowhead at its edge, since it is the one that a reviewer looks for."""
    low, high = axes.get_ylim()
    for line in list(axes.lines):
        if line.get_marker() not in MARKERS:
            continue
        x, y = np.asarray(line.get_xydata()).T
        for is_out, edge, shape in ((y > high, high, "^"), (y < low, low, "v")):
            if is_out.any():
                axes.plot(x[is_out], np.full(is_out.sum(), edge), shape, color=line.get_color(), clip_on=False, ms=9)


def _truth_grid(canvas: Canvas, reviews: Mapping[str, Review], columns: slice) -> tuple[Figure, list[list[Axes]]]:
    """For each class, its axes for each window. A lone window has the classes side by side."""
    count = len(next(iter(reviews.values())).truth_level[columns])
    if count == 1:
        figure, grid = canvas.grid(1, len(reviews), (6.6, 5.2))
        return figure, grid.T.tolist()
    figure, grid = canvas.grid(len(reviews), count, (6.6, 5.2))
    return figure, grid.tolist()


def _finish(
    axes: Axes, histogram: PlottedBins, entries: list[tuple[Any, str]], title: str, labels: tuple[str, str]
) -> None:
    _around_one(axes, 0.05, 0.9)
    low, high = axes.get_ylim()
    axes.set(xlim=(histogram.edges[0], histogram.edges[-1]), ylim=(low, high + 0.5 * (high - low)))
    _mark_outliers(axes)
    axes.set_xlabel(labels[0])
    axes.set_ylabel(labels[1], fontsize=16)
    legend(
        axes, entries, loc="upper center", ncols=3 if len(entries) > 3 else 2, title=title, columnspacing=1, **_SMALL
    )


def _iterations(
    canvas: Canvas, reviews: Mapping[str, Review], reports: Mapping[str, UnfoldingReport], columns: slice
) -> Figure:
    figure, grid = _truth_grid(canvas, reviews, columns)
    for row, (name, review) in zip(grid, reviews.items(), strict=True):
        for axes, level in zip(row, review.truth_level[columns], strict=True):
            entries: list[tuple[Any, str]] = []
            for index, (count, ratio) in enumerate(level.iterations.items()):
                if count == reports[name].iterations:
                    errors = np.array(ratio.errors)
                    band = axes.stairs(1 + errors, ratio.edges, baseline=1 - errors, fill=True, color="0.85", zorder=0)
                    band.sticky_edges.y.clear()
                    entries.append((band, f"{count}, ± stat."))
                else:
                    entries.append(
                        (draw_histogram(axes, ratio, colour(index), linestyle=DASHES[index % 4]), str(count))
                    )
            if entries:
                title = ", ".join(filter(None, [canvas.label(name), plain(level.title)])) + ": iterations"
                _finish(axes, ratio, entries, title, (level.label, "Over the result"))
    canvas.caption(grid[0][0], samples=[report.response for report in reports.values()])
    return figure


def _closures(canvas: Canvas, reviews: Mapping[str, Review], samples: Sequence[str], columns: slice) -> Figure:
    figure, grid = _truth_grid(canvas, reviews, columns)
    for row, (name, review) in zip(grid, reviews.items(), strict=True):
        for axes, level in zip(row, review.truth_level[columns], strict=True):
            entries = []
            for index, (test, ratio) in enumerate(level.closures.items()):
                drawn = draw_histogram(axes, ratio, colour(index), marker(index), markersize=7, capsize=3 * index)
                entries.append((drawn, plain(test.removesuffix(f" closure, {name}"))))
            if entries:
                title = ", ".join(filter(None, [canvas.label(name), plain(level.title)]))
                _finish(axes, ratio, entries, title, (level.label, "Unfolded / true"))
    canvas.caption(grid[0][0], samples=samples)
    return figure
