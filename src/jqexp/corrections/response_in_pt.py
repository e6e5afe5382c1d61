"""What a simulation does to a jet's pT: its scale and resolution, the efficiencies, and the purity."""

import numpy as np

from jqexp.core.arrays import Floats, Mask, ratio
from jqexp.core.compute import Compute
from jqexp.core.events import PASSED_TRIGGER
from jqexp.core.jets import Jets
from jqexp.corrections.counted import Counted, added_pt
from jqexp.corrections.problem import Rows, Source, at_rows
from jqexp.results.review import PlottedBins, ResponseInPt, plotted_bins, rounded

# In GeV: five widths of the fluctuations in central Pb-Pb at R = 0.4, and their tail.
_ADDED_EDGES = np.arange(-75, 126, 2.5)
PieceSums = dict[str, Floats]


def response_in_pt(simulation: Source, edges: Floats, context: Compute) -> ResponseInPt:
    """Jets are matched at any stored pT here, so that the detector-level range biases neither scale nor resolution."""
    stored = Source.of(context, simulation.detector, simulation.truth, Counted(None, simulation.counted.is_embedded))
    pieces = zip(simulation.detector, simulation.truth, stored.rows, simulation.rows, strict=True)
    parts = context.map(_sums, [(*piece, edges) for piece in pieces], "the response in pT")
    sums = {name: np.sum([part[name] for part in parts], axis=0) for name in parts[0]}

    matched, squares = sums["matched"]
    effective = ratio(matched**2, squares)
    scale = ratio(sums["response"][0], matched)
    resolution = np.sqrt(np.maximum(ratio(sums["squared response"][0], matched) - scale**2, 0))
    added, added_squares = sums["added"]
    area = np.asarray(added.sum()) * np.diff(_ADDED_EDGES)
    fluctuations = plotted_bins(_ADDED_EDGES, ratio(added, area), ratio(np.sqrt(added_squares), area))
    has_trigger = not np.array_equal(sums["triggered"], sums["truth"])
    return ResponseInPt(
        matrix=rounded(ratio(sums["matrix"], matched)).tolist(),
        scale=plotted_bins(edges, scale, ratio(resolution, np.sqrt(effective))),
        resolution=plotted_bins(edges, resolution, ratio(resolution, np.sqrt(2 * effective))),
        trigger=_share(edges, sums["triggered"], sums["truth"]) if has_trigger else None,
        matched=_share(edges, sums["matched"], sums["triggered"]),
        kinematic=_share(edges, sums["in range"], sums["matched"]),
        purity=_share(edges, sums["pure"], sums["counted"]),
        fluctuations=fluctuations if sums["background"] else None,
    )


def _sums(detector: Jets, truth: Jets, stored: Rows, counted: Rows, edges: Floats) -> PieceSums:
    """Of one piece. Most are two rows, with the sum of the weights and that of their squares in each bin."""

    def binned(values: Floats, weights: Floats, bins: Floats = edges) -> Floats:
        return np.array([np.histogram(values, bins, weights=weights**power)[0] for power in (1, 2)])

    def by_truth_pt(rows: Rows, is_wanted: Mask, factor: Floats | float = 1.0) -> Floats:
        return binned(rows.truth_pt[is_wanted], (rows.weight * factor)[is_wanted])

    def by_detector_pt(is_wanted: Mask) -> Floats:
        return binned(counted.detector_pt[is_wanted], counted.weight[is_wanted])

    passed = at_rows(truth.scalars.get(PASSED_TRIGGER, np.ones(len(truth), bool)), stored.truth)
    response = ratio(stored.detector_pt, stored.truth_pt)
    matched = stored.select(stored.is_matched)
    # Above the middle of the range, no threshold selects upward fluctuations.
    added, weights = added_pt(detector, np.sqrt(edges[0] * edges[-1]))
    return {
        "truth": by_truth_pt(stored, stored.has_truth),
        "triggered": by_truth_pt(stored, stored.has_truth & passed),
        "matched": by_truth_pt(stored, stored.is_matched),
        "response": by_truth_pt(stored, stored.is_matched, response),
        "squared response": by_truth_pt(stored, stored.is_matched, response**2),
        "in range": by_truth_pt(counted, counted.is_matched),
        "counted": by_detector_pt(counted.has_detector),
        "pure": by_detector_pt(counted.is_matched),
        "matrix": np.histogram2d(matched.detector_pt, matched.truth_pt, [edges, edges], weights=matched.weight)[0],
        "added": binned(added, weights, _ADDED_EDGES),
        "background": np.array(detector.particles.background.sum()),
    }


def _share(edges: Floats, part: Floats, whole: Floats) -> PlottedBins:
    """With the binomial variance of weighted jets, ((1 - 2 e) sum_part w^2 + e^2 sum_whole w^2) / (sum_whole w)^2."""
    share = ratio(part[0], whole[0])
    variance = ratio((1 - 2 * share) * part[1] + share**2 * whole[1], whole[0] ** 2)
    return plotted_bins(edges, share, np.sqrt(np.maximum(variance, 0)))
