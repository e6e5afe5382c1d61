"""One half of a problem as the iteration sees it: features, and weights for a batch of trials."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from jqexp.core.arrays import Floats
from jqexp.corrections.problem import Rows
from jqexp.corrections.trials import Trial
from jqexp.corrections.unbinned.features import Features


@dataclass(frozen=True)
class Batch:
    """Weights are trials x rows. The first trial leads: all share its Hessians, so the others must lie close to it.

    `seen` are the simulation's rows at detector level: first the matched ones, then the fakes. `truth` and `smooth`
    are of the matched ones. Misses take no part in a fit, which is extrapolated to them.

    In each trial, the `measured` weights and the `prior` both sum to the number of seen rows. So a ridge is in
    units of jets, whatever the cross section. `scale` restores the data's yield.
    """

    data: Features
    seen: Features
    truth: Features
    smooth: Features
    measured: Floats
    prior: Floats
    scale: Floats

    @property
    def matched(self) -> slice:
        return slice(0, len(self.truth))

    @property
    def fakes(self) -> slice:
        return slice(len(self.truth), None)


@dataclass(frozen=True)
class Half:
    """The rows of one half of the events, with their features, in the order of a `Batch`."""

    data_rows: Rows
    seen_rows: Rows
    data: Features
    seen: Features
    truth: Features
    smooth: Features

    def alone(self, trial: Trial) -> Batch:
        """A batch of one trial, which may be far from the nominal one. Rows without weight are left out."""
        prior = self._prior(trial)
        is_used = prior != 0
        is_used_truth = is_used[: len(self.truth)]
        seen = self.seen if is_used.all() else self.seen.select(is_used)
        truth = self.truth if is_used.all() else self.truth.select(is_used_truth)
        used = replace(self, seen=seen, truth=truth, smooth=Features(self.smooth.expansion, truth.table))
        folded = trial.folded(self.seen_rows)
        if folded is None:
            return used._batch(trial.measured(self.data_rows)[None], prior[None, is_used])
        return replace(used, data=seen)._batch(folded[None, is_used], prior[None, is_used])

    def near_nominal(self, trials: Sequence[Trial], step: float) -> Batch:
        """The nominal weights w0, then w0 + step * (w - w0) for the weights w of each trial."""
        nominal_measured = Trial().measured(self.data_rows)
        nominal_prior = self._prior(Trial())
        # Relative to their mean, since a cross section may lie outside the range of single precision.
        data_unit = nominal_measured.mean()
        prior_unit = nominal_prior.mean()
        measured = np.empty((1 + len(trials), len(self.data)), np.float32)
        prior = np.empty((1 + len(trials), len(self.seen)), np.float32)
        for number, trial in enumerate([Trial(), *trials]):
            measured[number] = ((1 - step) * nominal_measured + step * trial.measured(self.data_rows)) / data_unit
            prior[number] = ((1 - step) * nominal_prior + step * self._prior(trial)) / prior_unit
        batch = self._batch(measured, prior)
        return replace(batch, scale=batch.scale * data_unit / prior_unit)

    def _prior(self, trial: Trial) -> Floats:
        return trial.prior(self.seen_rows) * trial.is_seen(self.seen_rows)

    def _batch(self, measured: Floats, prior: Floats) -> Batch:
        """The weights are normalised in place."""
        data_yield = measured.sum(axis=1, dtype=np.float64)
        simulated_yield = prior.sum(axis=1, dtype=np.float64)
        measured *= (len(self.seen) / data_yield)[:, None]
        prior *= (len(self.seen) / simulated_yield)[:, None]
        return Batch(
            self.data,
            self.seen,
            self.truth,
            self.smooth,
            measured.astype(np.float32, copy=False),
            prior.astype(np.float32, copy=False),
            scale=data_yield / simulated_yield,
        )
