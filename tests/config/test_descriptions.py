import runpy
from pathlib import Path
from typing import Annotated, get_args

import pytest
from pydantic import Field, create_model

from jqexp.config.catalogue import SPECIAL_KEYS, description, json_schema, key_descriptions, parameters, plugins
from jqexp.config.model import Config
from jqexp.core.plugins import Model, Plugin
from jqexp.observables.shapes import Angularity
from jqexp.reconstruction.views import View

PAGE = runpy.run_path(str(Path(__file__).parents[2] / "docs/make_reference.py"))
PLUGINS = [model for kind in plugins().values() for model in kind.values() if model.__module__.startswith("jqexp.")]


def reachable(annotation, found):
    """`found`, with every model that a value of this type can hold."""
    if isinstance(annotation, type) and issubclass(annotation, Model) and annotation not in found:
        found.append(annotation)
        for field in annotation.model_fields.values():
            reachable(field.annotation, found)
    for argument in get_args(annotation):
        reachable(argument, found)
    return found


MODELS = reachable(tuple[Config, *PLUGINS], [])


@pytest.mark.parametrize("model", MODELS, ids=lambda model: model.__name__)
def test_every_model_and_every_key_is_described(model):
    described = key_descriptions(model)
    assert list(described) == [key for key, _ in parameters(model)]
    assert [key for key, text in described.items() if not text] == []
    assert description(model)


def test_every_nested_model_has_a_section_in_the_reference():
    assert {model for model in MODELS if not issubclass(model, Plugin)} == set(PAGE["STRUCTURE"].values())


class Base(Model):
    """A base, with a `key` in its text."""

    inherited: int = 1
    """From the
    base."""
    redefaulted: int = 1
    """Still from the base."""
    redescribed: int = 1
    """From the base."""
    by_field: int = 1
    """From the base."""


class Derived(Base):
    redefaulted: int = 2
    redescribed: int = 2
    """Its own."""
    by_field: Annotated[int, Field(description="From the field.")] = 2
    bare: int = 2
    aliased: int = Field(2, alias="with")
    """Under its alias."""


def test_the_nearest_class_that_describes_a_key_counts():
    assert key_descriptions(Derived) == {
        "inherited": "From the base.",
        "redefaulted": "Still from the base.",
        "redescribed": "Its own.",
        "by_field": "From the field.",
        "bare": "",
        "with": "Under its alias.",
    }
    assert description(Derived) == ""


def test_a_model_without_source_keeps_what_is_known_of_its_keys():
    model = create_model("Sourceless", __base__=Base, bare=(int, 1), by_field=(int, Field(1, description="Given.")))
    described = key_descriptions(model)
    assert described["bare"] == ""
    assert described["by_field"] == "Given."
    assert described["inherited"] == "From the base."


def test_the_schema_gives_editors_the_descriptions():
    schema = json_schema()
    view = schema["$defs"]["View"]["properties"]
    angularity = schema["$defs"]["Angularity"]["properties"]
    assert view["from"]["description"] == key_descriptions(View)["from"]
    assert view["like"]["description"] == SPECIAL_KEYS["like"]
    assert angularity["alpha"]["description"] == key_descriptions(Angularity)["alpha"]
    assert angularity["groom"]["description"] == SPECIAL_KEYS["groom"]
    assert schema["properties"]["extends"]["description"] == SPECIAL_KEYS["extends"]
    assert schema["$defs"]["Flat"]["properties"]["keys"]["description"]


def test_a_pipe_does_not_end_a_cell_of_the_reference():
    assert PAGE["table"]([PAGE["Row"]("max_eta", "1", "|eta|")]).endswith(r"| `max_eta` | `1` | \|eta\| |")
