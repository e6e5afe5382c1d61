"""A sample's inputs as histograms, from the tallies of its chunks."""

from collections import defaultdict
from collections.abc import Mapping
from functools import partial
from pathlib import PurePath

import numpy as np

from jqexp.core.arrays import Floats, ratio
from jqexp.results.review import InputReport, PlottedBins, Stability, plotted_bins
from jqexp.workflow.filling import repairing
from jqexp.workflow.session import Session
from jqexp.workflow.store import read_tally
from jqexp.workflow.tally import LOGARITHMIC, NO_RUN, WEIGHT_POWERS, WIDTHS

Bins = dict[int, Floats]


def input_report(session: Session, sample: str) -> InputReport:
    """In the first view that subtracts a background, or else in the first one at detector level."""
    planned = session.plan.samples[sample]
    chain = planned.chain
    view = max(planned.folders, key=lambda name: (chain.uses_detector(name), chain.random_cones(name) is not None))
    histograms: dict[str, Bins] = defaultdict(lambda: defaultdict(lambda: np.zeros(2)))
    by_pthat_bin: dict[float, Bins] = defaultdict(lambda: defaultdict(lambda: np.zeros(2)))
    by_run: dict[int, Floats] = defaultdict(lambda: np.zeros(len(WEIGHT_POWERS)))
    by_file: dict[str, Floats] = defaultdict(lambda: np.zeros(len(WEIGHT_POWERS)))
    for chunk in planned.inputs.chunks:
        tally = repairing(session.plan, session.workers, partial(read_tally, planned.part(view, chunk)))
        for name, bins in tally.bins.items():
            for number, sums in bins.items():
                total = by_pthat_bin[chunk.scale] if name == "pthat" else histograms[name]
                total[number] += np.multiply(sums, [chunk.scale, chunk.scale**2])
        for run, sums in tally.runs.items():
            scaled = np.multiply(sums, chunk.scale ** np.array(WEIGHT_POWERS))
            by_run[run] += scaled
            by_file[chunk.file.path] += scaled

    events = sum(sums[0] for sums in by_run.values())
    has_runs = set(by_run) != {NO_RUN}
    names = [str(run) for run in sorted(by_run)] if has_runs else [PurePath(path).name for path in by_file]
    table = np.array([by_run[run] for run in sorted(by_run)] if has_runs else [*by_file.values()])
    table = table.reshape(-1, len(WEIGHT_POWERS))
    return InputReport(
        level="detector" if chain.uses_detector(view) else "truth",
        view=view,
        radius=session.definition_of(view).radius,
        histograms={name: _density(name, bins, events) for name, bins in sorted(histograms.items())},
        pthat=[_density("pthat", bins, 1.0) for bins in by_pthat_bin.values()],
        stability=Stability(
            by="run" if has_runs else "file",
            names=names,
            tracks=_relative_means(*table[:, [0, 1, 2, 3, 4]].T),
            jets=_relative_means(*table[:, [0, 1, 5, 6, 7]].T),
        ),
    )


def _density(name: str, bins: Mapping[int, Floats], events: float) -> PlottedBins:
    numbers = np.arange(min(bins), max(bins) + 2)
    edges = numbers * WIDTHS[name]
    if name in LOGARITHMIC:
        edges = np.exp(edges)
    sums, squares = np.array([bins.get(number, np.zeros(2)) for number in numbers[:-1]]).T
    size = events * np.diff(edges)
    return plotted_bins(edges, ratio(sums, size), ratio(np.sqrt(squares), np.abs(size)))


def _relative_means(w: Floats, w2: Floats, w_x: Floats, w2_x: Floats, w2_x2: Floats) -> PlottedBins:
    """Each run's weighted mean of x over that of all runs, from these sums over its events."""
    means = ratio(w_x, w)
    errors = ratio(np.sqrt(np.maximum(w2_x2 - 2 * means * w2_x + means**2 * w2, 0)), np.abs(w))
    overall = ratio(np.asarray(w_x.sum()), np.asarray(w.sum()))
    return plotted_bins(np.arange(len(w) + 1), ratio(means, overall), ratio(errors, np.abs(overall)))
