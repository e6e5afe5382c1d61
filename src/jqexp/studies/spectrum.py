"""Per-jet distributions of an observable, as measured or corrected, and the ratio of two classes."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, field_validator

from jqexp.core.arrays import Floats, ratio
from jqexp.core.errors import InputError
from jqexp.core.plugins import chosen_from
from jqexp.corrections.base import Correction
from jqexp.corrections.response import Binning
from jqexp.observables.base import Observable
from jqexp.results import spectrum as records
from jqexp.statistics.bootstrap import covariance, spread
from jqexp.studies.base import Context, Need, Study
from jqexp.studies.migrations import Migrations

_LOW_PURITY = 0.5


@dataclass(frozen=True)
class Density:
    """A spectrum in row 0 and its replicas below, the same under other assumptions, and the jets in it."""

    samples: Floats
    alternative: Floats
    jets: int

    def record(self) -> records.Spectrum:
        return records.Spectrum(
            values=self.samples[0].tolist(),
            stat=spread(self.samples).tolist(),
            syst=np.abs(self.alternative - self.samples[0]).tolist(),
            covariance=covariance(self.samples).tolist(),
            jets=self.jets,
        )


class Spectrum(Study):
    """(1/N) dN/dx in `bins`, with N the jets inside them. The ratio is the first class over the second."""

    type: Literal["spectrum"] = "spectrum"
    observable: Annotated[Observable, chosen_from("observable")]
    bins: Annotated[list[float], Field(min_length=2, max_length=201)]
    correct: Annotated[Correction, chosen_from("correction")] | None = None

    @field_validator("bins")
    @classmethod
    def _increasing(cls, edges: list[float]) -> list[float]:
        if any(low >= high for low, high in pairwise(edges)):
            raise ValueError("bin edges must increase")
        return edges

    def particle_fields(self) -> set[str]:
        return self.observable.particle_fields()

    def needs(self) -> list[Need]:
        simulated = [*self.views, self.correct.to] if self.correct else []
        fields, sample = self.particle_fields(), self.correct.response if self.correct else ""
        return super().needs() + [Need(sample, view, fields, ("correct", "correct")) for view in simulated]

    def check(self, context: Context) -> None:
        for view in self.views:
            migrations = self._migrations(context, view)
            for sample in self.classes:
                self._check_class(context, sample, view, migrations)

    def _check_class(self, context: Context, sample: str, view: str, migrations: Migrations | None) -> None:
        jets, binning = context.jets(sample, view, self.pt), self._binning(context)
        values = self.observable(jets)
        measured = np.bincount(binning.cells(jets.anchor_pt, values), jets.weight, len(binning))[binning.reported]
        if measured.sum() <= 0:
            raise InputError(
                f"no jet of sample '{sample}' in view '{view}' lies within the bins; "
                f"{self.observable.title()} runs from {values.min():.3g} to {values.max():.3g}"
            )
        if migrations is None or self.correct is None:
            return
        if np.isin(jets.group, migrations.groups).any():
            raise InputError(
                f"'{sample}' and the response '{self.correct.response}' hold the same events; use an "
                "independent simulation, or a sample's .even half as data and its .odd half as response"
            )
        response = migrations.response(migrations.weights)
        detector, truth = response.detector[binning.reported], response.truth[binning.reported]
        for empty in np.flatnonzero(((measured != 0) | (truth != 0)) & ((detector <= 0) | (truth <= 0))):
            raise InputError(
                f"the response '{self.correct.response}' has no jets at one of its levels in the bin from "
                f"{self.bins[empty]:g} to {self.bins[empty + 1]:g}; widen that bin, or simulate more events"
            )

    def run(self, context: Context) -> records.SpectrumResult:
        first, *others = views = [self._spectra(context, view) for view in self.views]
        return records.SpectrumResult(
            **dict(first),
            other_views=others,
            pt=self.pt,
            observable=self.observable.title(),
            symbol=self.observable.symbol,
            unit=self.observable.unit,
            correction=self.correct.type if self.correct else None,
            edges=self.bins,
            remarks=[remark for spectra in views for remark in _remarks(spectra)],
        )

    def _binning(self, context: Context) -> Binning:
        return Binning.around(self.pt or (context.definition.min_pt, np.inf), np.array(self.bins))

    def _migrations(self, context: Context, view: str) -> Migrations | None:
        if self.correct is None:
            return None
        detector, truth = (context.jets(self.correct.response, name, None) for name in (view, self.correct.to))
        return Migrations.of(detector, truth, self.observable, self._binning(context), context.definition.radius)

    def _spectra(self, context: Context, view: str) -> records.ViewSpectra:
        migrations = self._migrations(context, view)
        measured, final = {}, {}
        for sample in self.classes:
            measured[sample], final[sample] = self._densities(context, sample, view, migrations)
        correct = self.correct
        return records.ViewSpectra(
            view=view,
            classes={sample: density.record() for sample, density in final.items()},
            ratio=_ratio(final) if len(final) > 1 else None,
            uncorrected={sample: density.record() for sample, density in measured.items()} if correct else None,
            response=migrations.report(correct.response, correct.to) if migrations and correct else None,
        )

    def _densities(
        self, context: Context, sample: str, view: str, migrations: Migrations | None
    ) -> tuple[Density, Density]:
        """A class as measured, and after any correction. Both classes meet the same response replicas."""
        binning, bootstrap = self._binning(context), self.bootstrap(context)
        jets = context.jets(sample, view, None if migrations else self.pt)
        cells = binning.cells(jets.anchor_pt, self.observable(jets))
        count = int(np.isin(cells, binning.reported).sum())
        histograms: Floats = np.array(
            [np.bincount(cells, drawn, len(binning)) for drawn in bootstrap.weights(jets.weight, jets.group)]
        )

        def density(weights: Floats) -> Floats:
            inside = weights[..., binning.reported]
            return ratio(inside, inside.sum(axis=-1, keepdims=True)) / np.diff(self.bins)

        measured = Density(density(histograms), density(histograms[0]), count)
        if migrations is None or self.correct is None:
            return measured, measured
        corrected = np.array(list(map(self.correct, histograms, migrations.responses(bootstrap))))
        alternative = self.correct.alternative(histograms[0], migrations.response(migrations.weights))
        return measured, Density(density(corrected), density(alternative), count)


def _ratio(densities: dict[str, Density]) -> records.Ratio:
    (numerator, top), (denominator, bottom), *_ = densities.items()
    defined = bottom.samples[0] > 0
    value = ratio(top.samples[0], bottom.samples[0])
    # Linear propagation, since a replica of a thin bin can be empty.
    samples = value + ratio(top.samples - value * bottom.samples, bottom.samples[0])

    def where_defined(values: Floats) -> list[float | None]:
        return [float(number) if known else None for number, known in zip(values, defined, strict=True)]

    return records.Ratio(
        numerator=numerator,
        denominator=denominator,
        values=where_defined(value),
        stat=where_defined(spread(samples)),
        syst=where_defined(np.abs(ratio(top.alternative, bottom.alternative) - value)),
        covariance=covariance(samples).tolist(),
    )


def _remarks(spectra: records.ViewSpectra) -> list[str]:
    remarks = [
        f"'{sample}' has empty bins in view '{spectra.view}', whose error of zero is no limit."
        for sample, spectrum in spectra.classes.items()
        if 0 in spectrum.values
    ]
    if spectra.response and (purity := np.median(spectra.response.purity)) < _LOW_PURITY:
        remarks.append(
            f"The median purity in view '{spectra.view}' is {purity:.0%}, so the corrected spectra lean on "
            f"the simulation '{spectra.response.sample}'. Quote them with their systematic error."
        )
    return remarks
