"""A systematic variation in a config."""

from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from jqexp.core.plugins import Model, OneOrMore

_OPTIONS = ("group", "smooth", "one_sided")


class Systematic(Model):
    """A source of systematic error: the analysis again, with some values changed.

    A patch, or a list of patches, may stand for the whole entry.
    """

    patches: OneOrMore[Annotated[dict[str, Any], Field(min_length=1)]] | None = None
    """Mappings from dotted paths of the config to other values. In each bin, the largest shift among them counts."""
    smooth: Annotated[int, Field(ge=0, le=3)] | None = None
    """Replaces a spectrum's relative shifts by a polynomial of this degree in the bin number."""
    one_sided: bool = False
    """Whether a spectrum's error lies only on the sides to which the patches move it."""
    relative: Annotated[float, Field(gt=0, lt=1)] | None = None
    """In place of patches: a flat share of every spectrum and ratio."""
    studies: OneOrMore[str] | None = None
    """The spectrum studies that `relative` applies to. By default it applies to all."""
    group: str | None = None
    """Systematics of one group are combined by its rule under `systematic_groups`, and groups add in quadrature."""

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
