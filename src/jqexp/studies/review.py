"""What a review asks to see of a correction: the data beside their simulation, refolding, iterations and closure."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from jqexp.core.arrays import Floats, ratio
from jqexp.core.compute import Compute
from jqexp.core.jets import Jets
from jqexp.corrections.errors.closure import ClosureSums
from jqexp.corrections.errors.propagation import ClassSums
from jqexp.corrections.errors.unfolded import Unfolded, UnfoldedPiece
from jqexp.corrections.errors.unfolding import Unfolding
from jqexp.corrections.problem import Problem, Rows, Variable, per_jet
from jqexp.corrections.response_in_pt import response_in_pt
from jqexp.observables.binning import BINS
from jqexp.observables.entries import Entries, Measurement, axis
from jqexp.results.review import DetectorLevel, PlottedBins, Review, TruthLevel, plotted_bins
from jqexp.statistics.bootstrap import Bootstrap, spread
from jqexp.statistics.sums import REPLICAS, Histograms, Sums, added_up, with_replicas

# They give an error bar to 10%.
_REPLICAS = 50
# Bins in pT are this much wider each, about as wide as a tracker's resolution for a jet.
_PT_STEP = 1.2
_PT = "pT"
_PT_LABEL = r"$p_\mathrm{T}$ (GeV)"


@dataclass(frozen=True)
class Shown:
    """One distribution. `counts` takes its sums of weights from a measurement's histograms.

    Unless it `is_yield`, only its shape is a result.
    """

    title: str
    label: str
    edges: Sequence[float]
    counts: Callable[[Histograms], Floats]
    is_yield: bool = False
    is_falling: bool = False

    def result(self, histograms: Histograms) -> Floats:
        counts = self.counts(histograms)
        return counts if self.is_yield else ratio(counts, np.asarray(counts.sum()))


@dataclass(frozen=True)
class Look:
    """A measurement, and the distributions that are shown of it."""

    measurement: Measurement
    shown: list[Shown]


@dataclass(frozen=True)
class InBins:
    """The measurement of one number for each jet in a pT window. The outer bins hold what lies beyond them."""

    variable: Variable
    edges: list[float]
    pt: tuple[float, float]

    def __call__(self, jets: Jets) -> dict[str, Entries]:
        numbers = np.flatnonzero(jets.within(self.pt))
        values = self.variable(jets.take(numbers)) if len(numbers) else np.zeros(0)
        inside = np.clip(values, self.edges[0], np.nextafter(self.edges[-1], -np.inf))
        return {BINS: Entries.on([axis(self.edges)], [inside], numbers, np.ones(len(numbers)))}


def reviews(
    unfolding: Unfolding, detector: Look, truth: Look, sums: ClassSums, pt: tuple[float, float], context: Compute
) -> dict[str, Review]:
    """For each class. `sums` are the unfolded ones of the `truth` measurement, and `pt` the range to show."""
    low = max(pt[0], 1.0)
    edges = np.geomspace(low, pt[1], max(round(np.log(pt[1] / low) / np.log(_PT_STEP)), 2) + 1)
    found = {}
    for name, unfolded in unfolding.classes.items():
        closures = [each for each in sums.closures if each.test.of_class == name]
        found[name] = Review(
            response=response_in_pt(unfolded.simulation, edges, context),
            detector_level=_detector_level(unfolding.problems[name], unfolded, detector, edges, context),
            truth_level=_truth_level(unfolded, truth, sums.classes[name], closures, context),
        )
    return found


@dataclass(frozen=True)
class _WithPt:
    measurement: Measurement
    edges: list[float]

    def __call__(self, jets: Jets) -> dict[str, Entries]:
        in_pt = Entries.on([axis(self.edges)], [jets.anchor_pt], np.arange(len(jets)), np.ones(len(jets)))
        return self.measurement(jets) | {_PT: in_pt}


def _detector_level(
    problem: Problem, unfolded: Unfolded, look: Look, edges: Floats, context: Compute
) -> list[DetectorLevel]:
    bootstrap = Bootstrap(context.seed, _REPLICAS)
    measurement = _WithPt(look.measurement, edges.tolist())
    of_data = per_jet(context, measurement, problem.data.detector, "entries")
    of_simulation = per_jet(context, measurement, problem.simulation.detector, "entries")
    pieces = unfolded.central().pieces()
    folded, matched = np.sum(context.map(_matched_by_pt, [(each, edges) for each in pieces], "refolding"), axis=0)

    def summed(function: Callable[..., Sums], *columns: Sequence[object], shared: Sequence[object] = ()) -> Sums:
        calls = [(*call, bootstrap, *shared) for call in zip(*columns, strict=True)]
        return added_up(context.store(function, calls, "detector-level histograms"))

    data = summed(_as_weighted, problem.data.rows, of_data)
    simulation = summed(_as_weighted, problem.simulation.rows, of_simulation)
    refolded = summed(_refolded, pieces, of_simulation, shared=(edges, ratio(folded, matched)))

    levels = []
    for shown in [Shown("", _PT_LABEL, edges.tolist(), lambda each: each[_PT], is_falling=True), *look.shown]:
        measured, simulated, predicted = (_samples(each, shown.counts) for each in (data, simulation, refolded))
        over_data = ratio(predicted[0], measured[0])
        error = ratio(spread(predicted - over_data * measured), np.abs(measured[0]))
        level = DetectorLevel(
            title=shown.title,
            label=shown.label,
            is_falling=shown.is_falling,
            data=_with_unit_area(measured, shown.edges),
            simulation=_with_unit_area(simulated, shown.edges),
            refolded=plotted_bins(shown.edges, over_data, error),
        )
        levels.append(level)
    return levels


def _samples(sums: Sums, function: Callable[[Histograms], Floats]) -> Floats:
    """The value in row 0, and its replicas below."""
    return np.array([function(each) for each in (sums.nominal, *sums.of_kind(REPLICAS))])


def _with_unit_area(counts: Floats, edges: Sequence[float]) -> PlottedBins:
    densities = ratio(counts, counts.sum(axis=1, keepdims=True)) / np.diff(edges)
    return plotted_bins(edges, densities[0], spread(densities))


def _as_weighted(rows: Rows, entries: dict[str, Entries], bootstrap: Bootstrap) -> Sums:
    return Sums.of(rows.detector_entries(entries), with_replicas(bootstrap, rows.weight, rows.group))


def _matched_by_pt(piece: UnfoldedPiece, edges: Floats) -> Floats:
    """The matched jets' unfolded weight and their prior one, by detector-level pT."""
    rows = piece.rows.load()
    steps = np.digitize(rows.detector_pt, edges)
    prior = rows.weight * rows.is_matched
    return np.array([np.bincount(steps, each, len(edges) + 1) for each in (prior * piece.nominal_factors(), prior)])


