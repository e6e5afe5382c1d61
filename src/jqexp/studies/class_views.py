"""A view for each class, such as subtracted jets for Pb-Pb and plain ones for pp."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import PlainValidator


class ClassViews(str):
    """A mapping of classes to views. It goes by one name, so that a study can treat it as it does a single view."""

    by_class: dict[str, str]

    def __new__(cls, by_class: Mapping[str, str]) -> Self:
        views = super().__new__(cls, "_".join(f"{name}-{view}" for name, view in by_class.items()))
        views.by_class = dict(by_class)
        return views

    def __reduce__(self) -> tuple[Any, ...]:
        return ClassViews, (self.by_class,)


def view_of(view: str, name: str) -> str:
    """The view that the class `name` has."""
    return view.by_class[name] if isinstance(view, ClassViews) else view


def _is_name(given: Any) -> bool:
    return isinstance(given, str | int | float) and not isinstance(given, bool)


def _parsed(given: Any) -> str:
    if isinstance(given, ClassViews):
        return given
    if _is_name(given):
        return str(given)
    if isinstance(given, dict) and all(map(_is_name, given.values())):
        return ClassViews({str(name): str(view) for name, view in given.items()})
    raise ValueError("give a view's name, or a mapping from each class to its view")


def as_written(view: str) -> str | dict[str, str]:
    return view.by_class if isinstance(view, ClassViews) else view


ViewName = Annotated[str, PlainValidator(_parsed, json_schema_input_type=str | dict[str, str])]
