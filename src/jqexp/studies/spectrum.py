"""Distributions of an observable, as measured or corrected, and the ratio of two classes."""

from dataclasses import replace
from itertools import product
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import model_validator

from jqexp.core.arrays import Floats, ratio
from jqexp.core.errors import InputError
from jqexp.core.plugins import chosen_from, error_at
from jqexp.core.windows import BinEdges, WindowEdges
from jqexp.core.work import Work
from jqexp.corrections.binned.counting import Binned
from jqexp.corrections.errors.propagation import ClassSums
from jqexp.corrections.errors.tilts import MOSTLY_UNSEEN
from jqexp.corrections.errors.unfolding import Unfolding
from jqexp.corrections.problem import Target
from jqexp.observables.base import UNTAGGED, Correlator, NotBasis, Observable
from jqexp.results import spectrum as records
from jqexp.results.base import Verdict
from jqexp.statistics.bootstrap import Bootstrap, effective_from_sums
from jqexp.statistics.sums import SQUARED, UNWEIGHTED, Sums, measured_sums
from jqexp.statistics.uncertainty import UNSEEN
from jqexp.studies.base import Context, JetCounter
from jqexp.studies.class_views import view_of
from jqexp.studies.densities import BINS, EXPOSURE, JETS, Densities, SpectrumEntries
from jqexp.studies.responses import response_reports
from jqexp.studies.unfolding import CorrectableStudy
from jqexp.studies.unfolding_reports import reports

# Below this, most of a bin's jets come from elsewhere.
_LOW_PURITY = 0.5


