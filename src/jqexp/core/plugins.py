"""Validated parameter sets, and the registry that finds a plugin by its `type:`."""

from collections.abc import Callable
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Annotated, Any, ClassVar, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    model_validator,
)
from pydantic_core import PydanticCustomError

from jqexp.core.errors import suggest
from jqexp.core.paths import absolute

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


def first_error(failure: ValidationError) -> str:
    error = failure.errors()[0]
    return ": ".join(filter(None, [".".join(map(str, error["loc"])), error["msg"].removeprefix("Value error, ")]))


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

    @classmethod
    def from_settings(cls, settings: dict[str, Any], context: Any = None) -> "Plugin":
        """The plugin that a config's mapping describes."""
        return cls.model_validate(settings, context=context)

    def title(self) -> str:
        """The type, with the parameters that differ from their defaults."""
        fields, preset = type(self).model_fields, self.preset_values()
        changed = {k: v for k, v in self if k != "type" and v != preset.get(k, fields[k].get_default())}
        listed = ", ".join(f"{name}={_brief(value)}" for name, value in changed.items())
        return f"{self.type}({listed})" if listed else self.type

    def preset_values(self) -> dict[str, Any]:
        """Values that follow from another parameter, and so need no place in the title."""
        return {}

    def particle_fields(self) -> set[str]:
        """The optional particle fields (`pid`, `charge`) that a sample must provide for this plugin."""
        return set()

    def event_scalars(self) -> set[str]:
        """The scalars that a jet's event must have for this plugin."""
        return set()


def _brief(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{name}: {_brief(each)}" for name, each in value.items()) + "}"
    if isinstance(value, list | tuple):
        many_plugins = len(value) > 3 and isinstance(value[0], Plugin)
        return str(len(value)) if many_plugins else f"[{', '.join(map(_brief, value))}]"
    return value.title() if isinstance(value, Plugin) else f"{value:g}" if isinstance(value, float) else str(value)


class Acceptance(Model):
    """Marks a plugin that covers a limited range in eta, which a config fits to its jets."""

    max_eta: Annotated[float, Field(gt=0, le=10)] = 2.0
    """It covers abs(eta) up to this value. Left out of a config, that is the outer edge of the jets: their `max_eta`
    plus their radius.
    """


@cache
def registered(kind: str) -> dict[str, EntryPoint]:
    """The installed plugins of one kind, not yet imported."""
    return {point.name: point for point in entry_points(group=f"jqexp.{kind}")}


def make_plugin(given: Any, *kinds: str, context: Any = None) -> Any:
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
    return known[name].load().from_settings(settings, context)


def chosen_from(*kinds: str) -> BeforeValidator:
    """Annotates a field whose value is a plugin of one of these kinds."""
    return BeforeValidator(lambda given, info: make_plugin(given, *kinds, context=info.context))


def _beside_config(path: str, info: ValidationInfo) -> str:
    return str(absolute(path, info.context or "."))


ConfigPath = Annotated[str, AfterValidator(_beside_config)]
"""A path relative to the config's folder, which validation is given as its context."""


def rebuilt(value: Any, change: Callable[[Model], Model]) -> Any:
    """`value` with `change` applied to every model within it, innermost first."""
    if isinstance(value, Model):
        inner = {name: rebuilt(item, change) for name, item in value}
        return change(
            value.model_copy(update={name: item for name, item in inner.items() if item != getattr(value, name)})
        )
    if isinstance(value, dict):
        return {key: rebuilt(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [rebuilt(item, change) for item in value]
    return value


def parts_of(value: Any, kind: type[Item]) -> list[Item]:
    """Every model of one class within `value`."""
    found: list[Model] = []

    def note(model: Model) -> Model:
        found.append(model)
        return model

    rebuilt(value, note)
    return [model for model in found if isinstance(model, kind)]


def fields_of(value: Any) -> set[str]:
    """The optional particle fields that the plugins within `value` need."""
    return {field for plugin in parts_of(value, Plugin) for field in plugin.particle_fields()}


def scalars_of(value: Any) -> set[str]:
    """The event scalars that the plugins within `value` need."""
    return {name for plugin in parts_of(value, Plugin) for name in plugin.event_scalars()}
