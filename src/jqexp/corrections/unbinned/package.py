"""The omnifold package as an engine, with its traps handled. It holds a whole problem in memory."""

import contextlib
import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from jqexp.core.arrays import Floats, Mask
from jqexp.core.errors import InputError
from jqexp.corrections.base import Solution
from jqexp.corrections.trials import FactorsById, Trial
from jqexp.corrections.unbinned.inputs import Tables
from jqexp.corrections.unbinned.sampling import Sample, at_detector, at_truth, gathered

DEFAULT_ITERATIONS = 5
# Fewer fakes than this cannot show how their share varies.
_LEAST_FAKES = 50
# A factor of 1e13.
_LARGEST_LOG_ODDS = 30


@dataclass(frozen=True)
class PackageMember:
    """One seed of the package's networks."""

    tables: Tables
    seed: int


@dataclass(frozen=True)
class _RowFactors(Solution):
    tables: Tables
    known: FactorsById

    def factors(self, piece: int) -> Floats:
        rows = self.tables.simulation[piece].rows.load()
        return np.array([self.known.of_rows(number, rows) for number in range(len(self.known.factors))])


def solve_with_package(member: PackageMember, trials: Sequence[Trial], iterations: int) -> Solution:
    """Every trial is a whole run of the package. So a replica's spread includes training noise."""
    data = gathered(member.tables.data, at_detector)
    detector = gathered(member.tables.simulation, at_detector)
    truth = gathered(member.tables.simulation, at_truth)
    factors = []
    for trial in trials:
        history: list[Floats] = []
        package_iterations(data, detector, truth, trial, iterations, member.seed, history.append)
        factors.append(history[-1])
    return _RowFactors(None, member.tables, FactorsById(truth.rows.id, np.array(factors)))


def package_iterations(
    data: Sample,
    detector: Sample,
    truth: Sample,
    trial: Trial,
    iterations: int,
    seed: int,
    record: Callable[[Floats], None],
) -> None:
    """Give `record` each truth row's factor after each iteration of `omnifold.MultiFold`.

    Rows are passed so that the package's slow treatment of misses and its reset of fakes never apply: it sees
    matched rows only, the fakes' share is taken out of the data beforehand, and step 2 extrapolates to misses.
    """
    measured = trial.measured(data.rows)
    seen_prior = trial.prior(detector.rows)
    if (measured < 0).any() or (seen_prior < 0).any():
        raise InputError("the omnifold package cannot use negative weights; remove 'engine: omnifold'")
    is_matched = detector.rows.is_matched
    data_table = _standardised(data.table, detector.table[is_matched])
    detector_table = _standardised(detector.table, detector.table[is_matched])
    truth_table = _standardised(truth.table, truth.table[truth.rows.is_matched])
    signal = measured * _purity(data_table, detector_table, is_matched, seen_prior, seed)
    scale = signal.sum() / seen_prior[is_matched].sum()
    # The package wants weights of order 1, with equal totals.
    prior = seen_prior[is_matched] / seen_prior[is_matched].mean()
    signal *= prior.sum() / signal.sum()
    import jqexp.learning.networks  # noqa: F401

    # The package prints, and writes a log and checkpoints into the current folder unless told otherwise.
    with TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
        matched_truth = truth_table[truth.rows.is_matched]
        unfolder = _multifold(data_table, signal, detector_table[is_matched], matched_truth, prior, folder, seed)
        step_2 = unfolder.RunStep2

        def recorded(iteration: int) -> None:
            step_2(iteration)
            record(scale * unfolder.reweight(truth_table, unfolder.model2))

        unfolder.RunStep2 = recorded
        unfolder.niter = iterations
        with unfolder.log_file:
            unfolder.Unfold()


def _standardised(table: Floats, reference: Floats) -> Floats:
    spread = reference.std(axis=0)
    return ((table - reference.mean(axis=0)) / np.where(spread > 0, spread, 1)).astype(np.float32)


def _purity(data: Floats, detector: Floats, is_matched: Mask, prior: Floats, seed: int) -> Floats:
    """The simulation's probability that a jet like each measured one has a truth partner."""
    from sklearn.ensemble import HistGradientBoostingClassifier

    if np.count_nonzero(~is_matched) < _LEAST_FAKES:
        return np.full(len(data), np.average(is_matched, weights=prior))
    trees = HistGradientBoostingClassifier(max_leaf_nodes=8, early_stopping=True, random_state=seed)
    return trees.fit(detector, is_matched, prior / prior.mean()).predict_proba(data)[:, 1]


def _multifold(data: Floats, signal: Floats, reco: Floats, truth: Floats, prior: Floats, folder: str, seed: int) -> Any:
    import keras
    import omnifold

    keras.saving.register_keras_serializable()(omnifold.net.weighted_binary_crossentropy)
    keras.utils.set_random_seed(seed)

    class Checked(omnifold.MultiFold):
        def reweight(self, events: Floats, model: Any, batch_size: int | None = None) -> Floats:
            """The package turns a log-odds above 17 into weight 1, and NaN into 0."""
            (trained,) = self.step1_models if model is self.model1 else self.step2_models
            odds = trained.predict(events, batch_size=8192, verbose=0)[:, 0]
            if not np.all(odds < _LARGEST_LOG_ODDS):
                raise InputError("the omnifold package gave an unbounded weight")
            return np.exp(odds)

    return Checked(
        "jqexp",
        omnifold.MLP(reco.shape[1]),
        omnifold.MLP(truth.shape[1]),
        omnifold.DataLoader(reco=data, weight=signal.astype(np.float32)),
        omnifold.DataLoader(reco=reco, gen=truth, weight=prior.astype(np.float32)),
        weights_folder=folder,
        log_folder=folder,
        # It hangs if its validation fifth is smaller than a batch.
        batch_size=int(np.clip(min(len(data), len(reco)) // 10, 1, 512)),
        lr=1e-3,
        early_stop=3,
    )
