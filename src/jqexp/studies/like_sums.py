"""The histograms of like classes: the measured ones less their background jets, and the embedded ones' own jets."""

from itertools import chain

import numpy as np

from jqexp.core.jets import Jets
from jqexp.corrections.fitted_factor import VARIATIONS, FittedFactor, JetColumns
from jqexp.observables.entries import Measurement
from jqexp.statistics.bootstrap import Bootstrap
from jqexp.statistics.refit import COMBINATORIAL, Refit
from jqexp.statistics.sums import NOMINAL, REPLICAS, SQUARED, UNWEIGHTED, Sums, added_up
from jqexp.studies.base import Context
from jqexp.studies.like_classes import ComparingStudy, own_pieces


def like_sums(study: ComparingStudy, context: Context, view: str, measurement: Measurement) -> dict[str, Sums]:
    """Return each class's histograms, with their replicas and the variations of the background jets."""
    pairs = study.pairs(context, view)
    subtracted = {pair.target: pair for pair in reversed(pairs) if pair.background.pieces}
    factors = {}
    if study.balances_pt(context.views):
        factors = {pair.embedded: pair.composition.fit.embedded for pair in reversed(pairs)}
    shared = measurement, study.bootstrap(context), VARIATIONS if subtracted else 0
    by_class = {}
    for name in study.classes:
        calls = [(piece, factors.get(name), False, *shared) for piece in own_pieces(context, name, view)]
        if pair := subtracted.get(name):
            calls += [(piece, pair.composition.fit.background, True, *shared) for piece in pair.background.pieces]
        by_class[name] = added_up(context.store(_sums_of_piece, calls, "histograms"))
    return by_class


def _sums_of_piece(
    jets: Jets,
    factor: FittedFactor | None,
    is_subtracted: bool,
    measurement: Measurement,
    bootstrap: Bootstrap,
    variations: int,
) -> Sums:
    """Jets that are subtracted add to the variance, but are not counted as measured ones."""
    weights = -jets.weight if is_subtracted else jets.weight
    refit = Refit.none(bootstrap, len(jets), variations)
    if factor:
        columns = JetColumns.of(jets)
        weights = weights * factor(columns)
        refit = factor.refit(columns, bootstrap, variations)
    for_counting = [(UNWEIGHTED, np.full(len(jets), 0.0 if is_subtracted else 1.0)), (SQUARED, weights**2)]
    kinds = [NOMINAL, *[REPLICAS] * bootstrap.replicas, *[COMBINATORIAL] * variations]
    return Sums.of(measurement(jets), chain(for_counting, zip(kinds, refit.weights(weights, jets.group), strict=True)))
