"""A result's numbers by name, so that a systematic finds each one's counterpart whatever else it changes."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from jqexp.results.base import Estimate, Name, Points, Record, StudyResult

Number = Estimate | Points
Result = TypeVar("Result", bound=StudyResult)


def names_in_list(items: Sequence[Any]) -> list[Name]:
    """Each item's own name, numbered from its second use. One without a name goes by its place and the length."""
    names = []
    uses: Counter[Name] = Counter()
    for index, item in enumerate(items):
        name = (isinstance(item, Record) and item.name_in_list()) or (f"{index + 1} of {len(items)}",)
        uses[name] += 1
        names.append(name if uses[name] == 1 else (*name, f"number {uses[name]}"))
    return names


def with_numbers(result: Result, change: Callable[[Name, Number], Number]) -> Result:
    """The result with `change` applied to every number that has errors."""

    def changed(value: Any, place: Name) -> Any:
        if isinstance(value, Record) and value.has_systematics:
            name = result.name_of(value, place)
            record = value.model_copy(update={key: changed(item, (*name, key)) for key, item in value})
            return change(name, record) if isinstance(record, Estimate | Points) else record
        if isinstance(value, dict):
            return {key: changed(item, (*place, str(key))) for key, item in value.items()}
        if isinstance(value, list) and any(isinstance(item, Record) for item in value):
            return [changed(item, (*place, *name)) for item, name in zip(value, names_in_list(value), strict=True)]
        return value

    return changed(result, ())


def listed_values(result: StudyResult) -> dict[Name, list[float]]:
    found = {}

    def note(name: Name, number: Number) -> Number:
        found[name] = values_of(number)
        return number

    with_numbers(result, note)
    return found


def values_of(number: Number) -> list[float]:
    return [number.value] if isinstance(number, Estimate) else number.values
