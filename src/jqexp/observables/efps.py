"""Energy flow polynomials (arXiv:1712.07124), with the hadronic measure theta = dR^beta."""

import json
from collections import Counter
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveFloat, field_validator

from jqexp.core.arrays import Floats, ratio, wrap
from jqexp.core.errors import InputError
from jqexp.core.jets import Jets
from jqexp.core.particles import Particles
from jqexp.core.plugins import Model
from jqexp.observables.base import Basis, Observable
from jqexp.observables.efp_kernel import evaluate
from jqexp.observables.efp_program import Graph, compile_graphs
from jqexp.observables.energyflow_engine import energyflow_sums, require_energyflow

if TYPE_CHECKING:
    import pandas as pd

Engine = Literal["jqexp", "energyflow"]
MAX_DEGREE = 7
MAX_CONSTITUENTS = 1500


@cache
def components(graph: Graph) -> tuple[Graph, ...]:
    """The connected pieces of a graph, each with its vertices numbered from 0. No edges is one vertex."""
    pieces: list[set[int]] = []
    for edge in graph:
        touched = [piece for piece in pieces if piece & set(edge)]
        pieces = [piece for piece in pieces if piece not in touched] + [set(edge).union(*touched)]
    numbered = [{vertex: number for number, vertex in enumerate(sorted(piece))} for piece in pieces]
    return tuple(tuple((new[a], new[b]) for a, b in graph if a in new) for new in numbered) or ((),)


def graph_name(graph: Graph) -> str:
    """`efp_01_01_12` lists the edges; `_x_` parts the pieces of a product, and `efp_0` is the constant."""
    return "efp_" + "_x_".join("_".join(f"{a}{b}" for a, b in piece) or "0" for piece in components(graph))


def graph_symbol(graph: Graph) -> str:
    def piece_symbol(piece: Graph) -> str:
        edges = (f"{a}{b}" + (f"^{count}" if count > 1 else "") for (a, b), count in Counter(piece).items())
        return r"\mathrm{EFP}_{" + (r"\,".join(edges) or "0") + "}"

    return r"\,".join(map(piece_symbol, components(graph)))


@cache
def graphs_up_to(degree: int) -> dict[str, Graph]:
    """Every graph of at most `degree` edges by name, in EnergyFlow's order. `tools/make_efp_graphs.py` lists them."""
    listed = json.loads(files(__package__).joinpath("efp_graphs.json").read_bytes())
    graphs = [tuple((a, b) for a, b in graph) for graph in listed if len(graph) <= degree]
    return {graph_name(graph): graph for graph in graphs}


