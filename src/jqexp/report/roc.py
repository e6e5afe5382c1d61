"""The `roc` and `scan` studies in figures, histograms and tables."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from jqexp.report.canvas import COLOURS, DASHES, Canvas, colour, legend, marker, plain
from jqexp.report.distributions import distribution_histograms, draw_distributions
from jqexp.report.final import level_of, own_text, place_legend
from jqexp.report.parts import (
    BLIND,
    Name,
    Qualifier,
    Series,
    Table,
    figures,
    histograms,
    point_histograms,
    series,
    tables,
    with_error,
)
from jqexp.report.review import unfolding_figures
from jqexp.results.base import Estimate
from jqexp.results.roc import Curve, CurvesResult, Headroom, InformationLoss, RocResult, ScanResult, Separation
from jqexp.statistics.uncertainty import side_by_side

if TYPE_CHECKING:
    import hist
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_SCANNED = {
    "m": "$M$-body phase space",
    "degree": "EFP degree",
    "min_constituent_pt": r"Constituent $p_\mathrm{T}$ threshold (GeV)",
    "training_fraction": "Share of the training jets",
}
_CLASSIFIERS = {
    "attention": "Attention network",
    "best": "Combined",
    "best_irc_safe": "Combined, IRC safe",
    "dnn": "Dense network",
    "efn": "Energy flow network",
    "efp_dnn": "Network on EFPs",
    "efp_linear": "Linear in EFPs",
    "frozen": "Saved model",
    "nsub_dnn": "Network on N-subjettiness",
    "pfn": "Particle flow network",
    "trees": "Boosted trees",
}


def _draw_bands(axes: Axes, fpr: Sequence[float], curves: Sequence[Separation]) -> list[Any]:
    """Each curve in a band of its total error, beside the diagonal. Returns what stands for each in a legend."""
    handles = []
    for index, curve in enumerate(curves):
        tpr = np.array(curve.tpr.values)
        error = np.hypot(curve.tpr.stat, curve.tpr.syst)
        dash = DASHES[(index + index // len(COLOURS)) % len(DASHES)]
        band = axes.fill_between(fpr, tpr - error, tpr + error, color=colour(index), alpha=0.25, linewidth=0)
        (line,) = axes.plot(fpr, tpr, color=colour(index), linestyle=dash, linewidth=2)
        handles.append((band, line))
    axes.plot([0, 1], [0, 1], color="0.6", linewidth=1)
    return handles


def _fits_in_the_corner(texts: Sequence[str]) -> bool:
    """The corner under the diagonal is free, but holds only so much. A symbol counts as three letters."""
    return max(len(re.sub(r"\$.*?\$", "xxx", text)) for text in texts) <= 46 - 3 * len(texts)


def _legend_title(curves: Sequence[Separation]) -> str:
    return "AUC ± stat." + (" ± syst." if any(curve.auc.syst > 0 for curve in curves) else "")


def draw_curves(canvas: Canvas, fpr: Sequence[float], curves: Sequence[tuple[str, Separation]], line: str) -> Figure:
    """Labelled ROC curves."""
    figure, axes = canvas.figure(size=(8, 8))
    drawn = [curve for _, curve in curves]
    texts = [f"{plain(label)}: {with_error(curve.auc)}" for label, curve in curves]
    handles = _draw_bands(axes, fpr, drawn)
    positive, negative = map(canvas.label, canvas.study.classes)
    axes.set(xlim=(0, 1), ylim=(0, 1), xlabel=f"False-positive rate ({negative})")
    axes.set_ylabel(f"True-positive rate ({positive})")
    place = {"loc": "lower right"} if _fits_in_the_corner(texts) else {"loc": "upper left", "bbox_to_anchor": (1, 1)}
    legend(axes, zip(handles, texts, strict=True), title=_legend_title(drawn), title_fontsize=14, **place)
    canvas.caption(axes, line)
    return figure


def readable_names(curves: Sequence[Curve]) -> list[str]:
    """An observable's symbol, or a classifier in words. Two that would read alike get their parameters."""
    names = [
        f"${each.symbol}$" if each.symbol else plain(_CLASSIFIERS.get(each.classifier, each.label)) for each in curves
    ]
    keys = [(curve.view, name) for curve, name in zip(curves, names, strict=True)]
    own = [plain(curve.label.removeprefix(curve.classifier)) for curve in curves]
    return [
        name if keys.count(key) == 1 else f"{name} {more}".strip()
        for name, key, more in zip(names, keys, own, strict=True)
    ]


