"""From tables of observables to the features in which weights are log-linear."""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri
from scipy.stats import rankdata

from jqexp.core.arrays import Floats, Mask
from jqexp.corrections.rows import Features, Weights

_HINGED_COLUMNS = 28
# Fewer rows than this get fewer knots, and no slopes in pT.
_MANY_ROWS = 4000
_FEW_KNOTS, _KNOTS, _FINE_KNOTS = np.array([1, 2]) / 3, np.arange(1, 10, 2) / 10, np.arange(1, 10) / 10
_PT_RAMPS = ((0.05, 0.5), (0.5, 0.95))
_MODES = 3
# Bounds each feature, in standard deviations, so that an outlier cannot get an enormous weight.
_BOUND = 5.0


def features_of(
    tables: Sequence[Floats], weights: Weights, jets: bool, learned: Sequence[Floats] | None = None
) -> Features:
    """From the tables of the data and of both simulated levels, and anything `learned` about the same rows."""
    data, reco, truth = tables
    more = learned or [table[:, :0] for table in tables]
    detector = _standardised(_flexible([data, reco], weights.pass_reco, jets), more[:2], weights.pass_reco)
    (true,) = _standardised(_flexible([truth], weights.pass_truth, jets), more[2:], weights.pass_truth)
    (smooth,) = _standardised([_smooth(truth, weights.pass_truth, jets)], [truth[:, :0]], weights.pass_truth)
    return Features(detector[0], detector[1], true, smooth)


def fine_features(table: Floats, reference: Mask, jets: bool) -> Floats:
    """Of one level, with more knots than an unfolding could determine."""
    return _standardised(_flexible([table], reference, jets, _FINE_KNOTS), [table[:, :0]], reference)[0]


def _hinges(columns: Floats, known: Floats, quantiles: Floats) -> list[Floats]:
    return [columns, *(np.maximum(columns - knot, 0) for knot in np.quantile(known, quantiles, axis=0))]


def _in_pt(columns: Floats, pt: Floats, known: Floats) -> list[Floats]:
    """A flexible pT spectrum, and these centred columns with a slope of their own at low and at high pT."""
    if len(known) < _MANY_ROWS:
        return _hinges(pt, known, _FEW_KNOTS)
    ramps = (np.clip(pt, *np.quantile(known, ends)) - np.median(known) for ends in _PT_RAMPS)
    return [*_hinges(pt, known, _FINE_KNOTS), *(columns * ramp for ramp in ramps)]


def _flexible(tables: list[Floats], reference: Mask, jets: bool, knots: Floats = _KNOTS) -> list[Floats]:
    """Every column, with hinges of the first ones. The knots are quantiles of the last table's reference rows."""
    known, hinged = tables[-1][reference], slice(jets, _HINGED_COLUMNS)
    knots, centre = knots if len(known) >= _MANY_ROWS else _FEW_KNOTS, known[:, hinged].mean(axis=0)
    return [
        np.hstack(
            [
                *_hinges(table[:, hinged], known[:, hinged], knots),
                *(_in_pt(table[:, hinged] - centre, table[:, :1], known[:, :1]) if jets else []),
                table[:, _HINGED_COLUMNS:],
            ]
        )
        for table in tables
    ]


def _smooth(table: Floats, reference: Mask, jets: bool) -> Floats:
    """The main ways in which rows differ: the leading principal components of the columns' normal ranks."""
    known = table[reference]
    ranks = np.zeros((len(table), table.shape[1] - jets))
    ranks[reference] = ndtri(rankdata(known[:, jets:], axis=0) / (len(known) + 1))
    ranks[reference] -= ranks[reference].mean(axis=0)
    modes = ranks @ np.linalg.eigh(ranks.T @ ranks)[1][:, -_MODES:]
    return np.hstack([modes, *(_in_pt(modes, table[:, :1], known[:, :1]) if jets else [])])


def _standardised(blocks: list[Floats], more: Sequence[Floats], reference: Mask) -> list[Floats]:
    """A constant, then the columns that vary, bounded and scaled as in the last block's reference rows."""
    blocks = [np.hstack(pair) for pair in zip(blocks, more, strict=True)]
    known = blocks[-1][reference]
    centre, spread = known.mean(axis=0, dtype=np.float64), known.std(axis=0, dtype=np.float64)
    varies = spread > 1e-6 * np.abs(centre)
    standard = (np.clip((block - centre)[:, varies] / spread[varies], -_BOUND, _BOUND) for block in blocks)
    return [np.column_stack([np.ones(len(each)), each]).astype(np.float32) for each in standard]
