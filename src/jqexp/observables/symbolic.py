"""Sums of products of simple functions of named columns: what symbolic regression finds."""

import re
from collections.abc import Mapping, Sequence
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from jqexp.core.arrays import Floats
from jqexp.core.jets import Jets
from jqexp.core.plugins import Model, OneOrMore
from jqexp.observables.base import AnyObservable, Basis, Observable
from jqexp.observables.formula import Expression, latex_number

LOG_FLOOR = 1e-12


def identifier(name: str) -> str:
    return re.sub(r"\W+", "_", name).strip("_")


def identifiers(observables: Sequence[Observable]) -> list[str]:
    """The observables' columns, spelt so that a formula can name them."""
    return [identifier(name) for each in observables for name in each.columns()]


class Factor(Model):
    """A simple function of one column x."""

    column: str
    """The name of x among the columns of the `inputs`, such as `girth` or `tau_2_b1`."""
    function: Literal["x", "sqrt", "log", "hinge"] = "x"
    """`x` itself, `sqrt` for sqrt(abs(x)), `log` for log(abs(x) + 1e-12), or `hinge` for max(x - knot, 0)."""
    knot: float = 0.0
    """The value of x at which a `hinge` starts to rise. The other functions ignore it."""

    def __call__(self, x: Floats) -> Floats:
        match self.function:
            case "sqrt":
                return np.sqrt(np.abs(x))
            case "log":
                return np.log(np.abs(x) + LOG_FLOOR)
            case "hinge":
                return np.maximum(x - self.knot, 0)
        return x

    def text(self) -> str:
        x = self.column
        return {
            "x": x,
            "sqrt": f"sqrt(abs({x}))",
            "log": f"log(abs({x}) + {LOG_FLOOR})",
            "hinge": f"maximum({x} - {self.knot!r}, 0)",
        }[self.function]

    def latex(self, x: str) -> str:
        hinge = f"({x} - {latex_number(self.knot)})_+".replace("- -", "+ ")
        return {"x": x, "sqrt": f"({x})^{{1/2}}", "log": rf"\ln({x})", "hinge": hinge}[self.function]


class Term(Model):
    """One product in a `symbolic` observable."""

    coefficient: float
    """The number that multiplies the product."""
    factors: Annotated[list[Factor], Field(min_length=1)]
    """The functions of columns that are multiplied together."""


class Polynomial(Model):
    """A constant plus a sum of products."""

    constant: float = 0.0
    """The number that is added to the sum of the terms."""
    terms: Annotated[list[Term], Field(min_length=1)]
    """The products to add up, each a `coefficient` and its `factors`."""

    def of(self, columns: Mapping[str, Floats]) -> Floats:
        products = (
            term.coefficient * np.prod([f(columns[f.column]) for f in term.factors], axis=0) for term in self.terms
        )
        return self.constant + np.sum([*products], axis=0)

    def members(self) -> list[str]:
        return list(dict.fromkeys(factor.column for term in self.terms for factor in term.factors))

    def size(self) -> int:
        return len(self.terms)

    def text(self) -> str:
        """A Python expression in the columns' names and NumPy's functions."""
        terms = ["*".join([repr(term.coefficient), *(factor.text() for factor in term.factors)]) for term in self.terms]
        return " + ".join([*terms, repr(self.constant)]).replace("+ -", "- ")

    def latex_in(self, symbols: Mapping[str, str]) -> str:
        terms = [
            r"\;".join([latex_number(t.coefficient), *(f.latex(symbols[f.column]) for f in t.factors)])
            for t in self.terms
        ]
        return " + ".join([*terms, latex_number(self.constant)]).replace("+ -", "- ")


class Symbolic(Polynomial, Expression):
    """A sum of products of simple functions of other observables, as a `discovery` study finds it."""

    type: Literal["symbolic"] = "symbolic"
    inputs: OneOrMore[AnyObservable]
    """The observables and bases whose columns the factors name."""

    @model_validator(mode="after")
    def _names_columns(self) -> Self:
        for name in sorted(set(self.members()) - set(identifiers(self.inputs))):
            raise ValueError(f"the inputs have no column '{name}'")
        return self

    def __call__(self, jets: Jets) -> Floats:
        columns: dict[str, Floats] = {}
        for each in self.inputs:
            if wanted := [name for name in identifiers([each]) if name in self.members()]:
                values = each.only(wanted, jets).T if isinstance(each, Basis) else [each(jets)]
                columns |= dict(zip(wanted, values, strict=True))
        return self.of(columns)

    def title(self) -> str:
        return f"discovered, {self.size()} term{'s' * (self.size() > 1)}"

    def sources(self) -> list[Observable]:
        return self.inputs

    def to_latex(self) -> str:
        symbols = [symbol for each in self.inputs for symbol in each.symbols()]
        return self.latex_in(dict(zip(identifiers(self.inputs), symbols, strict=True)))