def _final(canvas: Canvas, result: RocResult, curves: Sequence[Curve]) -> Figure:
    canvas = replace(canvas, is_final=True)
    settings = canvas.settings

    def chosen(default: str, *texts: str | None) -> str:
        return next((own_text(settings, text) for text in texts if text is not None), default)

    figure, axes = canvas.figure(size=(8, 8))
    texts = []
    for curve, name in zip(curves, readable_names(curves), strict=True):
        label = chosen(name, settings.labels.get(curve.label), settings.labels.get(curve.classifier))
        texts.append(f"{label}: {with_error(curve.auc)}")
    entries = list(zip(_draw_bands(axes, result.fpr, curves), texts, strict=True))
    positive, negative = (chosen(canvas.label(name), settings.labels.get(name)) for name in result.classes)
    axes.set_xlabel(chosen(f"Efficiency for jets of {negative}", settings.x_label))
    axes.set_ylabel(chosen(f"Efficiency for jets of {positive}", settings.y_label))
    axes.set(xscale=settings.x_scale or "linear", yscale=settings.y_scale or "linear")
    axes.set_xlim(settings.x_range or (result.fpr[1] if settings.x_scale == "log" else 0, 1))
    axes.set_ylim(settings.y_range or (result.fpr[1] if settings.y_scale == "log" else 0, 1))
    if settings.legend == "best" and not _fits_in_the_corner(texts):
        settings = settings.model_copy(update={"legend": "outside"})
    place_legend(axes, entries, settings, "lower right", title=_legend_title(curves), title_fontsize=14)
    responses = [report.response for curve in curves for report in curve.unfolding.values()]
    canvas.caption(axes, level_of(canvas, result.correction is not None), chosen("", settings.text), samples=responses)
    return figure


def by_view(curves: Sequence[Curve]) -> dict[str, list[Curve]]:
    return {view: [c for c in curves if c.view == view] for view in dict.fromkeys(curve.view for curve in curves)}


def curve_names(curves: Sequence[Curve]) -> list[str]:
    """Each curve's classifier type, numbered from the second of its kind in a view."""
    kinds = [(curve.view, curve.classifier) for curve in curves]
    repeats = [kinds[:index].count(kind) for index, kind in enumerate(kinds)]
    return [name + (f"_{before + 1}" if before else "") for (_, name), before in zip(kinds, repeats, strict=True)]


def draw_losses(canvas: Canvas, report: InformationLoss) -> Figure:
    """The bits lost to the background, and on top of that to each algorithm."""
    figure, axes = canvas.figure(size=(8, 2.5 + 0.6 * len(report.subtracted)))
    noise = report.noise.bits if report.noise else Estimate(value=0, stat=0)
    entries: dict[str, object] = {}
    for row, each in enumerate(report.subtracted):
        if each.algorithm is None:
            total = each.total.bits if each.total else noise
            bar = axes.barh(row, total.value, 0.6, xerr=total.stat, color="0.8", hatch="//")
            entries["Not split: the network is the limit"] = bar
            continue
        if report.noise:
            entries["Background's noise"] = axes.barh(row, noise.value, 0.6, color=colour(1))
        share = each.algorithm.bits
        entries["Algorithm (paired error)"] = axes.barh(
            row, share.value, 0.6, noise.value, xerr=share.stat, color=colour(0)
        )
    axes.set_yticks(range(len(report.subtracted)), [plain(each.view) for each in report.subtracted])
    axes.tick_params(axis="y", which="both", length=0)
    axes.invert_yaxis()
    axes.locator_params(axis="x", nbins=5)
    axes.set_xlabel("Information lost (bits per jet)")
    legend(axes, [(bar, label) for label, bar in entries.items()], loc="upper left", bbox_to_anchor=(1, 1))
    canvas.caption(axes, f"Classifier: {plain(report.classifier)}")
    return figure


