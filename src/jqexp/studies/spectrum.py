"""Per-jet distributions of an observable, as measured or corrected, and the ratio of two classes."""

from itertools import pairwise
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, field_validator, model_validator

from jqexp.core.arrays import Floats, ratio
from jqexp.core.errors import InputError
from jqexp.core.jets import Jets
from jqexp.core.plugins import chosen_from, error_at
from jqexp.corrections.binned import Cells
from jqexp.corrections.problem import Measurement, Problem
from jqexp.corrections.response import Binning
from jqexp.observables.base import UNTAGGED, Correlator, CorrelatorBins, NotBasis, Observable
from jqexp.observables.shapes import JetPt
from jqexp.results import spectrum as records
from jqexp.results.base import Verdict
from jqexp.statistics.bootstrap import effective_size
from jqexp.statistics.uncertainty import element
from jqexp.studies.base import Context
from jqexp.studies.summaries import Summaries, Sums, coarse_shares, one_hot, summed
from jqexp.studies.unfolding import CorrectableStudy

_LOW_PURITY = 0.5
# A class's sums are its weight in each bin, then that of its untagged jets, then that of all other jets.
_BINS, _UNTAGGED = slice(None, -2), -2


class Spectrum(CorrectableStudy):
    """(1/N) dN/dx in `bins`, with N the jets inside them. The ratio is the first class over the second.

    A correlator's spectrum is per jet in the pT window.
    """

    type: Literal["spectrum"] = "spectrum"
    observable: Annotated[Observable | Correlator, chosen_from("observable", "correlator"), NotBasis]
    bins: Annotated[list[float], Field(min_length=2, max_length=101)]

    @field_validator("bins")
    @classmethod
    def _increasing(cls, edges: list[float]) -> list[float]:
        if any(low >= high for low, high in pairwise(edges)):
            raise ValueError("bin edges must increase")
        return edges

    @model_validator(mode="after")
    def _can_be_corrected(self) -> Self:
        if isinstance(self.observable, Correlator) and self.correct and not self.correct.unbinned:
            raise error_at(("correct",), "a jet has no single bin in a correlator; correct it with omnifold")
        return self

    def measured(self) -> list[list[Observable]]:
        observable = self.observable
        return [
            [
                CorrelatorBins(correlator=observable, edges=self.bins)
                if isinstance(observable, Correlator)
                else observable
            ]
        ]

    @property
    def _has_untagged_bin(self) -> bool:
        return isinstance(self.observable, Observable) and self.observable.groomed and self.bins[0] > UNTAGGED / 2

    def _summarise(self, jets: Jets) -> Any:
        if isinstance(self.observable, Correlator):
            return np.vstack([self.observable.histograms(jets, np.array(self.bins)).T, 0 * jets.pt, 1 + 0 * jets.pt])
        values, count = self.observable(jets), len(self.bins) - 1
        cells = np.digitize(values, self.bins) - 1
        outside = np.where((values == UNTAGGED) & self._has_untagged_bin, count, count + 1)
        return one_hot(np.where((cells < 0) | (cells >= count), outside, cells), count + 2)

    def _density(self, sums: Floats) -> Floats:
        total = sums[-1] if isinstance(self.observable, Correlator) else sums[_BINS].sum()
        return ratio(sums[_BINS], total) / np.diff(self.bins)

    def _measurement(self, context: Context) -> Measurement:
        window, observable = self.pt or (context.definition.min_pt, np.inf), self.observable
        binning = Binning.around(window, np.array([*[UNTAGGED / 2] * self._has_untagged_bin, *self.bins]))
        values = JetPt() if isinstance(observable, Correlator) else observable
        return Measurement(values, binning, self.measured()[0])

    def check(self, context: Context) -> None:
        super().check(context)
        for view in self.views:
            for name in self.classes:
                measured = self._weight_in_bins(context, name, view)
                if measured.sum() <= 0:
                    raise InputError(f"no jet of sample '{name}' in view '{view}' lies within the bins")
                if self.correct:
                    self._require_response(context, name, view, measured)

    def _weight_in_bins(self, context: Context, sample: str, view: str) -> Floats:
        jets = context.jets(sample, view, self.pt)
        return (self._summarise(jets) @ jets.weight)[_BINS]

    def _require_response(self, context: Context, name: str, view: str, measured: Floats) -> None:
        assert self.correct
        response = self.correct.response_of(name)
        detector, truth = (self._weight_in_bins(context, response, level) for level in (view, self.correct.to))
        factors_fail = (detector <= 0) & (truth != 0) & (self.correct.type == "bin_by_bin")
        for empty in np.flatnonzero(factors_fail | ((measured != 0) & (detector <= 0))):
            raise InputError(
                f"the response '{response}' has no detector-level jets in the bin from {self.bins[empty]:g} to "
                f"{self.bins[empty + 1]:g}; widen that bin, or simulate more events"
            )

    def run(self, context: Context) -> records.SpectrumResult:
        views, tests = zip(*(self._view(context, view) for view in self.views), strict=True)
        observable = self.observable
        return records.SpectrumResult(
            **dict(views[0]),
            other_views=list(views[1:]),
            pt=self.pt,
            observable=observable.title(),
            symbol=observable.latex if isinstance(observable, Correlator) else observable.symbols()[0],
            unit="" if isinstance(observable, Correlator) else observable.unit,
            correlator=isinstance(observable, Correlator),
            correction=self.correct.type if self.correct else None,
            edges=self.bins,
            tests=[verdict for each in tests for verdict in each],
            remarks=[remark for spectra in views for remark in self._remarks(spectra)],
        )

    def _view(self, context: Context, view: str) -> tuple[records.ViewSpectra, list[Verdict]]:
        sums, counted = {}, {}
        for name in self.classes:
            jets = context.jets(name, view, self.pt)
            matrix = self._summarise(jets)
            sums[name] = Sums(summed(matrix, self.bootstrap(context).weights(jets.weight, jets.group)))
            if isinstance(self.observable, Correlator):
                counted[name] = jets.weight
            else:
                counted[name] = jets.weight[np.ravel(matrix[_BINS].sum(axis=0)) > 0]
        measured = Summaries(sums, split=False)
        spectra = records.ViewSpectra(view=view, classes=self._spectra(measured, counted), ratio=self._ratio(measured))
        if self.correct is None:
            return spectra, []
        measurement = self._measurement(context)
        unfolding = self.unfold(context, view, measurement)
        corrected, tests = unfolding.summaries(self._summarise, lambda sums: coarse_shares(sums[_BINS]), view)
        update = {
            "classes": self._spectra(corrected, counted),
            "ratio": self._ratio(corrected),
            "uncorrected": spectra.classes,
            "response": self._response(unfolding.problems[self.classes[0]], measurement),
            "unfolding": unfolding.reports(context),
        }
        return spectra.model_copy(update=update), tests

    def _spectra(self, summaries: Summaries, counted: dict[str, Floats]) -> dict[str, records.Spectrum]:
        """`counted` are the weights of each class's measured jets that make up N."""

        def spectrum(name: str) -> records.Spectrum:
            density = summaries.measure(lambda sums: self._density(sums[name]))
            share = summaries.measure(lambda sums: ratio(sums[name][[_UNTAGGED]], sums[name][:-1].sum()))
            untagged = element(share, 0) if self._has_untagged_bin else None
            effective = effective_size(counted[name])
            return records.Spectrum(
                **dict(density), jets=len(counted[name]), effective_jets=effective, untagged=untagged
            )

        return {name: spectrum(name) for name in self.classes}

    def _ratio(self, summaries: Summaries) -> records.Ratio | None:
        if len(self.classes) < 2:
            return None
        top, bottom = self.classes[:2]
        above, below = (self._density(summaries.nominal[name]) for name in (top, bottom))
        value = ratio(above, below)

        def quotient(sums: Any) -> Floats:
            # A replica of a thin bin can be empty, so the denominator is kept from falling below half its value.
            numerator, denominator = self._density(sums[top]), self._density(sums[bottom])
            return value + ratio(
                numerator - value * denominator, np.where(below > 0, np.maximum(denominator, below / 2), 0)
            )

        measured = summaries.measure(quotient)
        return records.Ratio(**dict(measured), numerator=top, denominator=bottom, defined=(below > 0).tolist())

    def _response(self, problem: Problem, measurement: Measurement) -> records.ResponseReport | None:
        assert self.correct
        if isinstance(self.observable, Correlator):
            return None
        cells, bins = Cells.of(problem, measurement), measurement.binning.reported[self._has_untagged_bin :]
        response, variance = (cells.count(problem.weights(), power).response for power in (1, 2))
        matrix, detector, truth = response.matched[np.ix_(bins, bins)], response.detector[bins], response.truth[bins]
        return records.ResponseReport(
            sample=self.correct.response_of(self.classes[0]),
            truth_view=self.correct.to,
            matrix=matrix.tolist(),
            matrix_variance=variance.matched[np.ix_(bins, bins)].tolist(),
            purity=ratio(np.diag(matrix), detector).tolist(),
            stability=ratio(np.diag(matrix), truth).tolist(),
            efficiency=ratio(truth - response.misses[bins], truth).tolist(),
            misses=float(ratio(response.misses[bins].sum(), truth.sum())),
            fakes=float(ratio(response.fakes[bins].sum(), detector.sum())),
        )

    def _remarks(self, spectra: records.ViewSpectra) -> list[str]:
        remarks = [
            f"'{sample}' has empty bins in view '{spectra.view}', whose error of zero is no limit."
            for sample, spectrum in spectra.classes.items()
            if 0 in spectrum.values
        ]
        by_bin = self.correct is not None and self.correct.type == "bin_by_bin"
        if by_bin and spectra.response and (purity := np.median(spectra.response.purity)) < _LOW_PURITY:
            remarks.append(
                f"The median purity in view '{spectra.view}' is {purity:.0%}, so bin-by-bin factors lean on the "
                f"simulation '{spectra.response.sample}'. Quote the systematic error, or use bayes or omnifold."
            )
        return remarks