class Spectrum(CorrectableStudy):
    """dN/dx in `bins`, divided by what `normalise` names. The ratio is the first class over the second.

    That is the jets inside the `bins`, all `jets` in the pT window, the selected `events`, or the sample's exposure
    for a `cross_section`. For a correlator, `bins` means `jets`. More than two numbers in `pt` are the edges of
    several windows, which come from one unfolding.
    """

    type: Literal["spectrum"] = "spectrum"
    pt: WindowEdges | None = None  # type: ignore[assignment]
    observable: Annotated[Observable | Correlator, chosen_from("observable", "correlator"), NotBasis]
    bins: BinEdges
    normalise: records.Normalisation = "bins"

    @model_validator(mode="after")
    def _can_be_corrected(self) -> Self:
        if self.observable.has_many_entries and self.correct and not self.correct.unbinned:
            raise error_at(("correct",), "a jet has no single bin in a correlator; correct it with omnifold")
        return self

    def measured(self) -> list[list[Observable]]:
        return [[self.observable.per_jet(np.array(self.bins))]]

    def needs_exposure(self) -> bool:
        return self.normalise == "cross_section"

    def counts_events(self) -> bool:
        return self.normalise in ("events", "cross_section")

    def work(self, jets: JetCounter) -> list[Work]:
        counted = sum(jets(view_of(view, name), name) for view, name in product(self.views, self.classes))
        return [*super().work(jets), Work("binned trial", counted, self.replicas)]

    @property
    def _normalisation(self) -> records.Normalisation:
        return "jets" if self.normalise == "bins" and self.observable.has_many_entries else self.normalise

    @property
    def _has_untagged_bin(self) -> bool:
        return self.observable.groomed and self.bins[0] > UNTAGGED / 2

    def _entries(self, context: Context, view: str) -> SpectrumEntries:
        return SpectrumEntries(self.observable, self.bins, self.windows(context, view))

    def _measured(self, context: Context, view: str, name: str) -> Sums:
        (pieces,) = context.pieces(name, view_of(view, name))
        return measured_sums(context, pieces, self._entries(context, view), self.bootstrap(context))

    def check(self, context: Context) -> None:
        super().check(context)
        for view, name in product(self.views, self.classes):
            measured = self._measured(context, view, name).nominal[BINS]
            for window in np.flatnonzero(measured.sum(axis=1) <= 0).tolist():
                raise InputError(
                    f"no jet of sample '{name}' in view '{view_of(view, name)}' lies within the bins{self._in(window)}"
                )
            if self.correct:
                self._require_response(context, name, view, measured)
            if self.needs_exposure():
                context.exposure(name)

    def _in(self, window: int) -> str:
        """Names a pT window, if there are several."""
        if self.pt is None or len(self.pt) == 2:
            return ""
        return f", {self.pt[window]:g} to {self.pt[window + 1]:g} GeV"

    def _require_response(self, context: Context, name: str, view: str, measured: Floats) -> None:
        assert self.correct
        response = self.correct.response_of(name)
        detector, truth = (
            measured_sums(context, pieces, self._entries(context, view), Bootstrap(replicas=0)).nominal[BINS]
            for pieces in context.pieces(response, view_of(view, name), self.correct.to)
        )
        is_needed = measured != 0
        if self.correct.type == "bin_by_bin":
            is_needed |= truth != 0
        for window, empty in np.argwhere(is_needed & (detector <= 0)):
            raise InputError(
                f"the response '{response}' has no detector-level jets in the bin from {self.bins[empty]:g} to "
                f"{self.bins[empty + 1]:g}{self._in(window)}; widen that bin, or simulate more events"
            )

    def run(self, context: Context) -> records.SpectrumResult:
        views = []
        tests: list[Verdict] = []
        for view in self.views:
            spectra, verdicts = self._view(context, view)
            views.append(spectra)
            tests += verdicts
        return records.SpectrumResult(
            **dict(views[0]),
            other_views=views[1:],
            pt=views[0].windows[0].pt,
            observable=self.observable.title(),
            symbol=self.observable.symbols()[0],
            unit=self.observable.unit,
            correlator=self.observable.has_many_entries,
            normalise=self._normalisation,
            correction=self.correct.type if self.correct else None,
            edges=self.bins,
            tests=tests,
            remarks=[remark for spectra in views for remark in self._remarks(spectra)],
        )

    def _view(self, context: Context, view: str) -> tuple[records.ViewSpectra, list[Verdict]]:
        edges = self.windows(context, view)
        densities = [Densities(number, self.bins, self._normalisation) for number in range(len(edges) - 1)]
        measured = self._with_exposure(context, ClassSums({n: self._measured(context, view, n) for n in self.classes}))
        windows = [self._window(context, each, measured, measured) for each in densities]
        if self.correct is None:
            return records.ViewSpectra.of(view, windows), []

        # A binned method has a bin for the untagged jets, below all others.
        unfolded_edges = [UNTAGGED / 2, *self.bins] if self._has_untagged_bin else self.bins
        (observables,) = self.measured()
        unfolding = self.unfold(context, view, Target(observables[0], unfolded_edges, edges, observables))
        sums = self._with_exposure(context, unfolding.sums(self._entries(context, view), context))
        responses = self._responses(context, view, unfolding)
        tests = unfolding.verdicts(view)
        for number, each in enumerate(densities):
            judged, verdicts = _sized(sums, number).judged(each.shares, self.correct.tolerance, view + self._in(number))
            tests += verdicts
            own = {name: by_window[number] for name, by_window in responses.items()}
            update = {"uncorrected": windows[number].classes, "responses": own}
            windows[number] = self._window(context, each, judged, measured).model_copy(update=update)
        diagnostics = reports(unfolding, self.correct, (edges[0], edges[-1]), context, view)
        return records.ViewSpectra.of(view, windows, diagnostics), tests

    def _with_exposure(self, context: Context, sums: ClassSums) -> ClassSums:
        """Events that are counted are resampled with their jets."""
        if not self.counts_events():
            return sums
        classes = {}
        for name, own in sums.classes.items():
            exposure = context.exposure(name) if self.needs_exposure() else None
            given = exposure.given() if exposure else None
            if given:
                samples: Floats = np.full(1 + own.replica_count, given)
            else:
                samples = context.event_weight(name, Bootstrap(context.seed, own.replica_count))
                samples = samples * (exposure.t_aa if exposure and exposure.t_aa else 1)
            classes[name] = own.beside(EXPOSURE, samples)
        return replace(sums, classes=classes)

    def _window(
        self, context: Context, densities: Densities, sums: ClassSums, measured: ClassSums
    ) -> records.WindowSpectra:
        """From these `sums`. Jets are counted as they were `measured`."""
        errors = {name: context.exposure(name).error if self.needs_exposure() else 0.0 for name in self.classes}

        def spectrum(name: str) -> records.Spectrum:
            own = measured.classes[name]
            untagged = None
            if self._has_untagged_bin:
                untagged = sums.measure(lambda classes: densities.untagged_share(classes[name])).estimate()
            counter = replace(densities, normalise="jets") if self.observable.has_many_entries else densities
            squares = counter.counted(next(own.of_kind(SQUARED)))
            return records.Spectrum(
                **dict(sums.measure(lambda classes: densities.density(classes[name])).points()),
                edges=self.bins,
                global_error=errors[name],
                jets=round(counter.counted(next(own.of_kind(UNWEIGHTED)))),
                effective_jets=effective_from_sums(counter.counted(own.nominal), squares),
                untagged=untagged,
            )

        pt = self.pt and self.pt[densities.window : densities.window + 2]
        quotient = self._ratio(densities, sums, errors) if len(self.classes) > 1 else None
        return records.WindowSpectra(pt=pt, classes={name: spectrum(name) for name in self.classes}, ratio=quotient)

    def _ratio(self, densities: Densities, sums: ClassSums, global_errors: dict[str, float]) -> records.Ratio:
        top, bottom = self.classes[:2]
        nominal = sums.nominal[top], sums.nominal[bottom]
        quotient = sums.measure(lambda classes: densities.quotient(classes[top], classes[bottom], nominal))
        return records.Ratio(
            **dict(quotient.points()),
            edges=self.bins,
            global_error=np.hypot(global_errors[top], global_errors[bottom]),
            numerator=top,
            denominator=bottom,
            defined=(densities.density(nominal[1]) > 0).tolist(),
        )

    def _responses(self, context: Context, view: str, unfolding: Unfolding) -> dict[str, list[records.ResponseReport]]:
        assert self.correct
        if self.observable.has_many_entries or self._is_variation:
            return {}
        calls = []
        for name, problem in unfolding.problems.items():
            names = self.correct.response_of(name), view_of(view, name), self.correct.to
            calls.append((Binned.of(problem, context), problem.target.windows, len(self.bins) - 1, *names))
        return dict(zip(unfolding.problems, context.map(response_reports, calls, "responses"), strict=True))

    def _remarks(self, spectra: records.ViewSpectra) -> list[str]:
        remarks = []
        for number, window in enumerate(spectra.windows):
            where = f"view '{spectra.view}'{self._in(number)}"
            for sample, spectrum in window.classes.items():
                if 0 in spectrum.values:
                    remarks.append(f"'{sample}' has empty bins in {where}, whose error of zero is no limit.")
                if self.correct and not self.observable.has_many_entries:
                    remarks += _prior_remarks(spectrum, sample, where)
            for response in window.responses.values() if self.correct and self.correct.type == "bin_by_bin" else []:
                purity = np.median(response.purity)
                if purity < _LOW_PURITY:
                    remarks.append(
                        f"The median purity in {where} is {purity:.0%}, so bin-by-bin factors lean on the "
                        f"simulation '{response.sample}'. Quote the systematic error, or use bayes or omnifold."
                    )
        return list(dict.fromkeys(remarks))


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


def _sized(sums: ClassSums, window: int) -> ClassSums:
    """With each test's pseudo-data scaled to their class's yield in this window, as a yield's bias needs."""
    closures = []
    for closure in sums.closures:
        of_class = sums.classes[closure.test.of_class].nominal[JETS][window]
        closures.append(closure.scaled(float(ratio(of_class, closure.truth.nominal[JETS][window]))))
    return replace(sums, closures=closures)