def curve_figures(result: CurvesResult, canvas: Canvas) -> Iterator[tuple[Name, Figure]]:
    """A figure for each view, and with several views one for each classifier."""
    views = by_view(result.curves)
    for view, curves in views.items():
        labelled: list[tuple[str, Separation]] = []
        for curve in curves:
            labelled.append((curve.label + ", corrected" * bool(curve.detector_level), curve))
            labelled += [(f"{curve.label}, detector level", curve.detector_level)] if curve.detector_level else []
        yield ("roc", view), draw_curves(canvas.showing(view), result.fpr, labelled, f"View: {plain(view)}")
        for name, curve in zip(curve_names(curves), curves, strict=True):
            if curve.unfolding:
                yield from unfolding_figures(canvas, curve.unfolding, (view, name), with_response=curve is curves[0])
    for index, report in enumerate(result.losses):
        yield ("loss", str(index + 1)), draw_losses(canvas, report)
    if len(views) > 1:
        for name, same in zip(curve_names(result.curves), zip(*views.values(), strict=True), strict=False):
            line = f"Classifier: {plain(same[0].label)}"
            yield ("views", name), draw_curves(canvas, result.fpr, [(curve.view, curve) for curve in same], line)


figures.register(CurvesResult, curve_figures)


@figures.register(RocResult)
def _roc_figures(result: RocResult, canvas: Canvas) -> Iterator[tuple[Name, Figure]]:
    # A null test is no result.
    views = by_view([each for each in result.curves if each.upper_limit is None])
    for view, curves in views.items():
        name = ("final_roc",) if view == next(iter(views)) else ("final_roc", view)
        yield name, _final(canvas.showing(view), result, curves)
    yield from curve_figures(result, canvas)
    for view in dict.fromkeys(each.view for each in result.modified_jets):
        own = [each for each in result.modified_jets if each.view == view]
        yield ("modified", view), draw_distributions(canvas.showing(view), own)


@figures.register(ScanResult)
def _scan_figures(result: ScanResult, canvas: Canvas) -> Iterator[tuple[Name, Figure]]:
    figure, panels = canvas.figure((1, 1), (8, 8.5))
    entries = []
    for index, (view, curves) in enumerate(by_view(result.curves).items()):
        labelled = [(curve.label, curve) for curve in curves]
        yield ("roc", view), draw_curves(canvas.showing(view), result.fpr, labelled, f"View: {plain(view)}")
        scanned = sorted((c for c in curves if c.value is not None), key=lambda curve: curve.value or 0)
        for axes, measure in zip(panels, ("auc", "bits"), strict=True):
            values, errors = zip(*((getattr(c, measure).value, getattr(c, measure).stat) for c in scanned), strict=True)
            drawn = axes.errorbar([c.value for c in scanned], values, errors, color=colour(index), marker=marker(index))
            shown = [(drawn, f"{scanned[0].classifier}, {view}")]
            for number, reference in enumerate(curves[len(scanned) :], 1):
                level, dash = getattr(reference, measure), DASHES[number % len(DASHES)]
                axes.axhspan(level.value - level.stat, level.value + level.stat, color=colour(index), alpha=0.12, lw=0)
                shown.append((axes.axhline(level.value, color=colour(index), ls=dash), f"{reference.label}, {view}"))
        entries += [(handle, plain(label)) for handle, label in shown]
    panels[0].set_ylabel("AUC")
    panels[1].set(ylabel="Bits per jet", xlabel=_SCANNED.get(result.over, plain(result.over)))
    for axes in panels:
        axes.use_sticky_edges = False
        axes.margins(0.05, 0.12)
    legend(panels[0], entries, loc="upper left", bbox_to_anchor=(1, 1))
    canvas.caption(panels[0], "Statistical errors, correlated between the points")
    yield ("scan",), figure


def curve_histograms(fpr: Sequence[float], curves: Sequence[Curve]) -> Iterator[tuple[Name, hist.Hist]]:
    # One bin for each point of a curve, which lies at the bin's lower edge.
    edges = [*fpr, 2 * fpr[-1] - fpr[-2]]
    for name, curve in zip(curve_names(curves), curves, strict=True):
        yield from point_histograms((curve.view, name), curve.tpr, edges, "false-positive rate")


@histograms.register(CurvesResult)
def _histograms(result: CurvesResult) -> Iterator[tuple[Name, hist.Hist]]:
    yield from curve_histograms(result.fpr, result.curves)
    if isinstance(result, RocResult):
        yield from distribution_histograms(result.modified_jets)


