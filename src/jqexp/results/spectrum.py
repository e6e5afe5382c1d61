"""The result of a `spectrum` study."""

from typing import Literal

from jqexp.results.base import Matrix, Record, StudyResult, Vector


class Spectrum(Record):
    """(1/N) dN/dx in each bin, with the statistical covariance. `jets` counts the jets in the bins."""

    values: Vector
    stat: Vector
    syst: Vector
    covariance: Matrix
    jets: int


class Ratio(Record):
    """One class over another. A bin with an empty denominator is null, with zero covariance."""

    numerator: str
    denominator: str
    values: list[float | None]
    stat: list[float | None]
    syst: list[float | None]
    covariance: Matrix


class ResponseReport(Record):
    """What a simulation says of the measurement, for jets in the pT window and the bins.

    `matrix[i][j]` is the weight of matched jets in detector bin i and truth bin j. `purity` is the share of
    a detector bin that came from the same truth bin, `stability` the share of a truth bin that stayed, and
    `efficiency` the share of a truth bin that has a match at any pT. `misses` and `fakes` are the shares of
    all truth and all detector jets without a match.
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
    effective_jets: float


class ViewSpectra(Record):
    """The classes' spectra in one view. With a correction, `uncorrected` holds them as measured."""

    view: str
    classes: dict[str, Spectrum]
    ratio: Ratio | None
    uncorrected: dict[str, Spectrum] | None = None
    response: ResponseReport | None = None


class SpectrumResult(ViewSpectra, StudyResult):
    """The first view's spectra, and those of any `other_views`."""

    type: Literal["spectrum"] = "spectrum"
    observable: str
    symbol: str
    unit: str
    correction: str | None
    edges: Vector
    other_views: list[ViewSpectra]

    def views(self) -> list[ViewSpectra]:
        return [self, *self.other_views]
