"""What the modified jets look like: the first class, less the share of it that may be jets of the second."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from jqexp.core.arrays import ratio
from jqexp.observables.base import Observable
from jqexp.results.roc import ModifiedJets
from jqexp.statistics.bootstrap import Bootstrap, spread, with_shared_noise
from jqexp.statistics.modified import least_modified, modified_share, unseen_jet
from jqexp.statistics.uncertainty import points
from jqexp.studies.distributions import REPLICAS, density, distribution, placed, shown
from jqexp.studies.scoring import Scored

# In standard errors. Dividing by a share that is less certain gives no meaningful error.
_LEAST_SIGNIFICANCE = 4.0


def modified_jets(observables: Sequence[Observable], scored: Scored, curve: int) -> list[ModifiedJets]:
    """(p_first - (1 - f) p_second) / f, with f the modified share. There is none if f is not clearly above 0."""
    comparison = scored.comparison
    folds = comparison.folds
    bootstrap = Bootstrap(comparison.context.seed, REPLICAS)
    is_selected = least_modified(scored.scores, folds.labels, folds.weights, folds.fold)
    replicas = []
    unseen = unseen_jet(folds.weights[folds.labels], bootstrap.seed, bootstrap.replicas)
    for drawn, one_more in zip(bootstrap.weights(folds.weights, comparison.jets.group), unseen, strict=True):
        of_second, of_first = ratio(np.bincount(folds.labels, drawn * is_selected), np.bincount(folds.labels, drawn))
        replicas.append([modified_share(of_first + one_more, of_second)])
    share = np.array(replicas)
    if scored.training:
        share[1:] = with_shared_noise(share[0], share[1:])
    if share[0, 0] <= _LEAST_SIGNIFICANCE * spread(share)[0]:
        return []

    classes = replace(comparison, jets=replace(comparison.jets, weight=folds.weights)).by_class()
    found = []
    for observable in observables:
        both = distribution(observable, comparison.view, classes, bootstrap.seed)
        edges = np.array(both.edges)
        first, second = (
            density(placed(shown(observable, jets), edges, observable.groomed), edges, jets, bootstrap)
            for jets in classes.values()
        )
        modified = ratio(first - (1 - share) * second, share)
        found.append(ModifiedJets(**dict(both), curve=curve, modified=points(modified)))
    return found
