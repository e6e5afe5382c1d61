"""A systematic variation in a config."""

from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from jqexp.core.plugins import Model, OneOrMore

_OPTIONS = ("group", "smooth", "one_sided")


class Systematic(Model):
    """Patches of the whole config; the largest shift among them counts. A patch or a list may stand alone.

    With `smooth`, a spectrum's relative shifts are replaced by a polynomial of that degree in the bin number.
    With `one_sided`, a spectrum's error lies only on the sides to which the patches move it.
    In place of patches, `relative` is a flat share of every spectrum and ratio, or of those of the `studies`.
    Systematics of one `group` are combined by its rule in `systematic_groups`: `max` unless stated.
    """

    patches: OneOrMore[Annotated[dict[str, Any], Field(min_length=1)]] | None = None
    smooth: Annotated[int, Field(ge=0, le=3)] | None = None
    one_sided: bool = False
    relative: Annotated[float, Field(gt=0, lt=1)] | None = None
    studies: OneOrMore[str] | None = None
    group: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _name_unknown_keys(cls, given: Any) -> Any:
        if isinstance(given, cls) or (isinstance(given, dict) and given.keys() & {"patches", "relative"}):
            return given
        if not isinstance(given, dict):
            return {"patches": given}
        options = {key: value for key, value in given.items() if key in _OPTIONS}
        return options | {"patches": {key: value for key, value in given.items() if key not in _OPTIONS}}

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        if (self.patches is None) == (self.relative is None):
            raise ValueError("give either patches or 'relative'")
        if self.relative and self.one_sided:
            raise ValueError("'one_sided' goes with patches, whose shifts give the side")
        if self.patches and self.studies:
            raise ValueError("'studies' goes with 'relative'; a patch reaches the studies that it changes")
        return self