def _refolded(
    piece: UnfoldedPiece, entries: dict[str, Entries], bootstrap: Bootstrap, edges: Floats, by_pt: Floats
) -> Sums:
    """A fake gets the factor of the matched jets of its pT, so that the purity stays the simulation's."""
    rows = piece.rows.load()
    factors = np.where(rows.has_truth, piece.nominal_factors(), by_pt[np.digitize(rows.detector_pt, edges)])
    return _as_weighted(replace(rows, weight=rows.weight * factors), entries, bootstrap)


def _truth_level(
    unfolded: Unfolded, look: Look, sums: Sums, closures: list[ClosureSums], context: Compute
) -> list[TruthLevel]:
    after: dict[int, Histograms] = {}
    if unfolded.convergence and unfolded.by_iterations:
        entries = per_jet(context, look.measurement, unfolded.simulation.truth, "entries")
        solved = list(unfolded.by_iterations.values())
        scanned = replace(unfolded, varied=solved).sums(entries, context).of_kind(solved[0].kind)
        after = dict(zip(unfolded.by_iterations, scanned, strict=True))
        after[unfolded.convergence.iterations] = sums.nominal

    levels = []
    for shown in look.shown:
        result = _samples(sums, shown.result)
        error = ratio(spread(result), np.abs(result[0]))
        iterations = {
            n: plotted_bins(shown.edges, ratio(shown.result(after[n]), result[0]), error) for n in sorted(after)
        }
        ratios = {}
        for closure in closures:
            true = shown.result(closure.truth.nominal)
            over_truth = ratio(shown.result(closure.unfolded.nominal), true)
            noise = ratio(spread(closure.deviations(shown.result)), np.abs(true))
            ratios[closure.test.name] = plotted_bins(shown.edges, over_truth, noise)
        levels.append(TruthLevel(title=shown.title, label=shown.label, iterations=iterations, closures=ratios))
    return levels
