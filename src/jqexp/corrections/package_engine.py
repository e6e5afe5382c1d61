"""The omnifold package as an engine, with its traps handled."""

import contextlib
import io
from collections.abc import Callable, Sequence
from itertools import islice
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from jqexp.core.arrays import Floats
from jqexp.core.errors import InputError
from jqexp.core.streams import key
from jqexp.corrections.ensemble import Solution, Task
from jqexp.corrections.inputs import Levels
from jqexp.corrections.rows import Weights
from jqexp.learning.compute import Compute

DEFAULT_ITERATIONS = 5


def package_iterations(
    levels: Levels, weights: Weights, iterations: int, seed: int, record: Callable[[Floats], None]
) -> None:
    """Give `record` each simulated row's factor after each iteration of `omnifold.MultiFold`.

    Rows are passed so that the package's slow treatment of misses and its reset of fakes never apply: it sees
    matched rows only, the fakes' share is taken out of the data beforehand, and step 2 extrapolates to misses.
    """
    if (weights.data < 0).any() or (weights.prior < 0).any():
        raise InputError("the omnifold package cannot use negative weights; remove 'engine: omnifold'")
    matched = weights.pass_reco & weights.pass_truth
    data, reco = _standardised(levels.reco.table[matched], levels.data.table, levels.reco.table)
    (truth,) = _standardised(levels.truth.table[matched], levels.truth.table)
    signal = weights.data * _purity(data, reco, weights, seed)
    scale = signal.sum() / weights.prior[matched].sum()
    prior = weights.prior[matched] / weights.prior[matched].mean()
    import jqexp.learning.networks  # noqa: F401

    # The package prints, and writes a log and checkpoints into the current folder unless told otherwise.
    with TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
        unfolder = _multifold(
            data, signal * prior.sum() / signal.sum(), reco[matched], truth[matched], prior, folder, seed
        )
        step_2 = unfolder.RunStep2

        def recorded(iteration: int) -> None:
            step_2(iteration)
            record(scale * unfolder.reweight(truth, unfolder.model2))

        unfolder.RunStep2, unfolder.niter = recorded, iterations
        with unfolder.log_file:
            unfolder.Unfold()


def _standardised(reference: Floats, *tables: Floats) -> list[Floats]:
    spread = reference.std(axis=0)
    return [((table - reference.mean(axis=0)) / np.where(spread > 0, spread, 1)).astype(np.float32) for table in tables]


def _purity(data: Floats, reco: Floats, weights: Weights, seed: int) -> Floats:
    """The simulation's probability that a jet like each measured one has a truth partner."""
    from sklearn.ensemble import HistGradientBoostingClassifier

    seen = weights.pass_reco
    real, prior = weights.pass_truth[seen], weights.prior[seen]
    if np.count_nonzero(~real) < 50:
        return np.full(len(data), np.average(real, weights=prior))
    trees = HistGradientBoostingClassifier(max_leaf_nodes=8, early_stopping=True, random_state=seed)
    return trees.fit(reco[seen], real, prior / prior.mean()).predict_proba(data)[:, 1]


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
            if not np.all(odds < 30):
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


def _final(task: Task, replica: int, iterations: int, seed: int) -> list[Floats]:
    levels = task.levels
    (weights,) = islice(
        task.weights.replicas(task.bootstrap, levels.data.groups, levels.truth.groups), replica, replica + 1
    )
    history: list[Floats] = []
    package_iterations(levels, weights, iterations + 2 * (replica == 0), seed, history.append)
    return history


def solve_with_package(tasks: Sequence[Task], members: int, iterations: int | None, context: Compute) -> list[Solution]:
    """Every member and every replica is a whole run of the package. A replica's spread includes training noise."""
    count, solutions = iterations or DEFAULT_ITERATIONS, []
    seeds = [key(context.seed, "package", member) % 2**31 for member in range(members)]
    for task in tasks:
        shared = context.share(task)
        runs = [(0, seed) for seed in seeds] + [(replica + 1, seeds[0]) for replica in range(task.bootstrap.replicas)]
        histories = context.map(_final, [(shared, replica, count, seed) for replica, seed in runs], "omnifold package")
        mean = np.mean(histories[:members], axis=0)
        replicas = [history[count - 1] / histories[0][count - 1] for history in histories[members:]]
        factors = mean[count - 1] * np.array([np.ones(mean.shape[1]), *replicas])
        variations = {"iterations": [mean[max(count - 3, 0)], mean[-1]]}
        solutions.append(Solution(factors, None, variations, [history[count - 1] for history in histories[:members]]))
    return solutions
