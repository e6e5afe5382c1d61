"""What an unfolding says about itself."""

from typing import Any

from jqexp.results.base import Record, Vector
from jqexp.results.review import Review


class UnfoldingReport(Record):
    """One class's unfolding with the simulation `response`.

    `chi2` is that of the refolded simulation against the data after each of `chi2_iterations`, for `ndf`
    compared numbers. `weight_counts` is a histogram of log10 of the weight factors in the pT window.
    `export` is the file of unfolded jets. Measured jets were used from `detector_min_pt` (GeV), if not all were.
    `combinatorial` is the share of them that was subtracted, if mixed events measured it. `chosen` has the keys that
    the method changed by itself, along with its number of iterations.
    """

    response: str
    truth_view: str
    iterations: int | None
    chi2_iterations: list[int]
    chi2: Vector
    ndf: int
    effective_jets: float
    largest_weight: float
    weight_edges: Vector
    weight_counts: Vector
    export: str | None = None
    detector_min_pt: float | None = None
    combinatorial: float | None = None
    chosen: dict[str, Any] = {}
    review: Review | None = None
