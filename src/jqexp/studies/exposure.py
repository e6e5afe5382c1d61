"""How many collisions a sample stands for."""

from typing import Annotated, Self

from pydantic import Field, PositiveFloat, model_validator

from jqexp.core.plugins import Model


class Exposure(Model):
    """What turns a yield into a cross section in mb. Give either `luminosity` or `t_aa`."""

    luminosity: PositiveFloat | None = None
    """The sample's integrated luminosity, in 1/mb."""
    t_aa: PositiveFloat | None = None
    """The mean nuclear overlap function T_AA, in 1/mb. It is multiplied by the number of collisions."""
    events: PositiveFloat | None = None
    """With `t_aa`, the number of collisions, for a skim that holds only some of them. Null takes the summed weight of
    the selected events.
    """
    error: Annotated[float, Field(ge=0, lt=1)] = 0.0
    """The relative uncertainty of the luminosity or of T_AA: 0.02 is 2%."""

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        if (self.luminosity is None) == (self.t_aa is None):
            raise ValueError("give either 'luminosity' or 't_aa'")
        if self.events and self.luminosity:
            raise ValueError("'events' goes with 't_aa', not with 'luminosity'")
        return self

    def given(self) -> float | None:
        """In 1/mb, unless it depends on the events that are read."""
        if self.t_aa and self.events:
            return self.t_aa * self.events
        return self.luminosity

    def halved(self) -> Self:
        """Of a random half of the events."""
        halves = {name: value / 2 for name, value in self if name in ("luminosity", "events") and value}
        return self.model_copy(update=halves)
