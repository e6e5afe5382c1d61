"""The installed plugins and the config's other models, described from their definitions."""

import ast
import inspect
import json
import textwrap
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue, models_json_schema
from pydantic_core import core_schema, to_jsonable_python

from jqexp.config.model import Config
from jqexp.core.plugins import Model, Plugin, registered

KINDS = (
    "reader",
    "step",
    "subtractor",
    "tag",
    "observable",
    "correlator",
    "groomer",
    "classifier",
    "correction",
    "study",
)
_NAMED_ENTRIES = ("Sample", "View")

SPECIAL_KEYS = {
    "type": (
        "The name of the plugin, as in `{type: angularity, alpha: 2}`. Where no other key is needed, the name alone "
        "may stand for the mapping."
    ),
    "extends": (
        "The path of a base config, relative to this one. This config is merged over it key by key, and null removes "
        "a key of the base. A list, or a plugin of another type, replaces the base's whole."
    ),
    "like": (
        "The name of another entry of the same section, which this one copies, except for its `label`. The entry's "
        "own keys then replace the copy's; a dotted path such as `subtract.max_distance` changes one value inside."
    ),
    "groom": (
        "A groomer, such as `soft_drop`: only the constituents that it keeps are measured. An untagged jet gives -1, "
        "or in a basis the values of an empty jet, or in a correlator no entries. Null grooms nothing."
    ),
}
"""What the keys mean that are not parameters of any one model."""


def plugins() -> dict[str, dict[str, type[Plugin]]]:
    return {kind: {name: point.load() for name, point in sorted(registered(kind).items())} for kind in KINDS}


def parameters(model: type[Model]) -> Iterator[tuple[str, str]]:
    """Each key and its default."""
    for name, field in model.model_fields.items():
        if name != "type" and not field.exclude:
            yield field.alias or name, "required" if field.is_required() else json.dumps(_brief(field.get_default()))


def _brief(value: Any) -> Any:
    if isinstance(value, list):
        return [_brief(item) for item in value]
    return value.type if isinstance(value, Plugin) else {} if isinstance(value, Model) else to_jsonable_python(value)


def description(model: type[Model]) -> str:
    """The model's own docstring, or nothing."""
    return inspect.cleandoc(model.__doc__ or "")


def key_descriptions(model: type[Model]) -> dict[str, str]:
    """What each key of `parameters` means, on one line. It is empty for a key that no class describes."""
    return {
        field.alias or name: " ".join(_field_description(model, name).split())
        for name, field in model.model_fields.items()
        if name != "type" and not field.exclude
    }


def _field_description(model: type[Model], name: str) -> str:
    """From the nearest class that gives the field a docstring or a `Field(description=...)`."""
    for owner in model.__mro__:
        if name not in inspect.get_annotations(owner):
            continue
        field = getattr(owner, "model_fields", {}).get(name)
        if text := _attribute_docstrings(owner).get(name) or (field and field.description):
            return text
    return ""


@cache
def _attribute_docstrings(owner: type) -> dict[str, str]:
    """The string under each annotated name in a class's source.

    pydantic's `use_attribute_docstrings` would do the same, but would parse every model's source at every start.
    """
    try:
        definition = ast.parse(textwrap.dedent(inspect.getsource(owner))).body[0]
    except (OSError, TypeError, SyntaxError):
        # A class that was made in a notebook, or installed without its source.
        return {}
    docstrings = {}
    for statements in pairwise(definition.body if isinstance(definition, ast.ClassDef) else []):
        match statements:
            case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(value=ast.Constant(value=str() as text)):
                docstrings[name] = text
    return docstrings


class _WithDescriptions(GenerateJsonSchema):
    """Gives each key its description, which editors show beside it."""

    def model_schema(self, schema: core_schema.ModelSchema) -> JsonSchemaValue:
        generated = super().model_schema(schema)
        model = schema["cls"]
        descriptions = key_descriptions(model)
        if issubclass(model, Plugin):
            descriptions["type"] = SPECIAL_KEYS["type"]
        for key, entry in generated.get("properties", {}).items():
            if descriptions.get(key):
                entry["description"] = descriptions[key]
        return generated


def json_schema() -> dict[str, Any]:
    """A JSON Schema for configs as they are written: with bare names, `like:`, dotted keys and `defaults:`."""
    installed = plugins()
    models: list[type[Model]] = [Config, *(model for kind in installed.values() for model in kind.values())]
    references, whole = models_json_schema(
        [(model, "validation") for model in models], schema_generator=_WithDescriptions
    )
    definitions = whole["$defs"]
    for kind, members in installed.items():
        choices = [{"enum": list(members)}, *(references[model, "validation"] for model in members.values())]
        definitions[kind.capitalize()] = {"anyOf": choices}
    for kind in ("observable", "correlator"):
        for model in installed[kind].values():
            entry = definitions[references[model, "validation"]["$ref"].rpartition("/")[2]]
            entry["properties"]["groom"] = {
                "anyOf": [{"$ref": "#/$defs/Groomer"}, {"type": "null"}],
                "description": key_descriptions(model).get("groom", SPECIAL_KEYS["groom"]),
            }
    for name in ("Frozen", "FineTuned"):
        definitions[name] = definitions[name] | {"required": ["type"]}
    definitions["Scalar"] = {"anyOf": [{"type": "string"}, definitions["Scalar"]]}
    definitions["Systematic"] = {"type": ["object", "array"]}
    for name in (*_NAMED_ENTRIES, *(model.__name__ for model in installed["study"].values())):
        entry = next(
            each
            for key, each in definitions.items()
            if key.endswith(name) and ("classes" in each.get("properties", ()) or key in _NAMED_ENTRIES)
        )
        entry.pop("required", None)
        entry["properties"]["like"] = {"description": SPECIAL_KEYS["like"]}
        entry["patternProperties"] = {r"\.": {}}
    definitions["Study"]["anyOf"].append({"type": "object", "required": ["like"]})
    top = definitions.pop("Config")
    top["properties"]["extends"] = {"type": "string", "description": SPECIAL_KEYS["extends"]}
    top.pop("required")
    for section in ("samples", "views", "studies", "systematics"):
        # Null removes an entry of the base.
        entries = top["properties"][section]
        entries["additionalProperties"] = {"anyOf": [entries["additionalProperties"], {"type": "null"}]}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **_lenient(top), "$defs": _lenient(definitions)}


def _lenient(node: Any) -> Any:
    """A list may be written as its only item, and text as a number."""
    if isinstance(node, list):
        return [_lenient(item) for item in node]
    if not isinstance(node, dict):
        return node
    result = {key: value if key == "default" else _lenient(value) for key, value in node.items()}
    if result.get("type") == "array" and "items" in result:
        # Editors look for a key's description on its outermost schema.
        described = {"description": result.pop("description")} if "description" in result else {}
        return {"anyOf": [result, result["items"]]} | described
    return result | {"type": ["string", "number"]} if result.get("type") == "string" else result
