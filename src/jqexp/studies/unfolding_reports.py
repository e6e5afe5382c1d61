"""What an unfolding says about itself."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from jqexp.core.arrays import Floats, ratio
from jqexp.corrections.errors.unfolded import UnfoldedPiece
from jqexp.corrections.problem import Source
from jqexp.results.review import Review
from jqexp.results.unfolding import UnfoldingReport
from jqexp.statistics.bootstrap import effective_from_sums
from jqexp.studies.base import Context
from jqexp.studies.released import Released

# Of log10 of a factor over the mean one.
_WEIGHT_EDGES = np.linspace(-2, 2, 41)
Range = tuple[float, float]


def reports(released: Released, reviews: Mapping[str, Review], context: Context) -> dict[str, UnfoldingReport]:
    """Each class's diagnostics. The unfolding joins the study's release if the correction asks for that."""
    unfolding = released.unfolding
    correct = released.correct
    exports = context.release(released) if correct.export else {}
    calls = [(unfolded.central().pieces(), released.stored_pt) for unfolded in unfolding.classes.values()]
    weights = context.map(_weight_statistics, calls, "unfolded weights")
    found = {}
    for (name, unfolded), of_weights in zip(unfolding.classes.items(), weights, strict=True):
        convergence = unfolded.convergence
        detector_pt = unfolded.simulation.counted.pt
        found[name] = UnfoldingReport(
            response=correct.response_of(name),
            truth_view=correct.to,
            iterations=convergence.iterations if convergence else None,
            chi2_iterations=list(convergence.chi2) if convergence else [],
            chi2=list(convergence.chi2.values()) if convergence else [],
            ndf=convergence.ndf if convergence else 0,
            export=exports.get(name),
            chosen=convergence.settings if convergence else {},
            review=reviews.get(name),
            detector_min_pt=detector_pt[0] if detector_pt else None,
            combinatorial=_combinatorial_share(unfolding.problems[name].data),
            **of_weights,
        )
    return found


def _combinatorial_share(data: Source) -> float | None:
    if not data.mixed_pieces:
        return None
    measured, subtracted = np.sum([np.bincount(rows.is_mixed, rows.weight, 2) for rows in data], axis=0)
    return abs(float(ratio(subtracted, measured)))


def _in_range(pieces: list[UnfoldedPiece], pt: Range) -> Iterator[tuple[Floats, Floats]]:
    """The prior and the factor of each piece's truth jets."""
    for piece in pieces:
        rows = piece.rows.load()
        is_inside = rows.has_truth & (rows.truth_pt >= pt[0]) & (rows.truth_pt < pt[1])
        yield rows.weight[is_inside], piece.nominal_factors()[is_inside]


def _weight_statistics(pieces: list[UnfoldedPiece], pt: Range) -> dict[str, Any]:
    """The fields of the report that describe the weights."""
    prior_total = total = squares = 0.0
    for prior, factors in _in_range(pieces, pt):
        prior_total += prior.sum()
        total += float(prior @ factors)
        squares += np.sum((prior * factors) ** 2)
    counts = np.zeros(len(_WEIGHT_EDGES) - 1)
    largest = 0.0
    for _, factors in _in_range(pieces, pt):
        relative = ratio(factors * prior_total, np.array(total))
        largest = max(largest, relative.max(initial=0))
        bounded = np.clip(relative, 10 ** _WEIGHT_EDGES[0], 10 ** _WEIGHT_EDGES[-1])
        counts += np.histogram(np.log10(bounded), _WEIGHT_EDGES)[0]
    return {
        "effective_jets": effective_from_sums(total, squares),
        "largest_weight": largest,
        "weight_edges": _WEIGHT_EDGES.tolist(),
        "weight_counts": counts.tolist(),
    }
