"""The result of a `spectrum` study."""

from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import model_validator

from jqexp.results.base import Estimate, Matrix, Name, Points, Record, StudyResult, Vector
from jqexp.results.unfolding import UnfoldingReport

if TYPE_CHECKING:
    import hist
    import pandas as pd

Normalisation = Literal["bins", "jets", "events", "tags", "cross_section", "area"]
RATIO = "ratio"


class BinnedPoints(Points):
    """A value in each bin. `global_error` is the exposure's: relative, common to all bins, and not part of `syst`."""

    edges: Vector
    global_error: float = 0.0

    def has_values(self) -> list[bool]:
        """Of each bin. An empty one has none, nor has a blind one."""
        return [bool(abs(value) > 0) for value in self.values]

    def total_covariance(self) -> NDArray[np.float64]:
        """Statistical, systematic and global."""
        shift = self.global_error * np.array(self.values)
        return np.add(self.covariance, self.syst_covariance) + np.outer(shift, shift)

    def to_hist(self) -> "hist.Hist":
        """The values as they are published, not counts. The variances are the statistical ones."""
        import hist

        filled = hist.Hist(hist.axis.Variable(self.edges), storage=hist.storage.Weight())
        filled[...] = np.column_stack([self.values, np.square(self.stat)])
        return filled

    def to_frame(self) -> "pd.DataFrame":
        frame = super().to_frame()
        frame.insert(0, "low", self.edges[:-1])
        frame.insert(1, "high", self.edges[1:])
        return frame


class Spectrum(BinnedPoints):
    """dN/dx in each bin, normalised as the study says. `jets` counts the measured jets in the bins.

    Where the spectrum is per jet in the pT window, it counts all of those. `effective_jets` is
    (sum of w)^2 / (sum of w^2) over the same jets. Both are null for a blind class, and in a spectrum from a release.

    For a groomed observable, `untagged` is the share of untagged jets among them and those in the bins together.
    For the angle to an event plane, `flow` is the jets' v_n.
    """

    jets: int | None
    effective_jets: float | None = None
    untagged: Estimate | None = None
    flow: Estimate | None = None


class Ratio(BinnedPoints):
    """One class over another. A bin whose denominator is not positive is not `defined`, and holds zeros."""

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
    view: str | None = None
    truth_view: str
    matrix: Matrix
    matrix_variance: Matrix
    purity: Vector
    stability: Vector
    efficiency: Vector
    misses: float
    fakes: float


class WindowSpectra(Record):
    """The classes' spectra in one pT window. With a correction, `uncorrected` holds them as measured.

    In a spectrum against a second observable, they are those of one `slice` in that.
    """

    pt: tuple[float, float] | None
    classes: dict[str, Spectrum]
    ratio: Ratio | None
    uncorrected: dict[str, Spectrum] | None = None
    responses: dict[str, ResponseReport] = {}
    slice: tuple[float, float] | None = None

    def name_in_list(self) -> Name:
        return (f"pT {self.pt}", *([f"slice {self.slice}"] if self.slice else []))

    def named(self) -> dict[str, BinnedPoints]:
        """The classes, and their ratio."""
        return {**self.classes, **({RATIO: self.ratio} if self.ratio else {})}


class Against(Record):
    """A spectrum's second observable, and the `edges` of its slices. It `slices_entries`, or else whole jets."""

    observable: str
    symbol: str
    unit: str
    edges: Vector
    slices_entries: bool


class Overlaid(Record):
    """A table beside the spectrum `of`, in the first view's window with this number, and in the bins that both have.

    `values` and `errors` are the table's, and `own_values` and `own_errors` the spectrum's. Errors are total ones.
    `chi2` is from the sum of both covariances, with the table's `correlated` sources, and `diagonal_chi2` from its
    diagonal. Neither has the table's `unused_bins`.
    """

    label: str
    of: str
    window: int
    source: str
    theory: bool
    low: Vector
    high: Vector
    values: Vector
    errors: Vector
    own_values: Vector
    own_errors: Vector
    correlated: list[str]
    chi2: float
    ndf: int
    diagonal_chi2: float
    unused_bins: int


