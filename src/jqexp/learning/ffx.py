"""Symbolic regression in the manner of FFX: many simple basis functions, and an elastic-net path among them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement, groupby

import numpy as np

from jqexp.core.arrays import Floats
from jqexp.learning.sparse import Moments, SparseFit
from jqexp.observables.formula import rounded
from jqexp.observables.symbolic import Factor, Polynomial, Term

_RIDGE = 1e-5
_SHORTLIST = 7
_MAX_ROWS = 12_000
_Bases = list[tuple[Factor, ...]]


@dataclass(frozen=True)
class Found:
    """A formula, and its squared error as a share of the target's variance."""

    formula: Polynomial
    error: float


def _size(fit: SparseFit) -> int:
    return len(fit.terms)


def ffx(inputs: Floats, names: Sequence[str], target: Floats, weights: Floats, max_terms: int) -> list[Found]:
    """The front of error against size.

    The first path runs over simple functions of every input. The second adds hinges and all pairwise products
    for the few inputs that the first one chose. A stepwise fit takes the place of a worse one of its size.
    """
    rows = np.random.default_rng(0).permutation(len(target))[:_MAX_ROWS]
    columns, target, weights = dict(zip(names, inputs[rows].T, strict=True)), target[rows], weights[rows]

    def smooth(name: str) -> list[Factor]:
        curved = [Factor(column=name, function="sqrt"), Factor(column=name, function="log")]
        return [Factor(column=name), *(curved if columns[name].min() >= 0 else [])]

    def front(bases: _Bases) -> list[SparseFit]:
        values = np.array([np.prod([f(columns[f.column]) for f in factors], axis=0) for factors in bases]).T
        moments = Moments.of(values, target, weights)
        size = max(max_terms, _SHORTLIST)
        fits = [*moments.front(size, _RIDGE).values(), *moments.stepwise(size).values()]
        return [min(same, key=lambda fit: fit.error) for _, same in groupby(sorted(fits, key=_size), _size)]

    def found(bases: _Bases, fit: SparseFit) -> Found:
        terms = [
            Term(coefficient=rounded(c), factors=list(bases[i]))
            for i, c in zip(fit.terms, fit.coefficients, strict=True)
        ]
        return Found(Polynomial(constant=rounded(fit.intercept), terms=terms), max(fit.error, 0))

    if target.std() == 0:
        return []
    single: _Bases = [(factor,) for name in names for factor in smooth(name)]
    first = front(single)
    chosen = list(dict.fromkeys(single[term][0].column for fit in first for term in fit.terms))[: _SHORTLIST + 3]
    factors = [factor for name in chosen for factor in smooth(name)]
    hinges = [
        Factor(column=n, function="hinge", knot=rounded(k)) for n in chosen for k in np.quantile(columns[n], [0.3, 0.7])
    ]
    paired: _Bases = [*((factor,) for factor in factors + hinges), *combinations_with_replacement(factors, 2)]
    candidates = [found(single, fit) for fit in first]
    candidates += [found(paired, fit) for fit in (front(paired) if chosen else [])]
    best: list[Found] = []
    for each in sorted(candidates, key=lambda each: (each.formula.size(), round(each.error, 9))):
        if each.formula.size() <= max_terms and (
            not best or (each.error < best[-1].error - 1e-9 and each.formula.size() > best[-1].formula.size())
        ):
            best.append(each)
    return best
