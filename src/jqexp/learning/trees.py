"""Gradient-boosted trees, kept as plain arrays so that a saved model outlives scikit-learn's versions."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Literal

import numpy as np
from pydantic import Field, PositiveInt

from jqexp.core.arrays import Floats, Ints, kernel, offsets_of
from jqexp.core.errors import InputError
from jqexp.core.plugins import OneOrMore
from jqexp.learning.base import FeatureLearner, Lesson, Parameters
from jqexp.observables.base import AnyObservable, Observable

if TYPE_CHECKING:
    from sklearn.ensemble import HistGradientBoostingClassifier

_NODE_FIELDS = ("feature_idx", "num_threshold", "left", "right", "is_leaf", "value")
_GROUPS = 32
# As many as scikit-learn makes.
_BINS = 255


@dataclass(frozen=True)
class Bins:
    """For each column, the upper `edges` of bins of equal weight, which belong to them. The last one is infinite.

    Trees cut between bins. scikit-learn would bin weighted rows itself, but takes longer for that than for the trees.
    """

    edges: Floats

    @classmethod
    def of(cls, table: Floats, weights: Floats) -> "Bins":
        edges = np.full((table.shape[1], _BINS), np.inf)
        for own, column in zip(edges, table.T, strict=True):
            distinct = np.unique(column)
            if len(distinct) >= _BINS:
                distinct = np.quantile(column, np.arange(1, _BINS) / _BINS, weights=weights, method="inverted_cdf")
            own[: len(distinct)] = distinct
        return cls(edges)

    def numbers(self, table: Floats) -> Floats:
        numbers = [np.searchsorted(own, column) for own, column in zip(self.edges, table.T, strict=True)]
        return np.column_stack(numbers).astype(np.float64)

    def values(self, columns: Ints, cuts: Floats) -> Floats:
        """For cuts `number <= cut` in these columns, the same cuts on the values."""
        return self.edges[columns, np.minimum(cuts, _BINS - 1).astype(np.int64)]


class TableTrees(FeatureLearner):
    """Gradient-boosted trees on a table of inputs."""

    trees: PositiveInt = 500
    """The most trees that are grown. Boosting stops earlier once the validation loss no longer improves."""
    leaves: Annotated[int, Field(ge=2)] = 8
    """The most leaves in one tree. More leaves can follow more correlations between the inputs, and more noise."""
    learning_rate: Annotated[float, Field(gt=0, le=1)] = 0.07
    """The factor that shrinks each tree's contribution. A smaller one needs more trees."""

    def fit(self, inputs: Floats, lesson: Lesson) -> Parameters:
        if (lesson.weights < 0).any():
            raise InputError("boosted trees cannot learn from negative weights; use a network")
        bins = Bins.of(inputs[lesson.training], lesson.weights[lesson.training])
        model = self.boosted(bins.numbers(inputs), lesson)
        # scikit-learn has no public way to the nodes. A test compares the copied trees with its own predictions.
        nodes = [predictor.nodes for (predictor,) in model._predictors]
        joined = np.concatenate(nodes)
        parameters = {name: np.ascontiguousarray(joined[name]) for name in _NODE_FIELDS}
        parameters["num_threshold"] = bins.values(joined["feature_idx"], joined["num_threshold"])
        return parameters | {"roots": offsets_of(np.array([len(tree) for tree in nodes]))[:-1]}

    def boosted(self, inputs: Floats, lesson: Lesson) -> "HistGradientBoostingClassifier":
        from sklearn.ensemble import HistGradientBoostingClassifier

        rows, checked = lesson.training, lesson.validation
        model = HistGradientBoostingClassifier(
            learning_rate=self.learning_rate,
            max_iter=self.trees,
            max_leaf_nodes=self.leaves,
            min_samples_leaf=int(np.clip(len(rows) // 200, 5, 100)),
            max_features=0.5,
            early_stopping=True,
            n_iter_no_change=20,
            random_state=lesson.seed,
        )
        labels, weights = lesson.labels, lesson.weights
        validation = {"X_val": inputs[checked], "y_val": labels[checked], "sample_weight_val": weights[checked]}
        return model.fit(inputs[rows], labels[rows], weights[rows], **validation)

    def features(self, parameters: Parameters, inputs: Floats, rows: Ints) -> Floats:
        """The features are sums of consecutive trees. The classes are balanced, so there is no baseline."""
        arrays = (np.asarray(parameters[name]) for name in ("roots", *_NODE_FIELDS))
        sums = _leaf_sums(np.asarray(inputs[rows], np.float64), *arrays)
        return np.column_stack([sums.sum(axis=1), sums])


class Trees(TableTrees):
    """Gradient-boosted trees on observables of your choice."""

    type: Literal["trees"] = "trees"
    observables: OneOrMore[AnyObservable]
    """The observables and bases that the trees cut on."""

    def inputs(self) -> list[Observable]:
        return self.observables


@kernel
def _leaf_sums(
    table: Floats, roots: Ints, feature: Ints, threshold: Floats, left: Ints, right: Ints, leaf: Ints, value: Floats
) -> Floats:
    groups = min(_GROUPS, len(roots))
    sums = np.zeros((len(table), groups))
    for row in range(len(table)):
        for tree, root in enumerate(roots):
            node = root
            while not leaf[node]:
                node = root + (left[node] if table[row, feature[node]] <= threshold[node] else right[node])
            sums[row, tree * groups // len(roots)] += value[node]
    return sums
