"""Turns connected multigraphs into one straight-line program of matrix operations that they share.

Vertices are summed out one at a time. A vertex with one neighbour costs a matrix-vector product, and one with
two a matrix product. Up to seven edges, only K4 resists both; it has an operation of its own. Every
intermediate result is named by its formula, so that none is computed twice.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from jqexp.core.arrays import Ints

Graph = tuple[tuple[int, int], ...]
Term = tuple[Any, ...]
"""An operation, then its operands. `ENTRYWISE` and `WEIGHTS` take any number of them, in sorted order."""

# Matrices: theta, an entrywise product, A diag(w) B, a transpose, and K4 less the edge between the two indices.
THETA, ENTRYWISE, CHAIN, TRANSPOSE, DIAMOND = range(5)
# Vectors: z, z times further vectors, and A w. Then the number sum(w).
Z, WEIGHTS, APPLY, SUM = range(5, 9)

Edges = dict[tuple[int, int], tuple[Term, ...]]
Vertices = dict[int, tuple[Term, ...]]


@dataclass(frozen=True)
class Program:
    """Rows of (operation, result, operands...), numbered within matrices, vectors or graphs."""

    steps: Ints
    matrices: int
    vectors: int


def _product(factors: tuple[Term, ...]) -> Term:
    return factors[0] if len(factors) == 1 else (ENTRYWISE, *sorted(factors))


def _weights(factors: tuple[Term, ...]) -> Term:
    return (WEIGHTS, *sorted(factors)) if factors else (Z,)


def _transposed(matrix: Term) -> Term:
    if matrix[0] == ENTRYWISE:
        return _product(tuple(map(_transposed, matrix[1:])))
    return (CHAIN, _transposed(matrix[3]), matrix[2], _transposed(matrix[1])) if matrix[0] == CHAIN else matrix


def _eliminations(vertices: Vertices, edges: Edges) -> Iterator[Term]:
    """Formulas for the graph's value. `edges` holds both directions; factors are yet to be multiplied."""
    if len(vertices) == 1:
        yield SUM, _weights(*vertices.values())
        return
    neighbours = {v: [b for a, b in edges if a == v] for v in vertices}
    fewest = min(map(len, neighbours.values()))
    candidates = [v for v in vertices if len(neighbours[v]) == fewest]
    if fewest == 1:
        # The simplest leaf first, which leaves the centre of a tree for last.
        v = min(candidates, key=lambda leaf: len(str(vertices[leaf])))
        (a,) = neighbours[v]
        factor = (APPLY, _product(edges[a, v]), _weights(vertices[v]))
        rest, links = _without(vertices, edges, v)
        yield from _eliminations(rest | {a: (*rest[a], factor)}, links)
    elif fewest == 2:
        for v in candidates:
            a, b = neighbours[v]
            chain = (CHAIN, _product(edges[a, v]), _weights(vertices[v]), _product(edges[v, b]))
            yield from _eliminations(*_joined(*_without(vertices, edges, v), a, b, chain))
    else:
        yield from _k4(vertices, edges)


def _k4(vertices: Vertices, edges: Edges) -> Iterator[Term]:
    """Any seventh edge lies on one edge or vertex of K4; the two bare vertices opposite are summed out."""
    bare = [v for v in vertices if not vertices[v] and all(f == ((THETA,),) for (a, _), f in edges.items() if a == v)]
    rest, links = _without(vertices, edges, *bare[:2])
    a, b = rest
    yield from _eliminations(*_joined(rest, links, a, b, (DIAMOND,)))


def _without(vertices: Vertices, edges: Edges, *gone: int) -> tuple[Vertices, Edges]:
    rest = {v: factors for v, factors in vertices.items() if v not in gone}
    return rest, {(a, b): factors for (a, b), factors in edges.items() if a in rest and b in rest}


def _joined(vertices: Vertices, edges: Edges, a: int, b: int, matrix: Term) -> tuple[Vertices, Edges]:
    forth, back = (*edges.get((a, b), ()), matrix), (*edges.get((b, a), ()), _transposed(matrix))
    return vertices, edges | {(a, b): forth, (b, a): back}


def _operands(term: Term) -> tuple[int, list[Term]]:
    """The step that makes `term` from other terms. Long products grow one factor at a time."""
    operation, *operands = term
    if operation == ENTRYWISE:
        return operation, [_product(tuple(operands[:-1])), operands[-1]]
    if operation == WEIGHTS:
        return operation, [_weights(tuple(operands[:-1])), operands[-1]]
    if operation == CHAIN and (mirror := _transposed(term)) < term:
        return TRANSPOSE, [mirror]
    return operation, operands


_COST = {CHAIN: 1000, TRANSPOSE: 3, ENTRYWISE: 3, APPLY: 2}


@lru_cache(maxsize=16)
def compile_graphs(graphs: tuple[Graph, ...]) -> Program:
    """The program for these connected graphs. Each takes the formula that adds least to what is there."""
    slots: dict[Term, int] = {(THETA,): 0, (Z,): 0}
    used, steps = {"matrices": 1, "vectors": 1}, []

    def new_terms(term: Term) -> dict[Term, None]:
        if term in slots:
            return {}
        return {inner: None for operand in _operands(term)[1] for inner in new_terms(operand)} | {term: None}

    for index in sorted(range(len(graphs)), key=lambda i: len(graphs[i])):
        multiplicities = Counter(pair for a, b in graphs[index] for pair in ((a, b), (b, a)))
        edges: Edges = {pair: ((THETA,),) * count for pair, count in multiplicities.items()}
        vertices: Vertices = dict.fromkeys([a for a, _ in edges] or [0], ())
        options = (new_terms(formula) for formula in dict.fromkeys(_eliminations(vertices, edges)))
        for term in min(options, key=lambda terms: sum(_COST.get(_operands(each)[0], 0) for each in terms)):
            operation, operands = _operands(term)
            result = index
            if operation != SUM:
                store = "matrices" if operation < Z else "vectors"
                result = slots[term] = used[store]
                used[store] += 1
            steps.append([operation, result, *(slots[operand] for operand in operands), 0, 0, 0][:5])
    return Program(np.array(steps, np.int64), **used)
