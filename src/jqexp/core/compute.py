"""Work that is done elsewhere and whose result may stay there, as the lower layers see it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar

Value = TypeVar("Value")
Loaded = TypeVar("Loaded", covariant=True)
Calls = Sequence[tuple[Any, ...]]


class Handle(ABC, Generic[Loaded]):
    """Stands for a value that is kept elsewhere. It is small, so it can be sent to any worker."""

    @abstractmethod
    def load(self) -> Loaded: ...


@dataclass(frozen=True)
class InMemory(Handle[Value]):
    """A handle that holds its value."""

    value: Value

    def load(self) -> Value:
        return self.value


class Compute(Protocol):
    """Cached, parallel computing. Functions must be importable, and their arguments decide their result."""

    @property
    def seed(self) -> int: ...

    def share(self, value: Value) -> Handle[Value]:
        """A handle for a large argument, so that it is stored once for all calls."""

    def store(self, function: Callable[..., Value], calls: Calls, title: str) -> list[Handle[Value]]:
        """A handle for each `function(*call)`, which is in the cache or is computed by a worker.

        An argument that is a handle reaches the function as its value. Handles within an argument stay handles.
        """

    def map(self, function: Callable[..., Value], calls: Calls, title: str) -> list[Value]:
        """The same, with the results loaded."""


def loaded(arguments: Sequence[Any]) -> list[Any]:
    """A call's arguments, with each handle replaced by its value."""
    return [each.load() if isinstance(each, Handle) else each for each in arguments]


class Here:
    """Computes in this process, without a cache."""

    def __init__(self, seed: int = 1) -> None:
        self.seed = seed

    def share(self, value: Value) -> Handle[Value]:
        return InMemory(value)

    def store(self, function: Callable[..., Value], calls: Calls, title: str) -> list[Handle[Value]]:
        return [InMemory(value) for value in self.map(function, calls, title)]

    def map(self, function: Callable[..., Value], calls: Calls, title: str) -> list[Value]:
        return [function(*loaded(call)) for call in calls]
