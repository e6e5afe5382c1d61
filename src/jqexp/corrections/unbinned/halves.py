"""One half of a problem as the iteration sees it: features, and the weights of a trial."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from jqexp.core.arrays import Floats
from jqexp.corrections.problem import Rows
from jqexp.corrections.trials import Trial
from jqexp.corrections.unbinned.features import RIDGE, Features


def typical_weight(weights: Floats) -> float:
    """sum(w^2) / sum(abs(w)): that of an effective jet."""
    double = weights.astype(np.float64)
    return float(double @ double / np.abs(double).sum())


@dataclass(frozen=True)
class Weighted:
    """The rows of one half of the events, in one trial.

    `seen` are the simulation's rows at detector level: first the matched ones, then the fakes. `truth` and `smooth`
    are of the matched ones. Misses take no part in a fit, which is extrapolated to them.

    The `measured` weights and the `prior` both sum to the number of seen rows. So nothing depends on the
    cross section. `scale` restores the data's yield.
    """

    data: Features
    seen: Features
    truth: Features
    smooth: Features
    measured: Floats
    prior: Floats
    scale: float

    @cached_property
    def ridge(self) -> float:
        """`RIDGE` jets of the sample whose jets weigh more: the smaller one, or the one with uneven weights."""
        return RIDGE * max(typical_weight(self.measured), typical_weight(self.prior))

    @property
    def matched(self) -> slice:
        return slice(0, len(self.truth))

    @property
    def fakes(self) -> slice:
        return slice(len(self.truth), None)


@dataclass(frozen=True)
class Half:
    """The rows of one half of the events, with their features, in the order that `Weighted` has."""

    data_rows: Rows
    seen_rows: Rows
    data: Features
    seen: Features
    truth: Features
    smooth: Features

    def weighted(self, trial: Trial) -> Weighted:
        """With all its rows."""
        return self._normalised(trial.measured(self.data_rows), self._prior(trial))

    def used_by(self, trial: Trial) -> Weighted:
        """Without the simulated rows that have no weight in this trial, which may be most."""
        prior = self._prior(trial)
        is_used = prior != 0
        used = self
        if not is_used.all():
            truth = self.truth.select(is_used[: len(self.truth)])
            smooth = Features(self.smooth.expansion, truth.table)
            used = replace(self, seen=self.seen.select(is_used), truth=truth, smooth=smooth)
        folded = trial.folded(self.seen_rows)
        if folded is None:
            return used._normalised(trial.measured(self.data_rows), prior[is_used])
        return replace(used, data=used.seen)._normalised(folded[is_used], prior[is_used])

    def _prior(self, trial: Trial) -> Floats:
        return trial.prior(self.seen_rows) * trial.is_seen(self.seen_rows)

    def _normalised(self, measured: Floats, prior: Floats) -> Weighted:
        data_yield = measured.sum()
        simulated_yield = prior.sum()
        return Weighted(
            self.data,
            self.seen,
            self.truth,
            self.smooth,
            measured=(measured * (len(self.seen) / data_yield)).astype(np.float32),
            prior=(prior * (len(self.seen) / simulated_yield)).astype(np.float32),
            scale=data_yield / simulated_yield,
        )
