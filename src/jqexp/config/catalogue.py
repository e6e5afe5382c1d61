"""The installed plugins and the config's other models, described from their definitions."""

import inspect
import json
from collections.abc import Iterator
from typing import Any

from pydantic.json_schema import models_json_schema
from pydantic_core import to_jsonable_python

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
    """The model's own docstring, then those of the bases that bring it parameters."""
    owners = [each for each in model.__mro__ if issubclass(each, Model) and each not in (Model, Plugin)]
    texts = [
        inspect.cleandoc(each.__doc__) for each in owners if each.__doc__ and (each is model or "`" in each.__doc__)
    ]
    return "\n\n".join(texts)


def json_schema() -> dict[str, Any]:
    """A JSON Schema for configs as they are written: with bare names, `like:`, dotted keys and `defaults:`."""
    installed = plugins()
    models: list[type[Model]] = [Config, *(model for kind in installed.values() for model in kind.values())]
    references, whole = models_json_schema([(model, "validation") for model in models])
    definitions = whole["$defs"]
    for kind, members in installed.items():
        choices = [{"enum": list(members)}, *(references[model, "validation"] for model in members.values())]
        definitions[kind.capitalize()] = {"anyOf": choices}
    for kind in ("observable", "correlator"):
        for model in installed[kind].values():
            entry = definitions[references[model, "validation"]["$ref"].rpartition("/")[2]]
            entry["properties"]["groom"] = {"anyOf": [{"$ref": "#/$defs/Groomer"}, {"type": "null"}]}
    definitions["Frozen"] = definitions["Frozen"] | {"required": ["type"]}
    definitions["Scalar"] = {"anyOf": [{"type": "string"}, definitions["Scalar"]]}
    definitions["Systematic"] = {"type": ["object", "array"]}
    for name in (*_NAMED_ENTRIES, *(model.__name__ for model in installed["study"].values())):
        entry = next(
            each
            for key, each in definitions.items()
            if key.endswith(name) and ("classes" in each.get("properties", ()) or key in _NAMED_ENTRIES)
        )
        entry.pop("required", None)
        entry["patternProperties"] = {r"^like$|\.": {}}
    definitions["Study"]["anyOf"].append({"type": "object", "required": ["like"]})
    top = definitions.pop("Config")
    top["properties"]["extends"] = {"type": "string"}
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
        return {"anyOf": [result, result["items"]]}
    return result | {"type": ["string", "number"]} if result.get("type") == "string" else result
