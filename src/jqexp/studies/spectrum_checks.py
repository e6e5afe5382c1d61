"""What the jets can show to be impossible for a spectrum, and what a reader must know of its result."""

from itertools import product

import numpy as np

from jqexp.core.arrays import Floats, ratio
from jqexp.core.errors import InputError
from jqexp.core.jets import Jets
from jqexp.corrections.errors.tilts import MOSTLY_UNSEEN
from jqexp.observables.binning import BINS
from jqexp.results import spectrum as records
from jqexp.statistics.uncertainty import UNSEEN
from jqexp.studies.base import Context
from jqexp.studies.class_views import view_of
from jqexp.studies.densities import SpectrumEntries
from jqexp.studies.spectrum_keys import SpectrumKeys

# Below this, most of a bin's jets come from elsewhere.
_LOW_PURITY = 0.5


def in_panel(study: SpectrumKeys, panel: int) -> str:
    """Names a pT window and a slice, if there are several."""
    pt, part = study.places()[panel]
    words = f", {pt[0]:g} to {pt[1]:g} GeV" if pt and study.pt and len(study.pt) > 2 else ""
    if part and study.against:
        words += f", {study.against.observable.title()} from {part[0]:g} to {part[1]:g}"
    return words


def require_jets(study: SpectrumKeys, context: Context) -> None:
    """In every panel of every class, and in the response wherever the class has some."""
    for view, name in product(study.views, study.classes):
        own_view = view_of(view, name)
        entries = SpectrumEntries(study.binning(), study.windows(context, view))
        (measured,) = _histograms(context, entries, name, own_view)
        is_empty = measured.sum(axis=1) <= 0
        # A slice of the Lund plane can lie beyond its kinematic edge.
        if is_empty.all() if study.binning().slices_entries else is_empty.any():
            where = in_panel(study, int(is_empty.argmax()))
            raise InputError(f"no jet of sample '{name}' in view '{own_view}' lies within the bins{where}")
        if study.correct is None:
            continue
        response = study.correct.response_of(name)
        detector, truth = _histograms(context, entries, response, own_view, study.correct.to)
        is_needed = measured != 0
        is_lacking = detector == 0 if study.observable.has_many_entries else detector <= 0
        if study.correct.type == "bin_by_bin":
            is_needed |= truth != 0
            is_lacking = detector <= 0
        for panel, empty in np.argwhere(is_needed & is_lacking):
            raise InputError(
                f"the response '{response}' has no detector-level jets in the bin from {study.bins[empty]:g} to "
                f"{study.bins[empty + 1]:g}{in_panel(study, panel)}; widen that bin, or simulate more events"
            )


def _histograms(context: Context, entries: SpectrumEntries, sample: str, *views: str) -> list[Floats]:
    by_view = context.pieces(sample, *views)
    return [np.sum(context.map(_in_bins, [(each, entries) for each in pieces], "bins"), axis=0) for pieces in by_view]


def _in_bins(jets: Jets, entries: SpectrumEntries) -> Floats:
    return entries(jets)[BINS].sums(jets.weight)


def remarks(study: SpectrumKeys, spectra: records.ViewSpectra, correction: str | None) -> list[str]:
    found = []
    for number, window in enumerate(spectra.windows):
        where = f"view '{spectra.view}'{in_panel(study, number)}"
        for sample, spectrum in window.classes.items():
            if 0 in spectrum.values:
                found.append(f"'{sample}' has empty bins in {where}, whose error of zero is no limit.")
            if correction and not study.observable.has_many_entries:
                found += _prior_remarks(spectrum, sample, where)
        for response in window.responses.values() if correction == "bin_by_bin" else []:
            purity = np.median(response.purity)
            if purity < _LOW_PURITY:
                found.append(
                    f"The median purity in {where} is {purity:.0%}, so bin-by-bin factors lean on the "
                    f"simulation '{response.sample}'. Quote the systematic error, or use bayes or omnifold."
                )
    return list(dict.fromkeys(found))


def _prior_remarks(spectrum: records.Spectrum, sample: str, where: str) -> list[str]:
    """Say so if the error from a tilt that is not recovered moves a large share of the jets."""
    widths = np.diff(spectrum.edges)
    error = spectrum.sources.get(f"{UNSEEN}: {sample}", np.zeros(len(widths)))
    moved = float(ratio(error @ widths / 2, np.abs(spectrum.values) @ widths))
    if moved < MOSTLY_UNSEEN:
        return []
    return [
        f"The spectrum of '{sample}' in {where} is largely the simulation's: the detector sees too little of this "
        f"observable. A change in it that moves {moved:.0%} of the jets would not be recovered."
    ]