class ViewSpectra(Record):
    """The `windows` of one view. `classes`, `ratio` and `uncorrected` repeat the first window's.

    `response` repeats that of the first class there.
    """

    view: str
    classes: dict[str, Spectrum]
    ratio: Ratio | None
    uncorrected: dict[str, Spectrum] | None = None
    response: ResponseReport | None = None
    unfolding: dict[str, UnfoldingReport] = {}
    windows: list[WindowSpectra]

    @classmethod
    def of(
        cls, view: str, windows: list[WindowSpectra], unfolding: dict[str, UnfoldingReport] | None = None
    ) -> "ViewSpectra":
        first = windows[0]
        return cls(
            view=view,
            classes=first.classes,
            ratio=first.ratio,
            uncorrected=first.uncorrected,
            response=next(iter(first.responses.values()), None),
            unfolding=unfolding or {},
            windows=windows,
        )

    def name_in_list(self) -> Name:
        return (self.view,)

    def pt_range(self) -> tuple[float, float] | None:
        """Of all windows together."""
        first = self.windows[0].pt
        last = self.windows[-1].pt
        return (first[0], last[1]) if first and last else None


class SpectrumResult(ViewSpectra, StudyResult):
    """The first view's spectra, and those of any `other_views`. A `correlator`'s are of dSigma/dx.

    `pt` is the first window. `definition` has all keys of its observables and of its cut. A groomed observable's tagged
    jets start at `least_tagged`. If it is `counted`, each entry of a correlator has the weight 1.
    """

    type: Literal["spectrum"] = "spectrum"
    observable: str
    symbol: str
    unit: str
    correlator: bool
    normalise: Normalisation
    correction: str | None
    edges: Vector
    other_views: list[ViewSpectra]
    against: Against | None = None
    definition: dict[str, Any] = {}
    least_tagged: float | None = None
    counted: bool = False
    overlays: list[Overlaid] = []

    @model_validator(mode="before")
    @classmethod
    def _migrated(cls, stored: Any) -> Any:
        """A result that was stored without `windows` has one, and is per jet."""
        if not isinstance(stored, dict) or "windows" in stored:
            return stored
        others = [_with_window(view, stored) for view in stored["other_views"]]
        normalise = "jets" if stored["correlator"] else "bins"
        return _with_window(stored, stored) | {"other_views": others, "normalise": normalise}

    def differs_from(self, other: "SpectrumResult") -> str | None:
        """Why the two are not spectra of one thing, if they are not."""
        if self.observable != other.observable:
            return f"one is of {self.observable} and the other of {other.observable}"
        if self.normalise != other.normalise:
            return f"one is normalised to {self.normalise} and the other to {other.normalise}"
        if self.selection != other.selection:
            return "their tags or cuts differ"
        if self.against != other.against:
            return "they are not against the same observable"
        # A result that was stored without a definition is of one observable, with no cut.
        plain = {"where": None, "reference": None}
        own, theirs = self.definition or plain, other.definition or plain
        for key in own.keys() & theirs.keys():
            if own[key] != theirs[key]:
                return f"they differ in '{key}'"
        return None

    def views(self) -> list[ViewSpectra]:
        return [self, *self.other_views]

    def name_of(self, record: Record, place: Name) -> Name:
        """A view goes by its name alone, whether or not it is the first."""
        return (record.view,) if isinstance(record, ViewSpectra) else place


def _with_window(view: dict[str, Any], study: dict[str, Any]) -> dict[str, Any]:
    edges = {"edges": study["edges"]}
    spectra = {
        "classes": {name: each | edges for name, each in view["classes"].items()},
        "ratio": view["ratio"] and view["ratio"] | edges,
        "uncorrected": view.get("uncorrected") and {name: each | edges for name, each in view["uncorrected"].items()},
    }
    responses = {next(iter(view["classes"])): view["response"]} if view.get("response") else {}
    return view | spectra | {"windows": [spectra | {"pt": study["pt"], "responses": responses}]}
