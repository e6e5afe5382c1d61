"""From a trained ensemble network to formulas that stand without it."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import scipy

from jqexp.core.arrays import Floats
from jqexp.learning.discovery_training import Discovered
from jqexp.learning.experiments import Experiments, Population
from jqexp.learning.ffx import Found, ffx
from jqexp.learning.sparse import Moments
from jqexp.observables.formula import rounded
from jqexp.observables.symbolic import Factor, Polynomial, Term

_EXPERIMENTS = 1500
_OWN_OBSERVABLES = 3
_LEAST_GAIN = 1.03
# Of the widest observable's spread. The regulariser has pruned one that varies less, and what is left of it is noise.
_PRUNED = 0.01


@dataclass(frozen=True)
class Distilled:
    """Each observable's front, the analysis in their means, and the front of the network's own analysis layers."""

    fronts: dict[str, list[Found]]
    analysis: Found
    analysis_front: list[Found]
    symbols: dict[str, str]


def mean_name(observable: str) -> str:
    return f"mean_{observable}"


def separation(statistic: Floats, experiments: Experiments) -> float:
    """The spread of the classes' means over the spread within a class."""
    classes = [statistic[experiments.labels == label] for label in np.unique(experiments.labels)]
    return float(np.std([each.mean() for each in classes]) / max(np.mean([each.std() for each in classes]), 1e-12))


def network_statistic(network: Discovered, experiments: Experiments, values: Floats | None) -> Floats:
    """The log-odds of the first class, or with more classes the expected value of their parameter."""
    logits = network.logits(experiments)
    return logits[:, 0] - logits[:, 1] if values is None else scipy.special.softmax(logits, axis=1) @ values


def distil(
    network: Discovered,
    inputs: Floats,
    names: Sequence[str],
    populations: tuple[Population, Population],
    size: int,
    values: Floats | None,
    max_terms: int,
) -> Distilled:
    """Regress on the training jets, and choose among the fronts on the validation jets.

    The analysis layers act almost linearly, and a linear analysis is the mean of one per-jet function. That
    function is imitated as `c0`, beside the network's own observables that the analysis uses most.
    """
    training = populations[0]
    random, rows, count = np.random.default_rng(0), training.members, network.observables.shape[1]
    taught, checked = (each.resampled(_EXPERIMENTS, size, random) for each in populations)
    target, even, terms = (
        network_statistic(network, taught, values),
        np.ones(len(taught.labels)),
        network.symmetric_terms(),
    )
    indices = [(i,) for i in range(count)] + list(combinations(range(count), 2))
    means = {mean_name("_".join(f"c{i + 1}" for i in each)): each for each in indices}
    symbols = {
        name: r"\langle " + " ".join(f"c_{{{i + 1}}}" for i in each) + r"\rangle" for name, each in means.items()
    }
    own_front = ffx(taught.means(terms), list(means), target, even, max_terms)
    moments = Moments.of(taught.means(terms), target, even)
    slopes = np.linalg.solve(moments.gram + 0.01 * np.eye(len(means)), moments.projection) * moments.inverse_spread
    combined = terms @ slopes
    used = dict.fromkeys(i for found in own_front for name in found.formula.members() for i in means[name])
    spreads = network.observables[rows].std(axis=0)
    alive = [i for i in used if spreads[i] > _PRUNED * spreads.max()]
    per_jet = {"c0": (combined - combined[rows].mean()) / max(combined[rows].std(), 1e-12)}
    per_jet |= {f"c{i + 1}": network.observables[:, i] for i in alive[:_OWN_OBSERVABLES]}
    fronts = {
        name: ffx(inputs[rows], names, each[rows], training.weights[rows], max_terms) for name, each in per_jet.items()
    }
    fronts = {name: front for name, front in fronts.items() if front}
    columns = dict(zip(names, inputs.T, strict=True))
    formulas = np.column_stack([front[-1].formula.of(columns) for front in fronts.values()])
    best, best_separation = None, 0.0
    for fit in Moments.of(taught.means(formulas), target, even).front(max_terms).values():
        factors = ([Factor(column=mean_name(list(fronts)[term]))] for term in fit.terms)
        listed = [Term(coefficient=rounded(c), factors=f) for c, f in zip(fit.coefficients, factors, strict=True)]
        reached = separation(checked.means(formulas[:, fit.terms] @ fit.coefficients), checked)
        if best is None or reached > _LEAST_GAIN * best_separation:
            best, best_separation = (
                Found(Polynomial(constant=rounded(fit.intercept), terms=listed), max(fit.error, 0)),
                reached,
            )
    assert best is not None
    return Distilled(fronts, best, own_front, symbols | {mean_name("c0"): r"\langle c_{0}\rangle"})
