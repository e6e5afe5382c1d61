"""The `lasso` and `correlations` studies in figures, histograms and tables."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import scipy

from jqexp.report.canvas import DASHES, Canvas, colour, legend, plain
from jqexp.report.distributions import distribution_histograms, draw_densities, draw_distributions
from jqexp.report.graphs import draw_formula
from jqexp.report.parts import Name, Series, Table, figures, histograms, series, tables, with_error
from jqexp.report.review import unfolding_figures
from jqexp.report.roc import by_view, curve_histograms, curve_series, curve_table, draw_curves
from jqexp.results.design import CorrelationsResult, LassoObservable, LassoResult, ViewCorrelations

if TYPE_CHECKING:
    import hist
    from matplotlib.figure import Figure


def _highlights(observables: list[LassoObservable]) -> list[LassoObservable]:
    """The shortest, the longest with at most five terms, and the longest."""
    short = [each for each in observables if each.terms <= 5]
    return list({each.terms: each for each in [observables[0], *short[-1:], observables[-1]]}.values())


def _front(result: LassoResult, observables: list[LassoObservable], canvas: Canvas) -> Figure:
    figure, (top, bottom) = canvas.figure((3, 1.3), (8, 8.5))
    terms, view = [each.terms for each in observables], observables[0].view
    aucs, errors = zip(*((each.auc.value, each.auc.stat) for each in observables), strict=True)
    entries: list[tuple[object, str]] = [(top.errorbar(terms, aucs, errors, color="black", marker="o"), "designed")]
    for index, curve in enumerate(by_view(result.traditional).get(view, [])):
        line = top.axhline(curve.auc.value, color=colour(index), linestyle=DASHES[index % len(DASHES)])
        entries.append((line, plain(curve.label)))
    for each in observables:
        bottom.plot([each.terms] * each.terms, list(each.stability.values()), "o", color="black", alpha=0.45)
    top.set_ylabel("AUC on held-out events")
    top.margins(y=0.08)
    bottom.set(xlabel="Number of terms", ylim=(-0.08, 1.08))
    bottom.set_ylabel("Stability", loc="center")
    bottom.locator_params(axis="x", integer=True)
    legend(top, entries, loc="upper left", bbox_to_anchor=(1, 1))
    canvas.caption(top, f"View: {plain(view)}")
    return figure


@figures.register(LassoResult)
def _lasso_figures(result: LassoResult, canvas: Canvas) -> Iterator[tuple[Name, Figure]]:
    for view in by_view(result.observables):
        observables = [each for each in result.observables if each.view == view]
        shown, line = _highlights(observables), f"View: {plain(view)}"
        yield ("front", view), _front(result, observables, canvas)
        curves = [(curve.label, curve) for curve in [*shown, *by_view(result.traditional).get(view, [])]]
        yield ("roc", view), draw_curves(canvas, result.fpr, curves, line)
        panels = [each for each in result.distributions if each.view == view] + [each.distribution for each in shown]
        yield ("distributions", view), draw_distributions(canvas, panels)
        corrected = [each for each in [*shown, *by_view(result.traditional).get(view, [])] if each.unfolding]
        for number, each in enumerate(corrected, 1):
            yield from unfolding_figures(canvas, each.unfolding, (view, str(number)), with_response=number == 1)
        for each in shown:
            name = rf"\mathcal{{O}}_{{{each.terms}}}^\mathrm{{ML}}"
            yield (
                ("formula", view, str(each.terms)),
                draw_formula(canvas, each, name, f"{line}, AUC {with_error(each.auc)}"),
            )


@histograms.register(LassoResult)
def _lasso_histograms(result: LassoResult) -> Iterator[tuple[Name, hist.Hist]]:
    yield from curve_histograms(result.fpr, [*result.observables, *result.traditional])
    yield from distribution_histograms([*result.distributions, *(each.distribution for each in result.observables)])


@series.register(LassoResult)
def _lasso_series(result: LassoResult) -> Iterator[Series]:
    return curve_series(result.fpr, [*result.observables, *result.traditional])


@tables.register(LassoResult)
def _lasso_tables(result: LassoResult) -> Iterator[Table]:
    yield curve_table(
        [*result.observables, *result.traditional], "Measured on the half that took no part in the design"
    )
    rows = [
        [each.view, each.formula, ", ".join(f"{share:.0%}" for share in each.stability.values())]
        for each in result.observables
        if each.terms <= 5
    ]
    yield Table(["view", "formula", "stability"], rows)


def _corner(view: ViewCorrelations, canvas: Canvas) -> Figure:
    count = len(view.distributions)
    figure = canvas.blank((3.2 * count + 1, 3.2 * count))
    panels = figure.subplots(count, count, sharex="col", gridspec_kw={"wspace": 0.06, "hspace": 0.06})
    for index, distribution in enumerate(view.distributions):
        entries = draw_densities(panels[index, index], distribution, canvas)
        panels[index, index].set_yticks([])
        panels[-1, index].set_xlabel(f"${distribution.symbol}$", loc="center")
        panels[index, 0].set_ylabel(f"${distribution.symbol}$" if index else "Density", loc="center")
    for joint in view.joint:
        axes, edges = panels[joint.y, joint.x], [np.array(view.distributions[i].edges) for i in (joint.x, joint.y)]
        panels[joint.x, joint.y].set_axis_off()
        for index, (name, shares) in enumerate(joint.classes.items()):
            smooth = scipy.ndimage.gaussian_filter(np.array(shares), 0.7)
            ordered = np.sort(smooth.ravel())[::-1]
            levels = np.unique(ordered[np.searchsorted(np.cumsum(ordered), np.array([0.5, 0.9]) * ordered.sum())])
            centres = [(each[1:] + each[:-1]) / 2 for each in edges]
            if min(smooth.shape) > 1:
                axes.contour(*centres, smooth.T, levels, colors=colour(index), linestyles=DASHES[index % len(DASHES)])
            pearson = view.correlations[name][joint.x][joint.y]
            place = {"transform": axes.transAxes, "color": colour(index), "fontsize": 13}
            axes.text(0.07, 0.86 - 0.1 * index, f"$r$ = {pearson:.2f}", **place)
        axes.set_ylim(edges[1][0], edges[1][-1])
        axes.locator_params(axis="y", nbins=4, prune="both")
        axes.tick_params(labelleft=joint.x == 0)
    legend(panels[0, -1], entries, loc="upper right", title="Contours hold 50% and 90%", title_fontsize=14)
    canvas.caption(panels[0, 0], f"View: {plain(view.view)}")
    return figure


@figures.register(CorrelationsResult)
def _corner_figures(result: CorrelationsResult, canvas: Canvas) -> Iterator[tuple[Name, Figure]]:
    for view in result.views:
        yield ("correlations", view.view), _corner(view, canvas)


@histograms.register(CorrelationsResult)
def _corner_histograms(result: CorrelationsResult) -> Iterator[tuple[Name, hist.Hist]]:
    return distribution_histograms([each for view in result.views for each in view.distributions])
