"""Distributions of an observable, as measured or corrected, and the ratio of two classes."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import pairwise, product

from jqexp.core.work import Work
from jqexp.corrections.binned.counting import Binned
from jqexp.corrections.errors.propagation import ClassSums
from jqexp.corrections.errors.unfolding import Unfolding
from jqexp.observables.base import Measurable
from jqexp.observables.binning import BINS
from jqexp.observables.groomed import AfterGrooming
from jqexp.observables.jet_formulas import JetExpression
from jqexp.observables.shapes import JetPt
from jqexp.readers.expression import parse
from jqexp.reconstruction.views import View, tag_of
from jqexp.results import spectrum as records
from jqexp.results.base import StudyResult, Verdict
from jqexp.results.review import Review
from jqexp.results.unfolding import UnfoldingReport
from jqexp.statistics.sums import Sums
from jqexp.studies.base import Context, JetCounter, Need
from jqexp.studies.class_views import view_of
from jqexp.studies.densities import REFERENCE, SpectrumEntries
from jqexp.studies.like_sums import like_sums
from jqexp.studies.normalisation import divisor, with_divisor
from jqexp.studies.overlays import overlaid
from jqexp.studies.released import Released
from jqexp.studies.responses import response_reports
from jqexp.studies.review import Look, Shown, reviews
from jqexp.studies.spectrum_checks import in_panel, require_jets
from jqexp.studies.spectrum_keys import SpectrumKeys
from jqexp.studies.spectrum_records import SpectrumRecords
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
    """Each class's dN/dx in bins of an observable, and the ratio of the first class over the second."""

    def needs(self) -> list[Need]:
        reference = self.of_reference()
        return super().needs() + (reference.needs() if reference else [])

    def needs_exposure(self) -> bool:
        return self.normalise == "cross_section"

    def counts_events(self) -> bool:
        return self.normalise in ("events", "cross_section") or super().counts_events()

    def subtracts_background(self) -> bool:
        return True

    def balances_pt(self, views: Mapping[str, View]) -> bool:
        """Only shapes of inclusive jets are compared at equal pT. Elsewhere the pT spectrum is part of the result."""
        observables = [self.observable, *([self.against.observable] if self.against else [])]
        is_shape = self.normalisation() in ("bins", "jets", "area") and not any(map(_names_pt, observables))
        return is_shape and self.correct is None and not any(tag_of(view, views) for view in self.reported_views())

    def limits_background(self, context: Context, view: str) -> bool:
        """A correction has its own range of pT, and the jets that recoil from a tag may be few among the others."""
        return self.correct is None and tag_of(view_of(view, self.classes[0]), context.views) is None

    def compared_windows(self, context: Context, view: str) -> list[tuple[float, float]]:
        edges = self.windows(context, view)
        if self.observable == JetPt() and not context.views[view_of(view, self.classes[0])].cone:
            edges = self.bins
        return list(pairwise(edges))

    def work(self, jets: JetCounter) -> list[Work]:
        counted = sum(jets(view_of(view, name), name) for view, name in product(self.views, self.classes))
        reference = self.of_reference()
        of_reference = reference.work(jets) if reference else []
        return [*super().work(jets), Work("binned trial", counted, self.replicas), *of_reference]

    def check(self, context: Context) -> None:
        require_jets(self, context)
        super().check(context)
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
                sums = sums.beside(reference._sums(context, reference.views[number], reference_of=view))
            windows = [self._panel(context, panel, sums) for panel in range(len(self.places()))]
            views.append(records.ViewSpectra.of(view, windows, sums.unfolding))
            tests += sums.tests
        result = self._records(context).result(views, tests)
        return result.model_copy(update={"remarks": [*result.remarks, *self._on_balancing(context)]})

    def _on_balancing(self, context: Context) -> list[str]:
        if not self.balances_pt(context.views):
            return []
        pairs = [self.paired_classes(view, context.is_embedded, context.views) for view in self.views]
        targets = {embedded: target for of_view in pairs for target, embedded in reversed(of_view)}
        return [f"The jets of '{name}' are reweighted to the pT spectrum of '{to}'." for name, to in targets.items()]

    def compared(self, result: records.SpectrumResult, studies: Mapping[str, StudyResult]) -> records.SpectrumResult:
        """Tables are compared last, with all errors in."""
        return result.model_copy(update={"overlays": [overlaid(each, result, studies) for each in self.overlay]})

    def _records(self, context: Context) -> SpectrumRecords:
        errors = {name: context.exposure(name).error if self.needs_exposure() else 0.0 for name in self.classes}
        return SpectrumRecords(self, errors, self.correct.type if self.correct else None)

    def _sums(self, context: Context, view: str, reference_of: str | None = None) -> _ViewSums:
        edges = self.windows(context, view)
        entries = SpectrumEntries(self.binning(), edges)
        like = like_sums(self, context, view, entries)
        by_class = {name: self._with_divisor(context, own, name, view, False) for name, own in like.items()}
        measured = ClassSums(by_class)
        if self.correct is None:
            return _ViewSums(measured, [], [], {}, {})

        target = self.target(edges)
        seen = self.seen(target, target.observables)
        unfolding = self.unfold(context, view, target, seen)
        unfolded = unfolding.sums(entries, context)
        by_class = {name: self._with_divisor(context, own, name, view, True) for name, own in unfolded.classes.items()}
        unfolded = replace(unfolded, classes=by_class)
        corrected, verdicts = self._records(context).judged(unfolded, self.correct.tolerance, view)

        stored_pt = valid_pt = edges[0], edges[-1]
        if self.observable == JetPt():
            valid_pt = max(edges[0], self.bins[0]), min(edges[-1], self.bins[-1])
        found: dict[str, Review] = {}
        if not self._is_variation and reference_of is None:
            look = Look(entries, [self._shown(panel) for panel in range(len(self.places()))])
            found = reviews(unfolding, look, look, unfolded, self.reviewed_pt(context, valid_pt[1]), context)
        released = Released(view, self.correct, unfolding, seen, stored_pt, valid_pt, reference_of=reference_of)
        diagnostics = reports(released, found, context)
        tests = unfolding.verdicts(view) + verdicts
        return _ViewSums(measured, corrected, tests, self._responses(context, view, unfolding), diagnostics)

    def _shown(self, panel: int) -> Shown:
        unit = self.observable.unit
        return Shown(
            title=in_panel(self, panel).removeprefix(", "),
            label=f"${self.observable.symbols()[0]}$" + (f" ({unit})" if unit else ""),
            edges=self.bins,
            counts=lambda histograms: histograms[BINS][panel],
            is_yield=self.normalisation() not in ("bins", "area"),
            is_falling=self.observable == JetPt(),
        )

    def _with_divisor(self, context: Context, sums: Sums, name: str, view: str, is_corrected: bool) -> Sums:
        kind = self.yield_kind()
        if kind is None:
            return sums
        correct = self.correct if is_corrected else None
        return with_divisor(sums, divisor(context, kind, name, view_of(view, name), correct, sums.replica_count))

    def _panel(self, context: Context, panel: int, sums: _ViewSums) -> records.WindowSpectra:
        make = self._records(context)
        as_measured = make.window(panel, sums.measured, sums.measured)
        if not sums.corrected:
            return as_measured
        responses = {name: by_window[panel] for name, by_window in sums.responses.items()}
        update = {"uncorrected": as_measured.classes, "responses": responses}
        return make.window(panel, sums.corrected[panel], sums.measured).model_copy(update=update)

    def _responses(self, context: Context, view: str, unfolding: Unfolding) -> dict[str, list[records.ResponseReport]]:
        assert self.correct
        if self.observable.has_many_entries or self.against or self._is_variation:
            return {}
        calls = []
        for name, problem in unfolding.problems.items():
            names = self.correct.response_of(name), view_of(view, name), self.correct.to
            calls.append((Binned.of(problem, context), problem.target.windows, len(self.bins) - 1, *names))
        return dict(zip(unfolding.problems, context.map(response_reports, calls, "responses"), strict=True))


def _names_pt(observable: Measurable) -> bool:
    """Return whether an observable is the jet's pT, or a formula that has it."""
    if isinstance(observable, AfterGrooming):
        return _names_pt(observable.of)
    if isinstance(observable, JetExpression):
        return "anchor_pt" in parse(observable.formula).names or any(map(_names_pt, observable.observables().values()))
    return isinstance(observable, JetPt)
