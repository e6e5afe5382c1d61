"""The `loss` and `tuning` studies in figures, histograms and tables."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from jqexp.report.canvas import Canvas, colour, legend, marker, plain
from jqexp.report.distributions import distribution_histograms, draw_distributions
from jqexp.report.parts import Name, Table, figures, histograms, tables, with_error
from jqexp.report.roc import curve_histograms, curve_names, curve_tables, draw_curves, draw_losses
from jqexp.results.subtraction import LossResult, TuningPoint, TuningResult

if TYPE_CHECKING:
    import hist
    from matplotlib.figure import Figure


@figures.register(LossResult)
def _loss_figures(result: LossResult, canvas: Canvas) -> Iterator[tuple[Name, Figure]]:
    """As figures 9 to 11 of arXiv:2111.14589."""
    whole = [each.view for each in result.multiplicities]
    first_view = [curve for curve in result.curves if curve.view == whole[0]]
    for name, first in zip(curve_names(first_view), first_view, strict=True):
        curves, line = [c for c in result.curves if c.label == first.label], f"Classifier: {plain(first.label)}"
        yield ("views", name), draw_curves(canvas, result.fpr, [(c.view, c) for c in curves if c.view in whole], line)
        if cut := [curve for curve in curves if curve.view not in whole]:
            by_view = {curve.view: curve for curve in curves}
            uncut = [by_view[curve.view.rpartition(", above")[0]] for curve in cut]
            paired = [each for pair in zip(uncut, cut, strict=True) for each in pair]
            yield ("threshold", name), draw_curves(canvas, result.fpr, [(c.view, c) for c in paired], line)
    for index, report in enumerate(result.losses):
        yield ("loss", str(index + 1)), draw_losses(canvas, report)
    yield ("multiplicities",), draw_distributions(canvas, result.multiplicities)
    yield ("pt_residuals",), draw_distributions(canvas, result.responses)


@histograms.register(LossResult)
def _loss_histograms(result: LossResult) -> Iterator[tuple[Name, hist.Hist]]:
    yield from curve_histograms(result.fpr, result.curves)
    yield from distribution_histograms([*result.multiplicities, *result.responses])


@tables.register(LossResult)
def _loss_tables(result: LossResult) -> Iterator[Table]:
    yield from curve_tables(result)
    rows = [
        [
            each.view,
            each.sample,
            *(f"{number.value:.3f}" if number else "" for number in (each.scale, each.resolution)),
            *(
                f"{n.value:.1f}" if n and n.value else ""
                for n in (each.multiplicity, each.rho, each.random_cone_mean, each.random_cone_width)
            ),
        ]
        for each in result.performance
    ]
    header = ["view", "class", "pT scale", "resolution", "particles", "rho", "random cone", "its width"]
    yield Table(header, rows, "GeV. The unsubtracted random cone is taken less rho times its area.")


def _label(point: TuningPoint) -> str:
    return ", ".join(f"{name} = {value}" for name, value in point.parameters.items())


@figures.register(TuningResult)
def _tuning_figures(result: TuningResult, canvas: Canvas) -> Iterator[tuple[Name, Figure]]:
    figure, axes = canvas.figure()
    entries = []
    for index, point in enumerate([*result.points, result.confirmed]):
        again = index == len(result.points)
        style = (
            {"color": "black", "marker": "o", "mfc": "white"}
            if again
            else {"color": colour(index), "marker": marker(index + index // 8)}
        )
        drawn = axes.errorbar(
            100 * point.resolution.value,
            point.bits.value,
            point.bits.stat,
            100 * point.resolution.stat,
            ms=9,
            ls="",
            **style,
        )
        label = "the chosen point, on other events" if again else _label(point) + " (chosen)" * (index == result.chosen)
        entries.append((drawn, plain(label)))
    if result.max_resolution:
        axes.axvline(100 * result.max_resolution, color="0.5", linestyle="--")
    axes.set(xlabel=r"$p_\mathrm{T}$ resolution (%)", ylabel="Information kept (bits per jet)")
    legend(axes, entries, loc="upper left", bbox_to_anchor=(1, 1), ncols=-(-len(entries) // 20))
    canvas.caption(axes, f"View: {plain(result.view)}; classifier: {plain(result.classifier)}")
    yield ("tuning",), figure


@tables.register(TuningResult)
def _tuning_tables(result: TuningResult) -> Iterator[Table]:
    named = [(_label(point), point) for point in result.points] + [
        (f"again: {_label(result.confirmed)}", result.confirmed)
    ]
    rows = [[name, *map(with_error, (point.auc, point.bits, point.scale, point.resolution))] for name, point in named]
    caption = "Quote the last row: the chosen point on the events that did not choose it."
    yield Table(["parameters", "AUC", "bits", "pT scale", "resolution"], rows, caption)
