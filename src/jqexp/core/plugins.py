"""Validated parameter sets, and the registry that finds a plugin by its `type:`."""

from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Annotated, Any, ClassVar, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator
from pydantic_core import PydanticCustomError

from jqexp.core.errors import suggest

Item = TypeVar("Item")
OneOrMore = Annotated[
    list[Item],
    Field(min_length=1),
    BeforeValidator(lambda given: [given] if isinstance(given, str | dict) else given),
]
"""A list that may be written as its only item."""


def error_at(place: tuple[str | int, ...], message: str) -> ValidationError:
    """A validation error at `place`, counted from the model that is being validated."""
    problem = PydanticCustomError("invalid", "{message}", {"message": message})
    return ValidationError.from_exception_data("config", [{"type": problem, "loc": place, "input": None}])


class Model(BaseModel):
    """Frozen parameters that refuse unknown keys and non-finite numbers."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, validate_by_name=True, coerce_numbers_to_str=True
    )

    @classmethod
    def config_keys(cls) -> set[str]:
        return {field.alias or name for name, field in cls.model_fields.items()}

    @model_validator(mode="before")
    @classmethod
    def _name_unknown_keys(cls, given: Any) -> Any:
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields and key not in cls.config_keys():
                raise error_at((str(key),), f"unknown key; {suggest(str(key), cls.config_keys())}")
        return given

    def settings(self) -> dict[str, Any]:
        """Every parameter, defaults included, as a config would spell it."""
        return self.model_dump(mode="json", by_alias=True, serialize_as_any=True)


class Plugin(Model):
    """Parameters with one job, registered under the entry-point group `jqexp.<kind>`."""

    kind: ClassVar[str]
    type: str

    def title(self) -> str:
        """The type, with the parameters that differ from their defaults."""
        changed = self.model_dump(mode="json", exclude_defaults=True, exclude={"type"}, serialize_as_any=True)
        listed = ", ".join(f"{name}={value}" for name, value in changed.items()).replace("'", "")
        return f"{self.type}({listed})" if listed else self.type

    def particle_fields(self) -> set[str]:
        """The optional particle fields (`pid`, `charge`) that a sample must provide for this plugin."""
        return set()


class Acceptance(Model):
    """Marks a plugin that covers abs(eta) < `max_eta`. In a config, the default is the jets' outer edge."""

    max_eta: Annotated[float, Field(gt=0, le=10)] = 2.0


@cache
def registered(kind: str) -> dict[str, EntryPoint]:
    """The installed plugins of one kind, not yet imported."""
    return {point.name: point for point in entry_points(group=f"jqexp.{kind}")}


def make_plugin(given: Any, *kinds: str) -> Any:
    """The plugin that a bare name or a mapping with `type:` describes."""
    if isinstance(given, Plugin):
        return given
    known = {name: point for kind in reversed(kinds) for name, point in registered(kind).items()}
    settings = {"type": given} if isinstance(given, str) else given
    if not isinstance(settings, dict) or "type" not in settings:
        raise error_at((), f"give the {kinds[0]}'s name, or a mapping with 'type:'; {suggest('', known)}")
    name = str(settings["type"])
    if name not in known:
        raise error_at((), f"unknown {kinds[0]} '{name}'; {suggest(name, known)}")
    return known[name].load().model_validate(settings)


def chosen_from(*kinds: str) -> BeforeValidator:
    """Annotates a field whose value is a plugin of one of these kinds."""
    return BeforeValidator(lambda given: make_plugin(given, *kinds))
