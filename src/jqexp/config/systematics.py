"""A systematic variation in a config."""

from typing import Annotated, Any

from pydantic import Field, model_validator

from jqexp.core.plugins import Model, OneOrMore


class Systematic(Model):
    """Patches of the whole config; the largest shift among them counts. A patch or a list may stand alone.

    Systematics of one `group` are combined by its rule in `systematic_groups`: `rms` unless stated.
    """

    patches: OneOrMore[Annotated[dict[str, Any], Field(min_length=1)]]
    group: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _name_unknown_keys(cls, given: Any) -> Any:
        if isinstance(given, cls) or (isinstance(given, dict) and "patches" in given):
            return given
        if isinstance(given, dict) and "group" in given:
            return {"group": given["group"], "patches": {k: v for k, v in given.items() if k != "group"}}
        return {"patches": given}
