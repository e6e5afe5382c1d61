"""Figures for a paper: corrected results alone, under no name from the config's views or plugins."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from jqexp.report.canvas import Canvas, colour, legend, marker, plain, wrapped
from jqexp.report.overlays import draw_table
from jqexp.report.panels import (
    Panel,
    axis_label,
    density_label,
    draw_points,
    has_growing_bins,
    is_falling,
    is_nuclear_modification,
    panels,
    parameters,
)
from jqexp.report.parts import Name
from jqexp.report.review import plain_log_ticks
from jqexp.results.spectrum import RATIO, BinnedPoints, Overlaid, SpectrumResult
from jqexp.results.style import FigureSettings

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_COLUMNS = 3
# Of the axis's length: the width of a box for a global error, and the room above the points for each line of text.
_BOX_WIDTH = 0.025
_LINE_HEIGHT = 0.085
_FEW_DECADES = 100
_SYMBOLS = {"z_cut": r"z_\mathrm{cut}", "beta": r"\beta", "radius": "r", "a": "a", "power": "n"}
LegendEntries = list[tuple[Any, str]]


def own_text(settings: FigureSettings, text: str) -> str:
    """A user's text for a figure."""
    return text if settings.math else plain(text)


def place_legend(axes: Axes, entries: LegendEntries, settings: FigureSettings, best: str, **options: Any) -> None:
    if settings.legend == "outside":
        legend(axes, entries, loc="upper left", bbox_to_anchor=(1, 1), **options)
    elif settings.legend != "none":
        legend(axes, entries, loc=best if settings.legend == "best" else settings.legend, **options)


def level_of(canvas: Canvas, is_corrected: bool) -> str:
    """A result that is not corrected must not pass for one that is."""
    if is_corrected:
        return ""
    return "Generator level" if canvas.view in canvas.study.truth_views else "Not corrected for the detector"


@dataclass(frozen=True)
class _Cell:
    """One panel of a figure. It may be of another study than the figure's own."""

    canvas: Canvas
    result: SpectrumResult
    panel: Panel
    overlays: list[Overlaid]

    def facts(self) -> list[list[str]]:
        """What it shows, as lines of phrases. Those that all panels share go into the heading."""
        result = self.result
        jets = self.canvas.jet_selection()
        if result.observable == "pt" and self.panel.window.pt is None:
            jets.pop()
        named = [(key.removeprefix("groom "), value) for key, value in parameters(result).items()]
        # Others, such as an angularity's exponents, are part of the observable's symbol.
        shown = [f"${_SYMBOLS[key]}$ = {value:g}" for key, value in named if key in _SYMBOLS]
        if any(key == "z_cut" for key, _ in named):
            shown[0] = f"Soft drop {shown[0]}"
        lines = [[self.canvas.collisions()], jets, [*shown, self.panel.slice_line]]
        lines += [[plain(each)] for each in result.selection]
        return [*lines, [level_of(self.canvas, result.correction is not None)]]

    def name(self, of: str, settings: FigureSettings) -> str:
        if of in settings.labels:
            return own_text(settings, settings.labels[of])
        ratio = self.panel.window.ratio
        if of == RATIO and ratio and of not in self.panel.window.classes:
            return f"{self.name(ratio.numerator, settings)} / {self.name(ratio.denominator, settings)}"
        return self.canvas.label(of)

    def is_per_overlap(self, name: str) -> bool:
        return self.result.normalise == "cross_section" and self.canvas.results.sample_of(name)[0].exposure == "t_aa"


def _cells(canvas: Canvas, result: SpectrumResult) -> dict[Name, list[_Cell]]:
    """By figure. Views of other jets share the first one, and a further view of the same jets has its own."""
    by_figure: dict[Name, list[_Cell]] = {}
    views_by_jets: dict[str, str] = {}
    for number, panel in enumerate(panels(result)):
        view = panel.view.view
        own = Canvas(canvas.results, result, view, panel.window.pt, canvas.settings, is_final=True)
        is_first = views_by_jets.setdefault(str(canvas.results.jets_of(result, view)), view) == view
        overlays = [each for each in result.overlays if each.window == number]
        by_figure.setdefault(() if is_first else (view,), []).append(_Cell(own, result, panel, overlays))
    return by_figure