class Measure(Model):
    """The energy weights z and the angles theta that an EFP is made of."""

    beta: PositiveFloat = 0.5
    """The angular exponent: each edge of an EFP's graph is a factor dR^beta."""
    kappa: float = 1.0
    """The energy exponent: each vertex is a factor z = (pT / sum(pT))^kappa. Only 1 is IRC safe."""
    normed: bool = True
    """Whether pT is divided by the constituents' sum(pT). Otherwise z = pT^kappa, with pT in GeV."""
    pedestal: float = 0.0
    """A pT in GeV that is taken off sum(pT) first: the mean background in an unsubtracted cone, as in arXiv:1810.00835.
    At least a tenth of the sum always remains.
    """
    engine: Engine = "jqexp"
    """The code that computes the EFPs: `jqexp`, or `energyflow`, which gives the same numbers as a slow cross-check."""

    @field_validator("engine")
    @classmethod
    def _is_installed(cls, engine: Engine) -> Engine:
        if engine == "energyflow":
            require_energyflow()
        return engine

    def is_irc_safe(self) -> bool:
        return self.kappa == 1

    def basis(self, degree: int, connected: bool = False) -> "EFPs":
        return EFPs(degree=degree, connected=connected, **{name: getattr(self, name) for name in Measure.model_fields})

    def values(self, graphs: Sequence[Graph], jets: Jets) -> Floats:
        """Jets x graphs; only their connected pieces are summed, each once. A jet without particles gives 0."""
        particles = jets.particles
        if (most := particles.counts.max(initial=0)) > MAX_CONSTITUENTS:
            raise InputError(f"EFPs take at most {MAX_CONSTITUENTS:,} constituents, but a jet has {most:,}")
        pieces = tuple(dict.fromkeys(piece for graph in graphs for piece in components(graph)))
        sums = self._sums(pieces, particles)
        rows = dict(zip(pieces, np.ascontiguousarray(sums.T), strict=True))
        values = np.ones((len(graphs), len(jets)))
        for value, graph in zip(values, graphs, strict=True):
            for piece in components(graph):
                value *= rows[piece]
        return values.T

    def _sums(self, connected: tuple[Graph, ...], particles: Particles) -> Floats:
        """Jets x connected graphs."""
        total = particles.sum(particles.pt)
        total = np.maximum(total - self.pedestal, total / 10)
        share = ratio(particles.pt, total[particles.row]) if self.normed else particles.pt
        if self.engine == "energyflow":
            return energyflow_sums(connected, particles, share, self.beta, self.kappa)
        sums = np.zeros((len(particles), len(connected)))
        if len(particles):
            program = compile_graphs(connected)
            inputs = particles.offsets, share**self.kappa, particles.rapidity, wrap(particles.phi), self.beta
            evaluate(program.steps, program.matrices, program.vectors, *inputs, sums)
        return sums


class EFPs(Measure, Basis):
    """The basis of energy flow polynomials, or EFPs (arXiv:1712.07124): one for each graph."""

    type: Literal["efp"] = "efp"
    floor: ClassVar[float] = 1e-12
    degree: Annotated[int, Field(ge=0, le=MAX_DEGREE)] = 4
    """The most edges that a graph may have, up to 7."""
    connected: bool = False
    """Whether to keep only the connected graphs. That leaves out their products, and the constant too."""

    def graphs(self) -> dict[str, Graph]:
        every = graphs_up_to(self.degree)
        return {name: g for name, g in every.items() if not self.connected or (g and len(components(g)) == 1)}

    def columns(self) -> list[str]:
        return list(self.graphs())

    def symbols(self) -> list[str]:
        return list(map(graph_symbol, self.graphs().values()))

    def only(self, columns: Sequence[str], jets: Jets) -> Floats:
        graphs = self.graphs()
        return self.values([graphs[column] for column in columns], jets)


class SingleEFP(Measure, Observable):
    """One energy flow polynomial (arXiv:1712.07124)."""

    type: Literal["single_efp"] = "single_efp"
    graph: Annotated[tuple[tuple[NonNegativeInt, NonNegativeInt], ...], Field(max_length=MAX_DEGREE)] = ((0, 1),)
    """Its graph, as a list of at most 7 edges between numbered vertices, such as `[[0, 1], [1, 2]]`."""

    @field_validator("graph")
    @classmethod
    def _no_loops(cls, graph: Graph) -> Graph:
        if any(a == b for a, b in graph):
            raise ValueError("an edge must join two different vertices")
        return graph

    def symbols(self) -> list[str]:
        return [graph_symbol(self.graph)]

    def __call__(self, jets: Jets) -> Floats:
        return self.values([self.graph], jets)[:, 0]


def efp(
    jets: Any,
    degree: int = 7,
    beta: float = 0.5,
    kappa: float = 1.0,
    normed: bool = True,
    connected: bool = False,
    pedestal: float = 0.0,
    engine: Engine = "jqexp",
) -> "pd.DataFrame":
    """The EFPs of awkward jets x particles x {pt, eta, phi[, mass]}, in EnergyFlow's order, with its constant."""
    basis = EFPs(
        degree=degree, beta=beta, kappa=kappa, normed=normed, connected=connected, pedestal=pedestal, engine=engine
    )
    return basis.frame(jets)
