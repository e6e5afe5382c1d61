"""From a spectrum's sums to its records. A run and an unbinned release both end here."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from jqexp.core.arrays import Floats, ratio
from jqexp.corrections.errors.propagation import ClassSums
from jqexp.observables.directions import PlaneAngle
from jqexp.observables.jet_parts import Fragmentation, LundPlane, Subjets
from jqexp.results import spectrum as records
from jqexp.results.base import Verdict
from jqexp.statistics.bootstrap import effective_from_sums
from jqexp.statistics.sums import SQUARED, UNWEIGHTED, Histograms
from jqexp.statistics.uncertainty import Measured
from jqexp.studies.densities import JETS, Densities
from jqexp.studies.spectrum_checks import in_panel, remarks
from jqexp.studies.spectrum_keys import SpectrumKeys, least_tagged


@dataclass(frozen=True)
class SpectrumRecords:
    """`global_errors` are those of the classes' exposures, and `correction` is the method's type."""

    keys: SpectrumKeys
    global_errors: Mapping[str, float]
    correction: str | None

    def densities(self, panel: int) -> Densities:
        keys = self.keys
        scales = {name: keys.reference.scale_of(name) for name in keys.classes} if keys.reference else None
        return Densities(panel, keys.bins, keys.normalisation(), scales)

    def judged(self, unfolded: ClassSums, tolerance: float, view: str) -> tuple[list[ClassSums], list[Verdict]]:
        """For each panel the sums with only the closure tests that enter its error, and the verdicts of all."""
        by_panel = []
        tests = []
        for panel in range(len(self.keys.places())):
            prefix = view + in_panel(self.keys, panel)
            sums, verdicts = _sized(unfolded, panel).judged(self.densities(panel).shares, tolerance, prefix)
            by_panel.append(sums)
            tests += verdicts
        return by_panel, tests

    def window(self, panel: int, sums: ClassSums, measured: ClassSums | None) -> records.WindowSpectra:
        """From these `sums`. Jets are counted as they were `measured`, if that is known."""
        keys = self.keys
        densities = self.densities(panel)

        def spectrum(name: str) -> records.Spectrum:
            def measure(function: Callable[[Histograms], Floats]) -> Measured:
                return sums.measure(lambda classes: function(densities.net(classes, name)))

            jets = effective_jets = None
            if measured:
                own = measured.classes[name]
                counter = replace(densities, normalise="jets") if keys.observable.has_many_entries else densities
                jets = round(counter.counted(next(own.of_kind(UNWEIGHTED))))
                squares = counter.counted(next(own.of_kind(SQUARED)))
                effective_jets = effective_from_sums(counter.counted(own.nominal), squares)
            return records.Spectrum(
                **dict(measure(densities.density).points()),
                edges=keys.bins,
                global_error=self.global_errors[name],
                jets=jets,
                effective_jets=effective_jets,
                untagged=measure(densities.untagged_share).estimate() if keys.has_untagged_bin() else None,
                flow=measure(densities.flow).estimate() if isinstance(keys.observable, PlaneAngle) else None,
            )

        pt, part = keys.places()[panel]
        quotient = self._ratio(densities, sums) if len(keys.classes) > 1 else None
        classes = {name: spectrum(name) for name in keys.classes}
        return records.WindowSpectra(pt=pt, slice=part, classes=classes, ratio=quotient)

    def _ratio(self, densities: Densities, sums: ClassSums) -> records.Ratio:
        top, bottom = self.keys.classes[:2]
        nominal = densities.net(sums.nominal, top), densities.net(sums.nominal, bottom)
        quotient = sums.measure(
            lambda classes: densities.quotient(densities.net(classes, top), densities.net(classes, bottom), nominal)
        )
        return records.Ratio(
            **dict(quotient.points()),
            edges=self.keys.bins,
            global_error=np.hypot(self.global_errors[top], self.global_errors[bottom]),
            numerator=top,
            denominator=bottom,
            defined=(densities.density(nominal[1]) > 0).tolist(),
        )

    def result(self, views: Sequence[records.ViewSpectra], tests: list[Verdict]) -> records.SpectrumResult:
        keys = self.keys
        observable = keys.observable
        return records.SpectrumResult(
            **dict(views[0]),
            other_views=list(views[1:]),
            pt=views[0].windows[0].pt,
            observable=observable.title(),
            symbol=observable.symbols()[0],
            unit=observable.unit,
            correlator=observable.has_many_entries,
            counted=isinstance(observable, Fragmentation | Subjets | LundPlane),
            normalise=keys.normalisation(),
            correction=self.correction,
            edges=keys.bins,
            against=self._against(),
            definition=keys.definition(),
            least_tagged=least_tagged(observable),
            tests=tests,
            remarks=[remark for spectra in views for remark in remarks(keys, spectra, self.correction)],
        )

    def _against(self) -> records.Against | None:
        against = self.keys.against
        if against is None:
            return None
        second = against.observable
        return records.Against(
            observable=second.title(),
            symbol=second.symbols()[0],
            unit=second.unit,
            edges=against.bins,
            slices_entries=second.has_many_entries,
        )


def _sized(sums: ClassSums, panel: int) -> ClassSums:
    """With each test's pseudo-data scaled to their class's yield in this panel, as a yield's bias needs."""
    closures = []
    for closure in sums.closures:
        of_class = sums.classes[closure.test.of_class].nominal[JETS][panel]
        closures.append(closure.scaled(float(ratio(of_class, closure.truth.nominal[JETS][panel]))))
    return replace(sums, closures=closures)