def curve_series(fpr: Sequence[float], curves: Sequence[Curve]) -> Iterator[Series]:
    """Each ROC curve, then all AUCs, all bits and all modified shares."""
    readable = readable_names(curves)
    for name, title, curve in zip(curve_names(curves), readable, curves, strict=True):
        level = "corrected" if curve.detector_level else "not corrected"
        caption = f"ROC curve of {curve.label} in the view {curve.view}, {level}"
        axes = "False-positive rate", "", fpr, "True-positive rate"
        yield Series(
            (curve.view, name), caption, *axes, curve.tpr, of=curve.label, qualifiers=[Qualifier("CLASSIFIER", title)]
        )
    labels = [f"{curve.view}: {curve.label}" for curve in curves]
    measures = {"auc": "AUC", "bits": "Bits per jet"}
    if all(curve.modified for curve in curves):
        measures["modified"] = "Least modified share"
    for measure, title in measures.items():
        numbers = side_by_side([getattr(curve, measure) for curve in curves])
        yield Series(
            (measure,), f"{title} of each classifier", "Classifier", "", labels, title, numbers, correlated=False
        )


@series.register(CurvesResult)
def _series(result: CurvesResult) -> Iterator[Series]:
    return curve_series(result.fpr, result.curves)


def _short_by(headroom: Headroom) -> str:
    """For the training size, plus for the capacity if that is known."""
    known = [each for each in (headroom.training_size, headroom.capacity) if each is not None]
    return " + ".join(f"{each:.3f}" for each in known)


def _jets_cell(curve: Curve) -> str:
    """Return the numbers of jets in the two classes. A null test lacks that of a blind class."""
    if len(curve.jets) < 2:
        return BLIND
    return " + ".join(f"{count:,}" for count in curve.jets.values())


def curve_table(curves: Sequence[Curve], caption: str = "") -> Table:
    columns = {
        "view": [c.view for c in curves],
        "classifier": [c.label for c in curves],
        "jets": [_jets_cell(c) for c in curves],
        "AUC": [with_error(c.auc) for c in curves],
        "bits": [with_error(c.bits) for c in curves],
        "short by": [_short_by(c.headroom) if c.headroom else "" for c in curves],
        "modified": [with_error(c.modified, 2) if c.modified else "" for c in curves],
        "in training": [f"{c.training_auc:.3f}" if c.training_auc else "" for c in curves],
        "detector AUC": [with_error(c.detector_level.auc) if c.detector_level else "" for c in curves],
        "limit": [f"{c.upper_limit:.3f}" if c.upper_limit else "" for c in curves],
    }
    filled = {name: cells for name, cells in columns.items() if any(cells)}
    return Table(list(filled), [list(row) for row in zip(*filled.values(), strict=True)], caption)


def kinematics_caption(result: CurvesResult) -> str:
    views = (f"{k.view} {k.unbalanced.value:.3f}, as balanced {k.balanced.value:.3f}" for k in result.kinematics)
    return f"AUC of pT and eta alone: {'; '.join(views)}"


@tables.register(CurvesResult)
def curve_tables(result: CurvesResult) -> Iterator[Table]:
    yield curve_table(result.curves, kinematics_caption(result))
    for report in result.losses:
        parts = [("background", report.noise)] + [
            (f"algorithm, {each.view}", each.algorithm) for each in report.subtracted
        ]
        parts += [(f"in all, {each.view}", each.total) for each in report.subtracted]
        rows = [
            [name, *([with_error(part.auc, 4), with_error(part.bits, 4)] if part else ["network is the limit"] * 2)]
            for name, part in parts
            if part or name.startswith("algorithm")
        ]
        yield Table(["lost to", "AUC", "bits"], rows, f"Information loss for {report.classifier}, with paired errors")
    if isinstance(result, RocResult) and result.irc_unsafe:
        rows = []
        for view, gap in result.irc_unsafe.items():
            between = f"{result.curves[gap.first].label} less {result.curves[gap.second].label}"
            rows.append([view, between, with_error(gap.auc, 4), with_error(gap.bits, 4)])
        yield Table(["view", "curves", "AUC", "bits"], rows, "IRC-unsafe information, with paired errors")
