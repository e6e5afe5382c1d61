"""Closure tests of every input of a released unfolding."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

import numpy as np

from jqexp.core.arrays import Floats
from jqexp.core.compute import Compute
from jqexp.core.jets import Jets
from jqexp.corrections.errors.closure import coarse_shares
from jqexp.observables.base import Observable
from jqexp.observables.binning import BINS, EntrySums
from jqexp.observables.entries import Entries
from jqexp.observables.shapes import JetPt
from jqexp.results.base import Verdict
from jqexp.results.release import ReleasedObservable
from jqexp.statistics.sums import Histograms
from jqexp.studies.references import spelled_out
from jqexp.studies.released import Released
from jqexp.studies.review import InBins

# About as many as a substructure measurement in Pb-Pb has.
_BIN_COUNT = 5


@dataclass(frozen=True)
class _SideBySide:
    """Several measurements of one histogram each, named by their number."""

    measurements: dict[int, InBins]

    def __call__(self, jets: Jets) -> dict[str, Entries]:
        return {str(number): each(jets)[BINS] for number, each in self.measurements.items()}


def identity(observable: Observable) -> dict[str, Any]:
    """The `definition` and the `entry_bins` by which a release knows it."""
    if not isinstance(observable, EntrySums):
        return {"definition": spelled_out(observable).settings(), "entry_bins": None}
    binning = observable.binning
    axes = [binning.bins, *([binning.slices] if binning.slices and binning.slices_entries else [])]
    return {"definition": binning.bins.observable.settings(), "entry_bins": [each.edges for each in axes]}


def validated(released: Released, context: Compute) -> list[ReleasedObservable]:
    """Each of the unfolding's tilted observables, with its closure tests. Sums of entries have their study's alone."""
    unfolding = released.unfolding
    observables = released.seen.tilted()
    first = next(iter(unfolding.classes.values()))
    jets = context.share(first.truth_jets(released.valid_pt, first.bounded_share(), context))
    singles = {number: each for number, each in enumerate(observables) if not isinstance(each, EntrySums)}
    edges = context.map(_equally_filled, [(each, jets) for each in singles.values()], "bins of the inputs")
    bins = dict(zip(singles, edges, strict=True))
    tested = {n: InBins(singles[n], each, released.valid_pt) for n, each in bins.items() if len(each) > 2}
    sums = replace(unfolding, classes={}).sums(_SideBySide(tested), context)

    found = []
    for number, observable in enumerate(observables):
        tests: list[Verdict] = []
        if number in tested:
            _, tests = sums.judged(partial(_shares, str(number)), released.correct.tolerance, observable.title())
        described = ReleasedObservable(
            name=observable.title(),
            **identity(observable),
            is_input=observable in [JetPt(), *released.seen.inputs],
            bins=bins.get(number, []),
            closure=_summed_up(tests, unfolding.checks),
            tests=tests,
        )
        found.append(described)
    return found


def _shares(name: str, histograms: Histograms) -> Floats:
    return coarse_shares(histograms[name])


def _equally_filled(observable: Observable, jets: Jets) -> list[float]:
    """Fewer bins, where many jets have one value."""
    levels = np.linspace(0, 1, _BIN_COUNT + 1)
    quantiles = np.quantile(observable(jets), levels, weights=np.abs(jets.weight), method="inverted_cdf")
    return np.unique(quantiles).astype(np.float64).tolist()


def _summed_up(tests: list[Verdict], checks: list[Verdict]) -> Literal["passed", "inconclusive", "failed", "not run"]:
    """An unfolding that fails its refolding or its background test validates nothing."""
    if any(each.passed is False for each in [*tests, *checks]):
        return "failed"
    if not tests:
        return "not run"
    return "passed" if all(each.passed for each in tests) else "inconclusive"
