"""Where the information lies: bits against the constituents' pT and their distance from the axis."""

from typing import Literal

import numpy as np

from jqexp.core.arrays import Floats, Ids, ratio
from jqexp.core.jets import Jets
from jqexp.core.windows import BinEdges
from jqexp.learning.folds import Folds
from jqexp.results.information_map import InformationMapResult, ViewMap
from jqexp.statistics.calibration import cross_entropy, losses_of
from jqexp.statistics.logistic import held_out_log_odds
from jqexp.statistics.ranks import NormalRanks
from jqexp.statistics.refit import Refit
from jqexp.statistics.uncertainty import Measured
from jqexp.studies.base import Context
from jqexp.studies.comparison import ClassifyingStudy

# In jet radii.
_DISTANCES = np.array([0, 0.0625, 0.125, 0.25, 0.5, 0.75, 1])
# In jets. It keeps a cell that is nearly always empty from following the noise of its few.
_RIDGE = 10.0


class InformationMap(ClassifyingStudy):
    """Where the information lies: the bits in each cell of constituent pT and distance from the jet's axis.

    A cell's bits come from its content alone: the number of constituents and their share of the jet's pT. The last cell
    along each axis also holds what lies beyond it.
    """

    type: Literal["information_map"] = "information_map"
    constituent_pt: BinEdges = [0, 0.5, 1, 2, 5, 10, 20, 100]
    """The edges of the cells in the constituents' pT, in GeV."""
    distance: BinEdges | None = None
    """The edges of the cells in dR from the axis. Null gives six rings that end at the largest jet
    radius of the views.
    """

    def run(self, context: Context) -> InformationMapResult:
        radius = max(context.definition_of(view).radius for view in self.reported_views())
        distance = self.distance or np.round(radius * _DISTANCES, 6).tolist()
        calls = []
        for view in self.views:
            comparison = self.compare(context, view)
            content = cell_content(comparison.jets, np.array(self.constituent_pt), np.array(distance))
            calls.append((content, comparison.folds, comparison.jets.group, comparison.refit))
        maps = []
        for view, bits in zip(self.views, context.map(_bits, calls, "information maps"), strict=True):
            maps.append(ViewMap(view=view, bits=bits[:-1].points(), together=bits[-1:].estimate()))
        return InformationMapResult(
            classes=self.classes, pt=self.pt, constituent_pt=self.constituent_pt, distance=distance, maps=maps
        )


def cell_content(jets: Jets, pt_edges: Floats, distance_edges: Floats) -> Floats:
    """Cells x jets x (number of constituents, their share of the anchor's pT). The cells go row by row in pT."""
    particles = jets.particles
    rings = len(distance_edges) - 1
    cells = (len(pt_edges) - 1) * rings
    is_inside = (particles.pt >= pt_edges[0]) & (jets.dr >= distance_edges[0])
    cell = np.digitize(particles.pt, pt_edges[1:-1]) * rings + np.digitize(jets.dr, distance_edges[1:-1])
    place = (cell * len(jets) + particles.row)[is_inside]
    counts = np.bincount(place, minlength=cells * len(jets)).reshape(cells, -1)
    pt = np.bincount(place, particles.pt[is_inside], cells * len(jets)).reshape(cells, -1)
    return np.stack([counts, ratio(pt, jets.anchor_pt)], axis=-1, dtype=np.float32)


def _terms(content: Floats) -> Floats:
    """Each number's normal rank, and its square, so that a change of the spread counts too."""
    ranks = np.column_stack([NormalRanks.of(column)(column) for column in content.T])
    return np.hstack([ranks, ranks**2])


def _bits(content: Floats, folds: Folds, groups: Ids, refit: Refit) -> Measured:
    """Of each cell, and last of all together, from logistic regressions fitted to the other folds."""

    def log_odds(terms: Floats) -> Floats:
        return held_out_log_odds(terms, folds.labels, folds.weights, folds.fold, _RIDGE)

    terms = [_terms(cell) for cell in content]
    by_cell = [losses_of(log_odds(each), folds.labels) for each in terms]
    # A fit of so many terms may be too sure of itself. A calibration mends that, but blurs a sharp edge.
    odds = log_odds(np.hstack(terms))
    candidates = losses_of(odds, folds.labels), cross_entropy(odds, folds.labels, folds.weights, folds.fold)
    losses = np.array([*by_cell, min(candidates, key=lambda each: folds.weights @ each)])

    members = np.array([~folds.labels, folds.labels], np.float64)
    samples = []
    for drawn in refit.weights(folds.weights, groups):
        by_class = members * drawn
        mean_losses = ratio(losses @ by_class.T, by_class.sum(axis=1))
        samples.append(1 - mean_losses.mean(axis=1))
    return refit.measured(np.array(samples))
