"""Distributions of an observable, as measured or corrected, and the ratio of two classes."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from jqexp.core.arrays import Floats, ratio
from jqexp.core.work import Work
from jqexp.corrections.binned.counting import Binned
from jqexp.corrections.errors.propagation import ClassSums
from jqexp.corrections.errors.unfolding import Unfolding
from jqexp.observables.directions import PlaneAngle
from jqexp.observables.jet_parts import Fragmentation, LundPlane, Subjets
from jqexp.results import spectrum as records
from jqexp.results.base import Verdict
from jqexp.results.unfolding import UnfoldingReport
from jqexp.statistics.bootstrap import Bootstrap, effective_from_sums
from jqexp.statistics.sums import SQUARED, UNWEIGHTED, Histograms, Sums, measured_sums
from jqexp.statistics.uncertainty import Measured
from jqexp.studies.base import Context, JetCounter, Need
from jqexp.studies.class_views import view_of
from jqexp.studies.densities import EXPOSURE, JETS, REFERENCE, Densities, SpectrumEntries
from jqexp.studies.overlays import overlaid
from jqexp.studies.responses import response_reports
from jqexp.studies.spectrum_checks import in_panel, remarks, require_jets
from jqexp.studies.spectrum_keys import SpectrumKeys, least_tagged
from jqexp.studies.unfolding_reports import reports


@dataclass(frozen=True)
class _ViewSums:
    """A view's sums as measured. With a correction, also the `corrected` ones as each panel's tests have left them."""

    measured: ClassSums
    corrected: list[ClassSums]
    tests: list[Verdict]
    responses: dict[str, list[records.ResponseReport]]
    unfolding: dict[str, UnfoldingReport]

    def beside(self, reference: "_ViewSums") -> "_ViewSums":
        corrected = [
            own.beside(other, REFERENCE) for own, other in zip(self.corrected, reference.corrected, strict=True)
        ]
        measured = self.measured.beside(reference.measured, REFERENCE)
        return replace(self, measured=measured, corrected=corrected, tests=self.tests + reference.tests)


class Spectrum(SpectrumKeys):
    """dN/dx in `bins`, divided by what `normalise` names. The ratio is the first class over the second.

    That is the jets inside the `bins`, all `jets` in the pT window, the selected `events`, those with the view's
    `tags`, or the sample's exposure for a `cross_section`. With many entries for a jet, `bins` means `jets`, and `area`
    is the entries inside the bins. More than two numbers in `pt` are the edges of several windows, which come from one
    unfolding. So do the slices of a second observable, `against`. A `reference` class of triggers is subtracted.
    Each `overlay` is a table to compare with. Without `bins`, they are the first one's.
    """

    def needs(self) -> list[Need]:
        reference = self.of_reference()
        return super().needs() + (reference.needs() if reference else [])

    def needs_exposure(self) -> bool:
        return self.normalise == "cross_section"

    def counts_events(self) -> bool:
        return self.normalise in ("events", "cross_section")

    def work(self, jets: JetCounter) -> list[Work]:
        counted = sum(jets(view_of(view, name), name) for view, name in product(self.views, self.classes))
        reference = self.of_reference()
        of_reference = reference.work(jets) if reference else []
        return [*super().work(jets), Work("binned trial", counted, self.replicas), *of_reference]

    def check(self, context: Context) -> None:
        super().check(context)
        require_jets(self, context)
        for name in self.classes if self.needs_exposure() else []:
            context.exposure(name)
        if reference := self.of_reference():
            reference.check(context)

    def run(self, context: Context) -> records.SpectrumResult:
        views = []
        tests: list[Verdict] = []
        reference = self.of_reference()
        for number, view in enumerate(self.views):
            sums = self._sums(context, view)
            if reference:
                sums = sums.beside(reference._sums(context, reference.views[number]))
            windows = [self._panel(context, panel, sums) for panel in range(len(self.places()))]
            views.append(records.ViewSpectra.of(view, windows, sums.unfolding))
            tests += sums.tests
        return records.SpectrumResult(
            **dict(views[0]),
            other_views=views[1:],
            pt=views[0].windows[0].pt,
            observable=self.observable.title(),
            symbol=self.observable.symbols()[0],
            unit=self.observable.unit,
            correlator=self.observable.has_many_entries,
            counted=isinstance(self.observable, Fragmentation | Subjets | LundPlane),
            normalise=self.normalisation(),
            correction=self.correct.type if self.correct else None,
            edges=self.bins,
            against=self._against(),
            definition=self.definition(),
            least_tagged=least_tagged(self.observable),
            tests=tests,
            remarks=[remark for spectra in views for remark in remarks(self, spectra)],
        )

    def judge(self, result: records.SpectrumResult) -> records.SpectrumResult:
        """Tables are compared last, with all errors in."""
        return result.model_copy(update={"overlays": [overlaid(each, result) for each in self.overlay]})

    def _against(self) -> records.Against | None:
        if self.against is None:
            return None
        second = self.against.observable
        return records.Against(
            observable=second.title(),
            symbol=second.symbols()[0],
            unit=second.unit,
            edges=self.against.bins,
            slices_entries=second.has_many_entries,
        )

    def _densities(self, panel: int) -> Densities:
        return Densities(panel, self.bins, self.normalisation(), self.reference.scale if self.reference else None)

    def _sums(self, context: Context, view: str) -> _ViewSums:
        edges = self.windows(context, view)
        entries = SpectrumEntries(self.binning(), edges)
        by_class = {}
        for name in self.classes:
            (pieces,) = context.pieces(name, view_of(view, name))
            sums = measured_sums(context, pieces, entries, self.bootstrap(context))
            by_class[name] = self._with_exposure(context, sums, name, view, is_corrected=False)
        measured = ClassSums(by_class)
        if self.correct is None:
            return _ViewSums(measured, [], [], {}, {})

        unfolding = self.unfold(context, view, self.target(edges))
        unfolded = unfolding.sums(entries, context)
        by_class = {name: self._with_exposure(context, own, name, view, True) for name, own in unfolded.classes.items()}
        unfolded = replace(unfolded, classes=by_class)
        tests = unfolding.verdicts(view)
        corrected = []
        for panel in range(len(self.places())):
            shares = self._densities(panel).shares
            judged, verdicts = _sized(unfolded, panel).judged(
                shares, self.correct.tolerance, view + in_panel(self, panel)
            )
            corrected.append(judged)
            tests += verdicts
        diagnostics = reports(unfolding, self.correct, (edges[0], edges[-1]), context, view)
        return _ViewSums(measured, corrected, tests, self._responses(context, view, unfolding), diagnostics)

    def _with_exposure(self, context: Context, sums: Sums, name: str, view: str, is_corrected: bool) -> Sums:
        """Events and tags that are counted are resampled with their jets."""
        bootstrap = Bootstrap(context.seed, sums.replica_count)
        if self.normalise == "tags" or self.reference:
            tags = context.tag_weight(name, view_of(view, name), bootstrap)
            if not (is_corrected and self.correct):
                return sums.beside(EXPOSURE, tags)
            # The unfolded jets are those of all true tags, also of the ones that were lost or left their window.
            response = self.correct.response_of(name)
            true = context.tag_weight(response, self.correct.to, bootstrap)
            factors = ratio(true, context.tag_weight(response, view_of(view, name), bootstrap))
            return sums.beside(EXPOSURE, tags * factors, of_data_only=tags * factors[0])
        if not self.counts_events():
            return sums
        exposure = context.exposure(name) if self.needs_exposure() else None
        if exposure and (given := exposure.given()):
            return sums.beside(EXPOSURE, np.full(1 + sums.replica_count, given))
        per_event = exposure.t_aa if exposure and exposure.t_aa else 1
        return sums.beside(EXPOSURE, per_event * context.event_weight(name, bootstrap))

    def _panel(self, context: Context, panel: int, sums: _ViewSums) -> records.WindowSpectra:
        as_measured = self._spectra(context, panel, sums.measured, sums.measured)
        if not sums.corrected:
            return as_measured
        responses = {name: by_window[panel] for name, by_window in sums.responses.items()}
        update = {"uncorrected": as_measured.classes, "responses": responses}
        return self._spectra(context, panel, sums.corrected[panel], sums.measured).model_copy(update=update)

    def _spectra(self, context: Context, panel: int, sums: ClassSums, measured: ClassSums) -> records.WindowSpectra:
        """From these `sums`. Jets are counted as they were `measured`."""
        densities = self._densities(panel)
        errors = {name: context.exposure(name).error if self.needs_exposure() else 0.0 for name in self.classes}

        def spectrum(name: str) -> records.Spectrum:
            def measure(function: Callable[[Histograms], Floats]) -> Measured:
                return sums.measure(lambda classes: function(densities.net(classes, name)))

            own = measured.classes[name]
            counter = replace(densities, normalise="jets") if self.observable.has_many_entries else densities
            squares = counter.counted(next(own.of_kind(SQUARED)))
            return records.Spectrum(
                **dict(measure(densities.density).points()),
                edges=self.bins,
                global_error=errors[name],
                jets=round(counter.counted(next(own.of_kind(UNWEIGHTED)))),
                effective_jets=effective_from_sums(counter.counted(own.nominal), squares),
                untagged=measure(densities.untagged_share).estimate() if self.has_untagged_bin() else None,
                flow=measure(densities.flow).estimate() if isinstance(self.observable, PlaneAngle) else None,
            )

        pt, part = self.places()[panel]
        quotient = self._ratio(densities, sums, errors) if len(self.classes) > 1 else None
        classes = {name: spectrum(name) for name in self.classes}
        return records.WindowSpectra(pt=pt, slice=part, classes=classes, ratio=quotient)

    def _ratio(self, densities: Densities, sums: ClassSums, global_errors: dict[str, float]) -> records.Ratio:
        top, bottom = self.classes[:2]
        nominal = densities.net(sums.nominal, top), densities.net(sums.nominal, bottom)
        quotient = sums.measure(
            lambda classes: densities.quotient(densities.net(classes, top), densities.net(classes, bottom), nominal)
        )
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
        if self.observable.has_many_entries or self.against or self._is_variation:
            return {}
        calls = []
        for name, problem in unfolding.problems.items():
            names = self.correct.response_of(name), view_of(view, name), self.correct.to
            calls.append((Binned.of(problem, context), problem.target.windows, len(self.bins) - 1, *names))
        return dict(zip(unfolding.problems, context.map(response_reports, calls, "responses"), strict=True))


def _sized(sums: ClassSums, panel: int) -> ClassSums:
    """With each test's pseudo-data scaled to their class's yield in this panel, as a yield's bias needs."""
    closures = []
    for closure in sums.closures:
        of_class = sums.classes[closure.test.of_class].nominal[JETS][panel]
        closures.append(closure.scaled(float(ratio(of_class, closure.truth.nominal[JETS][panel]))))
    return replace(sums, closures=closures)
