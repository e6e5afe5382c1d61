"""The result of a `spectrum` study."""

from typing import Literal

from jqexp.results.base import Estimate, Matrix, Points, Record, StudyResult, Vector
from jqexp.results.unfolding import UnfoldingReport


class Spectrum(Points):
    """(1/N) dN/dx in each bin. `jets` counts the measured jets that make up N.

    `effective_jets` is (sum of w)^2 / (sum of w^2) over them.

    For a groomed observable, `untagged` is the share of untagged jets among these and them together.
    """

    jets: int
    effective_jets: float | None = None
    untagged: Estimate | None = None


class Ratio(Points):
    """One class over another. A bin with an empty denominator is not `defined`, and holds zeros."""

    numerator: str
    denominator: str
    defined: list[bool]


class ResponseReport(Record):
    """What a simulation says of the measurement, for jets in the pT window and the bins.

    `matrix[i][j]` is the weight of matched jets in detector bin i and truth bin j. `purity` is the share of
    a detector bin that came from the same truth bin and the same pT window, `stability` the share of a truth
    bin that stayed, and `efficiency` the share of a truth bin that has a match at any pT. `misses` and `fakes`
    are the shares of all truth and all detector jets without a match.
    """

    sample: str
    truth_view: str
    matrix: Matrix
    matrix_variance: Matrix
    purity: Vector
    stability: Vector
    efficiency: Vector
    misses: float
    fakes: float


class ViewSpectra(Record):
    """The classes' spectra in one view. With a correction, `uncorrected` holds them as measured.

    `response` is that of the first class.
    """

    view: str
    classes: dict[str, Spectrum]
    ratio: Ratio | None
    uncorrected: dict[str, Spectrum] | None = None
    response: ResponseReport | None = None
    unfolding: dict[str, UnfoldingReport] = {}


class SpectrumResult(ViewSpectra, StudyResult):
    """The first view's spectra, and those of any `other_views`. A `correlator`'s are (1/N) dSigma/dx."""

    type: Literal["spectrum"] = "spectrum"
    observable: str
    symbol: str
    unit: str
    correlator: bool
    correction: str | None
    edges: Vector
    other_views: list[ViewSpectra]

    def views(self) -> list[ViewSpectra]:
        return [self, *self.other_views]
