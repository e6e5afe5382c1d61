"""Closed-form observables made of a basis' members: what the designing studies find."""

from abc import abstractmethod
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from jqexp.core.arrays import Floats
from jqexp.core.errors import suggest
from jqexp.core.jets import Jets
from jqexp.observables.base import AnyObservable, Basis, Observable

DIGITS = 5


def rounded(number: float) -> float:
    """To the digits that a formula prints, so that the printed formula is the one that is measured."""
    return float(f"{number:.{DIGITS}g}")


def latex_number(number: float) -> str:
    mantissa, _, exponent = f"{number:.{DIGITS}g}".partition("e")
    return rf"{mantissa}{{\times}}10^{{{int(exponent)}}}" if exponent else mantissa


class Expression(Observable):
    """An observable that can be written out."""

    def is_irc_safe(self) -> bool:
        return all(each.is_irc_safe() for each in self.sources())

    @abstractmethod
    def sources(self) -> list[Observable]:
        """The observables whose columns it is made of."""

    @abstractmethod
    def members(self) -> list[str]:
        """The columns that it uses."""

    @abstractmethod
    def size(self) -> int:
        """The number of its terms."""

    @abstractmethod
    def text(self) -> str:
        """A Python expression in the columns' names."""

    @abstractmethod
    def to_latex(self) -> str: ...

    def symbols(self) -> list[str]:
        return [rf"\mathcal{{O}}_{{{self.size()}}}^\mathrm{{ML}}"]


class Formula(Expression):
    """A sum or a product of some members x of a basis, as a `lasso` study designs it."""

    type: Literal["formula"] = "formula"
    basis: AnyObservable
    """The basis that the members are taken from, such as `nsubjettiness` or `efp`."""
    form: Literal["sum", "product"]
    """`sum` is sum(c x). `product` is the product of (x + floor)^c, where the basis' small floor keeps it finite."""
    coefficients: Annotated[dict[str, float], Field(min_length=1)]
    """The number c for each raw column x that is used, by the column's name, as in `{tau_2_b1: 0.5}`."""

    @model_validator(mode="after")
    def _names_members(self) -> Self:
        if not isinstance(self.basis, Basis):
            raise ValueError("'basis' must be a basis, such as nsubjettiness or efp")
        for name in self.coefficients.keys() - set(self.basis.columns()):
            raise ValueError(f"the basis has no '{name}'; {suggest(name, self.basis.columns()[:30])}")
        return self

    @property
    def _basis(self) -> Basis:
        assert isinstance(self.basis, Basis)
        return self.basis

    def __call__(self, jets: Jets) -> Floats:
        members = self._basis.only(self.members(), jets)
        coefficients = np.array(list(self.coefficients.values()))
        if self.form == "sum":
            return members @ coefficients
        return np.exp(self._basis.conditioned(members) @ coefficients)

    def title(self) -> str:
        return f"{self.basis.type} {self.form}, {len(self.coefficients)} term{'s' * (len(self.coefficients) > 1)}"

    def is_product(self) -> bool:
        return self.form == "product"

    def sources(self) -> list[Observable]:
        return [self.basis]

    def members(self) -> list[str]:
        return list(self.coefficients)

    def size(self) -> int:
        return len(self.coefficients)

    def text(self) -> str:
        if self.form == "sum":
            return " + ".join(f"{c!r}*{name}" for name, c in self.coefficients.items()).replace("+ -", "- ")
        return " * ".join(f"({name} + {self._basis.floor!r})**{c!r}" for name, c in self.coefficients.items())

    def to_latex(self) -> str:
        symbols = dict(zip(self.basis.columns(), self.basis.symbols(), strict=True))
        terms = [(symbols[name], latex_number(c)) for name, c in self.coefficients.items()]
        if self.form == "sum":
            return " + ".join(rf"{c}\,{symbol}" for symbol, c in terms).replace("+ -", "- ")
        floor = latex_number(self._basis.floor)
        return r"\,".join(rf"({symbol} + {floor})^{{{c}}}" for symbol, c in terms)
