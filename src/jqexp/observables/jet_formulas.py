"""Formulas and cuts in a jet's observables and its event's scalars."""

from abc import abstractmethod
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import AfterValidator, ValidationError, model_validator

from jqexp.core.arrays import Array, Floats, Mask
from jqexp.core.errors import InputError, suggest
from jqexp.core.jets import Jets
from jqexp.core.plugins import Plugin, fields_of, make_plugin, registered, scalars_of
from jqexp.observables.base import UNTAGGED, Basis, Observable, SingleObservable
from jqexp.readers.expression import Condition, Formula, parse, parse_cuts, passing
from jqexp.readers.values import is_marker

_COLUMNS = ("anchor_pt", "phi", "rho")
# Before a scalar's name, where an observable has the same one. Exported jets have their scalars so too.
_SCALAR = "scalar_"
# What would otherwise be read as mathematics, or not at all.
_ESCAPED = {sign: f"\\{sign}" for sign in " _%${}"}
_LOOK_ALIKES = {"\\": r"\backslash ", "^": r"\wedge ", "~": r"\sim ", "#": r"\sharp ", '"': "''", "`": "'"}
_AS_TEXT = str.maketrans(_ESCAPED | _LOOK_ALIKES)


def _identifiers(defined: dict[str, Observable]) -> dict[str, Observable]:
    for name in defined:
        if not name.isidentifier():
            raise ValueError(f"'{name}' cannot stand in a formula; use letters, digits and underscores")
    return defined


Definitions = Annotated[dict[str, SingleObservable], AfterValidator(_identifiers)]


class InJetValues(Plugin):
    """Has a text whose names are those under `define`, any observable's, a few of the jet's own, and event scalars."""

    define: Definitions = {}
    """Names for observables that need keys of their own, as in `{tau2: {type: tau, n: 2}}`."""

    @abstractmethod
    def text(self) -> str: ...

    @model_validator(mode="after")
    def _names_single_observables(self) -> Self:
        self.observables()
        return self

    def observables(self) -> dict[str, Observable]:
        """Those that it names. A bare type has its default keys."""
        found = {}
        for name in sorted(parse(self.text()).names):
            if name in self.define:
                found[name] = self.define[name]
            elif name in registered("observable"):
                found[name] = _by_its_name(name)
        return found

    def is_of_events(self, text: str) -> bool:
        """Whether this part of its text has one value for all jets of an event."""
        observables = self.observables()
        for name in parse(text).names:
            if name in ("anchor_pt", "phi") or (name in observables and not observables[name].is_of_event()):
                return False
        return True

    def particle_fields(self) -> set[str]:
        return fields_of(self.observables())

    def event_scalars(self) -> set[str]:
        observables = self.observables()
        names = parse(self.text()).names - observables.keys() - set(_COLUMNS)
        return {name.removeprefix(_SCALAR) for name in names} | scalars_of(observables)

    def values(self, jets: Jets) -> dict[str, Array]:
        """For each name. A groomed observable is missing where a jet is untagged, so no cut takes that for -1."""
        values: dict[str, Array] = {}
        for name, observable in self.observables().items():
            if name in jets.scalars and name not in self.define:
                raise InputError(
                    f"'{name}' is both an observable and a scalar of the event; write {_SCALAR}{name} for the "
                    "scalar, or give the observable another name under 'define'"
                )
            found = observable(jets)
            values[name] = np.where(found == UNTAGGED, np.nan, found) if observable.groomed else found
        for name in parse(self.text()).names - values.keys():
            values[name] = getattr(jets, name) if name in _COLUMNS else scalar_of(jets, name.removeprefix(_SCALAR))
        return values


def _by_its_name(name: str) -> Observable:
    try:
        observable = make_plugin(name, "observable")
    except ValidationError:
        raise ValueError(f"'{name}' needs keys; give it a name of its own under 'define'") from None
    if isinstance(observable, Basis):
        raise ValueError(f"'{name}' is a whole basis; name one observable under 'define'")
    return observable


def scalar_of(jets: Jets, name: str) -> Array:
    """This scalar of each jet's event. A marker of a missing value, such as -999, becomes NaN."""
    if name not in jets.scalars:
        raise InputError(f"the jets' events have no scalar '{name}'; {suggest(name, jets.scalars)}")
    values = jets.scalars[name]
    is_missing = is_marker(values)
    return np.where(is_missing, np.nan, values) if is_missing.any() else values


class JetCut(InJetValues):
    """Keeps the jets `where` a condition holds."""

    type: str = "cut"
    where: Condition

    def text(self) -> str:
        return self.where

    def cuts_events(self) -> bool:
        """Whether one of its conditions drops whole events."""
        return any(self.is_of_events(cut.text) for cut in parse_cuts(self.where))

    def __call__(self, jets: Jets) -> Mask:
        return passing(parse_cuts(self.where), self.values(jets), len(jets))


class JetExpression(InJetValues, Observable):
    """A formula in other observables and the event's scalars. It is -1 for a jet that is untagged in one of them."""

    type: Literal["expression"] = "expression"
    formula: Formula
    """The arithmetic, such as `centrality` or `tau2 / tau1`. Its names are those under `define`, any observable's,
    `phi`, `anchor_pt`, `rho`, and the event's scalars.
    """
    otherwise: float | None = None
    """The value for a jet where the formula has none, as after a division by zero. With null, that is an error."""
    label: str | None = None
    """Its name on an axis. Null shows the formula."""

    def text(self) -> str:
        return self.formula

    def symbols(self) -> list[str]:
        words = " ".join((self.label or self.formula).split()).translate(_AS_TEXT)
        return [rf"\mathrm{{{words}}}"]

    @property
    def groomed(self) -> bool:  # type: ignore[override]
        return any(each.groomed for each in self.observables().values())

    def is_of_event(self) -> bool:
        return self.is_of_events(self.formula)

    def __call__(self, jets: Jets) -> Floats:
        values = self.values(jets)
        found = np.full(len(jets), parse(self.formula).numbers(values), np.float64)
        for name, observable in self.observables().items():
            if observable.groomed:
                found[np.isnan(values[name])] = UNTAGGED
        is_undefined = ~np.isfinite(found)
        if is_undefined.any() and self.otherwise is None:
            raise InputError(
                f"'{self.formula}' has no value for some jets; give it one as 'otherwise', or drop them under 'where'"
            )
        return np.where(is_undefined, self.otherwise or 0.0, found)
