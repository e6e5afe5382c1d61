"""A ROC curve as histograms, so that it can be corrected. The estimators are those of an uncorrected curve."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
import scipy

from jqexp.core.arrays import Floats, Mask, ratio
from jqexp.core.jets import Jets
from jqexp.core.streams import SIDES
from jqexp.corrections.errors.closure import coarse_shares
from jqexp.corrections.unbinned.sampling import unfolding_half
from jqexp.observables.entries import Entries, axis
from jqexp.statistics.balancing import Balance
from jqexp.statistics.calibration import Calibration
from jqexp.statistics.logistic import equal_classes
from jqexp.statistics.modified import modified_share
from jqexp.statistics.performance import separation
from jqexp.statistics.ranks import NormalRanks
from jqexp.statistics.sums import Histograms
from jqexp.studies.comparison import kinematics

# Ties within so many equally filled bins lower an AUC by less than 1e-4.
_SCORE_BINS = 192
# `modified` is measured in the lowest eighth of the scores. An unfolding's errors are not known before it has run, so
# they cannot choose a selection, and a narrower one would be mostly the prior's.
_LEAST_MODIFIED_BINS = _SCORE_BINS // 8
# Beyond any normal rank that a sample can have.
_FAR = 10.0
# Normal ranks are interpolated between values this far apart, which is finer than the bins.
_RANK_STEP = 0.005
# The first axis of `_SCORES` and `_LOSSES` is the class whose balancing a jet is given.
_NEGATIVE, _POSITIVE = 0, 1

_SCORES = "scores"
"""Class x half of the events x score: balanced weight."""
_LOSSES = "losses"
"""Class x half of the events: balanced weight times cross-entropy."""
_PLAIN = "plain"
"""By score: weight without balancing."""


@dataclass(frozen=True)
class ScoreEntries:
    """The measurement behind a corrected curve.

    Each half of the events may have a model of its own, so it has its own `ranks`. Its calibration is fitted to the
    other half. The balancing and the calibrations are fitted to the nominal weights and stay fixed in all trials.
    """

    score: Callable[[Jets], Floats]
    pt: tuple[float, float]
    balanced: list[str]
    balance: Balance | None
    ranks: list[NormalRanks]
    calibrations: list[Calibration]

    @classmethod
    def fit(
        cls,
        score: Callable[[Jets], Floats],
        pt: tuple[float, float],
        balanced: list[str],
        jets: Jets,
        is_positive: Mask,
    ) -> "ScoreEntries":
        """From both classes' truth jets in the window, with their unfolded weights."""
        weights = jets.weight
        balance = None
        if balanced:
            variables = [kinematics(jets)[name] for name in balanced]
            balance = Balance.fit(weights, is_positive, variables)
            weights = weights * balance.factors(variables)[np.arange(len(jets)), is_positive.astype(int)]
        scores = score(jets)
        side = unfolding_half(jets.group)
        ranks = [NormalRanks.of(scores[side == each]).thinned(_RANK_STEP) for each in SIDES]
        ranked = np.choose(side, [each(scores) for each in ranks])
        weights = equal_classes(weights, is_positive)
        calibrations = [Calibration.without(side == each, ranked, is_positive, weights) for each in SIDES]
        return cls(score, pt, balanced, balance, ranks, calibrations)

    def __call__(self, stored: Jets) -> dict[str, Entries]:
        numbers = np.flatnonzero(stored.within(self.pt))
        jets = stored.take(numbers)
        side = unfolding_half(jets.group)
        ranked = np.zeros(len(jets))
        # Jets x class.
        factors: Floats = np.ones((len(jets), 2))
        losses = np.zeros((len(jets), 2))
        if len(jets):
            scores = self.score(jets)
            ranked = np.choose(side, [each(scores) for each in self.ranks])
            for label in (_NEGATIVE, _POSITIVE):
                losses[:, label] = np.choose(side, [each.losses(ranked, bool(label)) for each in self.calibrations])
        if len(jets) and self.balance:
            factors = self.balance.factors([kinematics(jets)[name] for name in self.balanced])

        two = axis([0, 1, 2])
        by_rank = axis(np.clip(scipy.special.ndtri(np.linspace(0, 1, _SCORE_BINS + 1)), -_FAR, _FAR))
        # Every jet has an entry as a jet of either class. The class's weights decide which is used.
        twice = np.repeat(np.arange(len(jets)), 2)
        labels = np.tile([_NEGATIVE, _POSITIVE], len(jets))
        return {
            _SCORES: Entries.on(
                [two, two, by_rank], [labels, side[twice], ranked[twice]], numbers[twice], factors.ravel()
            ),
            _LOSSES: Entries.on([two, two], [labels, side[twice]], numbers[twice], (factors * losses).ravel()),
            _PLAIN: Entries.on([by_rank], [ranked], numbers, np.ones(len(jets))),
        }


def score_shares(histograms: Histograms) -> Floats:
    """What a closure test compares."""
    return coarse_shares(histograms[_PLAIN])


def corrected_separation(positive: str, negative: str, classes: Mapping[str, Histograms]) -> Floats:
    """The `separation` in each half of the events, averaged. A half is judged by weights that it did not learn from."""
    halves = []
    for side in SIDES:
        rates = []
        mean_losses = []
        for label, name in ((_NEGATIVE, negative), (_POSITIVE, positive)):
            passed = np.append(0, classes[name][_SCORES][label, side, ::-1].cumsum())
            rates.append(ratio(passed, passed[-1]))
            mean_losses.append(ratio(classes[name][_LOSSES][label, side], passed[-1]))
        second, first = (1 - each[-1 - _LEAST_MODIFIED_BINS] for each in rates)
        modified = modified_share(first, second)
        halves.append(separation(rates[_NEGATIVE], rates[_POSITIVE], np.array(mean_losses), modified))
    return np.mean(halves, axis=0)
