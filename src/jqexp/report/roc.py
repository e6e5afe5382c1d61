"""A `roc` study in figures, histograms and tables."""

from collections.abc import Iterator, Sequence

import hist
import numpy as np
from matplotlib.figure import Figure

from jqexp.report.canvas import COLOURS, DASHES, Canvas, colour, legend, plain
from jqexp.report.parts import Name, Table, figures, histogram, histograms, tables, with_error
from jqexp.results.roc import Curve, RocResult


def draw_curves(canvas: Canvas, fpr: Sequence[float], curves: Sequence[tuple[str, Curve]], line: str) -> Figure:
    """Labelled ROC curves with their statistical bands."""
    figure, axes = canvas.figure(size=(8, 8))
    entries = []
    for index, (label, curve) in enumerate(curves):
        tpr, stat = np.array(curve.tpr), np.array(curve.tpr_stat)
        dash = DASHES[(index + index // len(COLOURS)) % len(DASHES)]
        band = axes.fill_between(fpr, tpr - stat, tpr + stat, color=colour(index), alpha=0.25, linewidth=0)
        (drawn,) = axes.plot(fpr, tpr, color=colour(index), linestyle=dash, linewidth=2)
        entries.append(((band, drawn), f"{plain(label)}: {with_error(curve.auc)}"))
    axes.plot([0, 1], [0, 1], color="0.6", linewidth=1)
    positive, negative = map(canvas.label, canvas.study.classes)
    axes.set(xlim=(0, 1), ylim=(0, 1), xlabel=f"False-positive rate ({negative})")
    axes.set_ylabel(f"True-positive rate ({positive})")
    axes.tick_params(axis="x", pad=8)
    # The corner under the diagonal is free, but holds only so much.
    fits = len(entries) <= 8 and max(len(label) for label, _ in curves) <= 40 - 3 * len(entries)
    place = {"loc": "lower right"} if fits else {"loc": "upper left", "bbox_to_anchor": (1, 1)}
    legend(axes, entries, title="AUC ± stat.", title_fontsize=14, **place)
    canvas.caption(axes, line)
    return figure


@figures.register
def _figures(result: RocResult, canvas: Canvas) -> Iterator[tuple[Name, Figure]]:
    views = list(dict.fromkeys(curve.view for curve in result.curves))
    for view in views:
        curves = [(curve.label, curve) for curve in result.curves if curve.view == view]
        yield ("roc", view), draw_curves(canvas, result.fpr, curves, f"View: {plain(view)}")
    if len(views) > 1:
        for index, name in enumerate(curve_names(result)[: len(result.curves) // len(views)]):
            same = result.curves[index :: len(result.curves) // len(views)]
            curves = [(curve.view, curve) for curve in same]
            yield (
                ("views", name),
                draw_curves(canvas, result.fpr, curves, f"Classifier: {plain(same[0].label)}"),
            )


def curve_names(result: RocResult) -> list[str]:
    """Each curve's classifier type, numbered from the second of its kind in a view."""
    kinds = [(curve.view, curve.classifier) for curve in result.curves]
    repeats = [kinds[:index].count(kind) for index, kind in enumerate(kinds)]
    return [name + (f"_{before + 1}" if before else "") for (_, name), before in zip(kinds, repeats, strict=True)]


@histograms.register
def _histograms(result: RocResult) -> Iterator[tuple[Name, hist.Hist]]:
    # One bin for each point of the curve, which lies at the bin's lower edge.
    edges = [*result.fpr, 2 * result.fpr[-1] - result.fpr[-2]]
    for name, curve in zip(curve_names(result), result.curves, strict=True):
        yield (
            (curve.view, name),
            histogram(curve.tpr, np.square(curve.tpr_stat), edges, label="false-positive rate"),
        )
        yield (curve.view, f"{name}_covariance"), histogram(curve.tpr_covariance, 0, edges, edges)


@tables.register
def _tables(result: RocResult) -> Iterator[Table]:
    rows = [
        [
            c.view,
            c.label,
            " + ".join(f"{n:,}" for n in c.jets.values()),
            with_error(c.auc),
            with_error(c.bits),
        ]
        for c in result.curves
    ]
    kinematics = "; ".join(
        f"{each.view} {each.unbalanced.value:.3f}, as balanced {each.balanced.value:.3f}" for each in result.kinematics
    )
    header = ["view", "classifier", "jets", "AUC", "bits"]
    yield Table(header, rows, f"AUC of pT and eta alone: {kinematics}")
