"""The `discovery` study in figures, histograms and tables."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from jqexp.report.canvas import Canvas, colour, legend, marker, plain
from jqexp.report.distributions import distribution_histograms, draw_distributions
from jqexp.report.graphs import draw_formula
from jqexp.report.parts import Name, Table, figures, histograms, tables
from jqexp.results.discovery import Accuracy, Calibration, DiscoveryResult, ParameterEstimate

if TYPE_CHECKING:
    import hist
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def _accuracies(axes: Axes, x: Sequence[float], accuracies: Sequence[Accuracy], index: int) -> Any:
    value, low, high = np.array([[each.value, each.low, each.high] for each in accuracies]).T
    errors = np.hypot(np.maximum([value - low, high - value], 0), [each.syst for each in accuracies])
    return axes.errorbar(x, value, errors, color=colour(index), marker=marker(index), markersize=7)


def _bounds(result: DiscoveryResult, canvas: Canvas) -> Figure:
    figure, panels = canvas.figure([1] * len(result.bounds), (11, 1.5 + 1.7 * len(result.bounds)))
    panels = np.atleast_1d(panels)
    for axes, (step, bound) in zip(panels, result.bounds.items(), strict=True):
        rows = np.maximum(np.transpose(bound), 1e-3)
        extent = 0.5, rows.shape[1] + 0.5, len(rows) + 0.5, 0.5
        image = axes.imshow(
            rows, "viridis", "log", vmin=1e-3, vmax=1, aspect="auto", interpolation="nearest", extent=extent
        )
        axes.set_ylabel(f"Step {step}\nobservable", loc="center", fontsize=14)
        axes.tick_params(which="both", length=0)
    axes.set_xlabel("Input")
    figure.colorbar(image, ax=panels, pad=0.02).set_label("Bound on the derivative, over its largest", fontsize=15)
    canvas.caption(panels[0], f"Regulariser strength {result.strength:g}")
    return figure


def _fronts(result: DiscoveryResult, canvas: Canvas) -> Figure:
    figure, axes = canvas.figure()
    fronts = {f"$c_{{{each.name[1:]}}}$": each.front for each in result.observables} | {
        "analysis layers": result.analysis_front
    }
    entries = []
    for index, (label, front) in enumerate(fronts.items()):
        errors = [max(point.error, 1e-6) for point in front]
        entries.append(
            (axes.semilogy([p.terms for p in front], errors, color=colour(index), marker=marker(index))[0], label)
        )
    axes.set(xlabel="Number of terms", ylabel="Squared error over variance")
    axes.locator_params(axis="x", integer=True)
    legend(axes, entries, loc="upper left", bbox_to_anchor=(1, 1))
    canvas.caption(axes, "Formulas against what they imitate")
    return figure


def _sizes(result: DiscoveryResult, canvas: Canvas) -> Figure:
    figure, axes = canvas.figure()
    entries = []
    for index, name in enumerate(result.sizes[0].accuracies):
        # Shifted a little, or equal accuracies would hide one another.
        jets = [point.jets * 1.05 ** (index - 1.5) for point in result.sizes]
        entries.append(
            (_accuracies(axes, jets, [point.accuracies[name] for point in result.sizes], index), plain(name))
        )
    axes.set(xscale="log", xlabel="Jets per experiment", ylabel="Held-out accuracy")
    legend(axes, entries, loc="best")
    errors = "68% Jeffreys intervals"
    if result.accuracy.sources:
        errors += " and systematic errors"
    canvas.caption(axes, f"View: {plain(result.view)}; {errors}")
    return figure


def _strengths(result: DiscoveryResult, canvas: Canvas) -> Figure:
    figure, axes = canvas.figure()
    entries = [
        (
            _accuracies(axes, [each.inputs_used], [each.accuracy], index),
            f"{each.strength:g}" + " (chosen)" * (each.strength == result.strength),
        )
        for index, each in enumerate(result.strengths)
    ]
    axes.set(xscale="log", xlim=(0.7, 1.5 * len(result.inputs)), xlabel="Inputs used", ylabel="Held-out accuracy")
    axes.set_ylim(min(0.45, axes.get_ylim()[0]), 1.03)
    legend(axes, entries, loc="upper left", bbox_to_anchor=(1, 1), title="Regulariser strength", title_fontsize=14)
    canvas.caption(axes, f"{result.jets_per_experiment} jets per experiment")
    return figure


def _parameter(found: Calibration, canvas: Canvas) -> Figure:
    figure, axes = canvas.figure()
    true, mean, width = np.array([[each.true, each.mean, each.half_width] for each in found.estimates]).T
    axes.axline((true[0], true[0]), slope=1, color="0.6", linewidth=1)
    axes.errorbar(true, mean, width, fmt="o", color=colour(0))
    axes.set(xlabel=f"True {plain(found.name)}", ylabel=f"Estimated {plain(found.name)}")
    canvas.caption(axes, "Mean estimate and 68% interval of one held-out experiment")
    return figure


@figures.register(DiscoveryResult)
def _figures(result: DiscoveryResult, canvas: Canvas) -> Iterator[tuple[Name, Figure]]:
    yield ("accuracy",), _sizes(result, canvas)
    yield ("strengths",), _strengths(result, canvas)
    yield ("input_bounds",), _bounds(result, canvas)
    yield ("fronts",), _fronts(result, canvas)
    yield ("distributions",), draw_distributions(canvas, [each.distribution for each in result.observables])
    for each in result.observables:
        yield (
            ("formula", each.name),
            draw_formula(canvas, each, each.distribution.symbol, f"View: {plain(result.view)}"),
        )
    if result.parameter:
        yield ("parameter",), _parameter(result.parameter, canvas)


@histograms.register(DiscoveryResult)
def _histograms(result: DiscoveryResult) -> Iterator[tuple[Name, hist.Hist]]:
    return distribution_histograms([each.distribution for each in result.observables])


def _share(each: Accuracy) -> str:
    share = f"{each.value:.3f} [{each.low:.3f}, {each.high:.3f}]"
    return f"{share} ± {each.syst:.3f} (syst.)" if each.syst else share


def _estimate(each: ParameterEstimate) -> str:
    text = f"{each.mean:.4g} ± {each.half_width:.2g}"
    return f"{text} ± {each.estimate.syst:.2g} (syst.)" if each.estimate and each.estimate.syst else text


@tables.register(DiscoveryResult)
def _tables(result: DiscoveryResult) -> Iterator[Table]:
    names = list(result.sizes[0].accuracies)
    rows = [
        [str(p.jets), str(p.accuracies[names[0]].experiments), *map(_share, p.accuracies.values())]
        for p in result.sizes
    ]
    yield Table(["jets", "experiments", *names], rows, "Held-out accuracy with 68% Jeffreys intervals")
    rows = [[f"{each.strength:g}", str(each.inputs_used), _share(each.accuracy)] for each in result.strengths]
    yield Table(["strength", "inputs used", "accuracy"], rows, f"Chosen on validation jets: {result.strength:g}")
    rows = [["analysis", result.analysis.formula], *([each.name, each.formula] for each in result.observables)]
    centres = ", ".join(f"{name} {centre:.4g}" for name, centre in result.centres.items())
    yield Table(["", "formula"], rows, f"An experiment goes to the class whose mean is nearest: {centres}")
    if found := result.parameter:
        rows = [[each.sample, f"{each.true:g}", _estimate(each), _share(each.coverage)] for each in found.estimates]
        yield Table(["class", found.name, "estimate", "coverage of the 68% interval"], rows)
