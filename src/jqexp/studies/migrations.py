"""A simulated sample's jets at two levels, joined and put in cells."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from jqexp.core.arrays import Array, Floats, Ids, Ints, ratio
from jqexp.core.jets import Jets
from jqexp.corrections.response import Binning, Response
from jqexp.observables.base import Observable
from jqexp.reconstruction.matching import match
from jqexp.results.spectrum import ResponseReport
from jqexp.statistics.bootstrap import Bootstrap, effective_size

MATCH_DISTANCE = 0.6
"""In units of the jet radius."""


@dataclass(frozen=True)
class Migrations:
    """The outer join of two views: each pair's cell at both levels (-1 for no jet), weight and event."""

    binning: Binning
    detector: Ints
    truth: Ints
    weights: Floats
    groups: Ids

    @classmethod
    def of(cls, detector: Jets, truth: Jets, observable: Observable, binning: Binning, radius: float) -> "Migrations":
        seen, true = match(detector, truth, MATCH_DISTANCE * radius)

        def cells(jets: Jets, index: Ints) -> Ints:
            return np.where(index < 0, -1, binning.cells(jets.anchor_pt, observable(jets))[index])

        def of_event(name: str) -> Array:
            return np.where(seen < 0, getattr(truth, name)[true], getattr(detector, name)[seen])

        return cls(binning, cells(detector, seen), cells(truth, true), of_event("weight"), of_event("group"))

    def response(self, weights: Floats) -> Response:
        return Response.of(self.detector, self.truth, weights, len(self.binning))

    def responses(self, bootstrap: Bootstrap) -> Iterator[Response]:
        """The response, then its replicas."""
        return map(self.response, bootstrap.weights(self.weights, self.groups))

    def report(self, sample: str, truth_view: str) -> ResponseReport:
        response, bins = self.response(self.weights), self.binning.reported
        matrix, detector, truth = (
            response.matched[np.ix_(bins, bins)],
            response.detector[bins],
            response.truth[bins],
        )
        return ResponseReport(
            sample=sample,
            truth_view=truth_view,
            matrix=matrix.tolist(),
            matrix_variance=self.response(self.weights**2).matched[np.ix_(bins, bins)].tolist(),
            purity=ratio(np.diag(matrix), detector).tolist(),
            stability=ratio(np.diag(matrix), truth).tolist(),
            efficiency=ratio(truth - response.misses[bins], truth).tolist(),
            misses=response.misses[bins].sum() / truth.sum(),
            fakes=response.fakes[bins].sum() / detector.sum(),
            effective_jets=effective_size(self.weights[np.isin(self.truth, bins)]),
        )