def final_spectra(result: SpectrumResult, canvas: Canvas) -> Iterator[tuple[Name, Figure]]:
    """The spectra above their ratio, and the ratio alone. With studies `beside` it, both again with their panels."""
    settings = canvas.settings
    by_figure = _cells(canvas, result)
    others = [canvas.results.studies[name] for name in settings.beside]
    others = [each for each in others if each is not result]
    if others:
        beside = [cell for each in others if isinstance(each, SpectrumResult) for cell in _cells(canvas, each)[()]]
        by_figure["panels",] = by_figure[()] + beside
    for suffix, cells in by_figure.items():
        with_ratio = [each for each in cells if each.panel.window.ratio and not each.panel.window.ratio.is_hidden()]
        if any(not points.is_hidden() for each in cells for points in each.panel.window.classes.values()):
            rows = [_draw_spectra, _draw_ratio] if with_ratio else [_draw_spectra]
            yield ("final_spectra", *suffix), _figure(cells, settings, rows)
        if with_ratio:
            yield ("final_ratio", *suffix), _figure(with_ratio, settings, [_draw_ratio])


Draw = Callable[["Axes", _Cell, FigureSettings], LegendEntries]


def _figure(cells: Sequence[_Cell], settings: FigureSettings, rows: Sequence[Draw]) -> Figure:
    """Each cell is a column of these `rows`. All columns share their vertical axes."""
    first = cells[0]
    columns = len(cells) if len(cells) <= _COLUMNS + 1 else _COLUMNS
    tiers = -(-len(cells) // columns)
    heights = (3, 1.3)[: len(rows)]
    figure = first.canvas.blank((2.2 + 5.8 * columns, 1.95 * sum(heights) * tiers + 0.5))
    outer = figure.add_gridspec(tiers, columns, wspace=0.07, hspace=0.22)
    facts = [cell.facts() for cell in cells]
    common = set.intersection(*({phrase for line in each for phrase in line} for each in facts))
    by_row: list[list[Axes]] = [[] for _ in rows]
    most_lines = 0
    for number, cell in enumerate(cells):
        inner = outer[number // columns, number % columns].subgridspec(len(rows), 1, height_ratios=heights, hspace=0.06)
        stack = [figure.add_subplot(inner[row], sharey=each[0] if each else None) for row, each in enumerate(by_row)]
        entries = [draw(axes, cell, settings) for draw, axes in zip(rows, stack, strict=True)]
        own = [", ".join(phrase for phrase in line if phrase not in common) for line in facts[number]]
        title = "\n".join(wrapped(filter(None, own)))
        best = "upper left" if rows[0] is _draw_ratio else "upper right"
        place_legend(stack[0], entries[0], settings, best, title=title or None, title_fontsize=14, alignment="left")
        if settings.legend == "none":
            stack[0].text(0.05, 0.95, title, transform=stack[0].transAxes, va="top", fontsize=14)
        if len(rows) > 1:
            legend(stack[1], entries[1][1:], loc="best", fontsize=12)
        most_lines = max(most_lines, len(entries[0]) + len(title.splitlines()))
        for axes, others in zip(stack, by_row, strict=True):
            others.append(axes)
            _frame(axes, cell, settings, is_lowest=axes is stack[-1], is_leftmost=number % columns == 0)

    for draw, (axes, *_) in zip(rows, by_row, strict=True):
        lines = most_lines if draw is rows[0] and settings.legend == "best" else 0
        (_scale_ratio if draw is _draw_ratio else _scale_spectra)(axes, cells, settings, lines)
    shared = [", ".join(phrase for phrase in line if phrase and phrase in common) for line in facts[0]]
    notes = [
        note
        for cell in cells
        for note in cell.canvas.notes(each.response for each in cell.panel.view.unfolding.values())
    ]
    more = wrapped([own_text(settings, settings.text or ""), *dict.fromkeys(notes)])
    first.canvas.heading(by_row[0][0], [*wrapped(shared), *more], any(each.result.passed is False for each in cells))
    return figure


def _frame(axes: Axes, cell: _Cell, settings: FigureSettings, is_lowest: bool, is_leftmost: bool) -> None:
    result = cell.result
    ends = settings.x_range or (result.edges[0], result.edges[-1])
    scale = settings.x_scale or ("log" if has_growing_bins(result) and ends[0] > 0 else "linear")
    if scale == "log" and ends[0] <= 0:
        ends = min(edge for edge in result.edges if edge > 0) / 2, ends[1]
    axes.set(xscale=scale, xlim=ends)
    if scale == "linear":
        axes.locator_params(axis="x", nbins=6, steps=[1, 2, 2.5, 5, 10], prune=None if is_leftmost else "lower")
    axes.tick_params(which="major", labelbottom=is_lowest, labelleft=is_leftmost)
    axes.tick_params(which="minor", labelbottom=False, labelleft=False)
    if scale == "log" and ends[1] < _FEW_DECADES * ends[0]:
        plain_log_ticks(axes.xaxis)
    if is_lowest:
        axes.set_xlabel(axis_label(result) if settings.x_label is None else own_text(settings, settings.x_label))
    if not is_leftmost:
        axes.set_ylabel("")


def _draw_spectra(axes: Axes, cell: _Cell, settings: FigureSettings) -> LegendEntries:
    result = cell.result
    classes = {name: each for name, each in cell.panel.window.classes.items() if not each.is_hidden()}
    per_overlap = [cell.is_per_overlap(name) for name in classes]
    entries: LegendEntries = []
    for index, (name, spectrum) in enumerate(cell.panel.window.classes.items()):
        if name not in classes:
            continue
        label = cell.name(name, settings)
        if name not in settings.labels:
            if cell.is_per_overlap(name) and not all(per_overlap):
                label += r", yield / $\langle T_\mathrm{AA}\rangle$"
            if spectrum.untagged:
                label += f", {spectrum.untagged.value:.0%} untagged"
            if spectrum.global_error:
                label += f", ±{100 * spectrum.global_error:.2g}% global"
        entries.append((draw_points(axes, result.edges, spectrum, colour(index), marker(index)), label))
    tables = [each for each in cell.overlays if each.of in classes]
    for number, table in enumerate(tables):
        # A lone prediction for each class has that class's colour.
        is_lone = table.theory and sum(each.of == table.of for each in tables) == 1
        shade = colour(list(cell.panel.window.classes).index(table.of) if is_lone else len(classes) + number)
        entries.append((draw_table(axes, table, shade, marker(len(classes) + number)), plain(table.label)))
    label = density_label(result, is_per_overlap=all(per_overlap))
    axes.set_ylabel(label if settings.y_label is None else own_text(settings, settings.y_label))
    return entries


def _draw_ratio(axes: Axes, cell: _Cell, settings: FigureSettings) -> LegendEntries:
    """A global error is a box around 1, at the right edge."""
    from matplotlib.patches import Rectangle

    result = cell.result
    ratio = cell.panel.window.ratio
    axes.axhline(1, color="0.4", linewidth=1, linestyle="--")
    if ratio is None or ratio.is_hidden():
        return []
    is_r_aa = is_nuclear_modification(cell.canvas.results, result, ratio)
    name = cell.name(ratio.numerator if is_r_aa and RATIO not in settings.labels else RATIO, settings)
    entries: LegendEntries = [(draw_points(axes, result.edges, ratio, colour(0), "o"), name)]
    for number, table in enumerate(each for each in cell.overlays if each.of == RATIO):
        entries.append((draw_table(axes, table, colour(1 + number), marker(1 + number)), plain(table.label)))
    if ratio.global_error:
        corner = 1 - _BOX_WIDTH, 1 - ratio.global_error
        box = Rectangle(corner, _BOX_WIDTH, 2 * ratio.global_error, color="0.45", transform=axes.get_yaxis_transform())
        entries.append((axes.add_artist(box), f"Global error, ±{100 * ratio.global_error:.2g}%"))
    systems = [cell.canvas.results.conditions_of(each).system for each in (ratio.numerator, ratio.denominator)]
    label = plain(" / ".join(systems)) if all(systems) and systems[0] != systems[1] else "Ratio"
    if is_r_aa:
        label = r"$R_\mathrm{AA}$"
    axes.set_ylabel(label if settings.ratio_label is None else own_text(settings, settings.ratio_label))
    return entries


def _reach(cells: Sequence[_Cell], of_ratio: bool) -> tuple[Any, Any, Any]:
    """The values of all that is drawn, and the lower and upper ends of their errors."""
    values = []
    errors = []
    for cell in cells:
        window = cell.panel.window
        drawn: dict[str, BinnedPoints] = dict(window.classes)
        if of_ratio:
            drawn = {RATIO: window.ratio} if window.ratio else {}
        for points in drawn.values():
            is_shown = np.array(points.has_values())
            values.append(np.array(points.values)[is_shown])
            errors.append(np.maximum(points.stat, points.syst)[is_shown])
        for table in (each for each in cell.overlays if each.of in drawn):
            values.append(np.array(table.values))
            errors.append(np.array(table.errors))
    value = np.concatenate([[], *values])
    error = np.concatenate([[], *errors])
    return value, value - error, value + error


def _with_room(low: float, high: float, lines: int) -> float:
    """The axis's upper end, such that a legend of this many lines stands above all points."""
    return low + (high - low) / max(0.93 - _LINE_HEIGHT * lines, 0.4)


def _scale_spectra(axes: Axes, cells: Sequence[_Cell], settings: FigureSettings, lines: int) -> None:
    values, lows, highs = _reach(cells, of_ratio=False)
    is_logarithmic = is_falling(cells[0].result, [values]) and (settings.y_range or (1,))[0] > 0
    if settings.y_scale:
        is_logarithmic = settings.y_scale == "log"
    axes.set_yscale("log" if is_logarithmic else "linear")
    if settings.y_range:
        axes.set_ylim(settings.y_range)
    elif is_logarithmic and (values > 0).any():
        # A falling spectrum leaves the upper right corner free by itself.
        lines = lines // 2 if cells[0].result.observable == "pt" else lines
        low = np.log(values[values > 0].min() / 3)
        axes.set_ylim(np.exp(low), np.exp(_with_room(low, np.log(highs.max()), lines)))
    elif not is_logarithmic and highs.max(initial=0) > 0:
        low = 1.1 * lows.min() if values.min() < 0 else 0
        axes.set_ylim(low, _with_room(low, highs.max(), lines))
    if is_logarithmic and axes.get_ylim()[1] < _FEW_DECADES * axes.get_ylim()[0] and axes.get_ylim()[0] > 1e-3:
        plain_log_ticks(axes.yaxis)


def _scale_ratio(axes: Axes, cells: Sequence[_Cell], settings: FigureSettings, lines: int) -> None:
    values, lows, highs = _reach(cells, of_ratio=True)
    # One bin with a huge error must not flatten the others.
    high = max(min(highs.max(initial=1), 1.6 * values.max(initial=1)), 1.15)
    is_yield = cells[0].result.normalise == "cross_section"
    low = 0.0 if is_yield or lows.min(initial=1) < 0.6 else lows.min(initial=1) - 0.1
    low = min(low, 1.1 * values.min(initial=1), 0.85)
    axes.set_ylim(settings.ratio_range or (low, _with_room(low, high, lines)))
    axes.locator_params(axis="y", nbins=6 if lines else 4, prune="upper" if not lines else None)
