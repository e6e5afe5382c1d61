"""What every preset does."""

from abc import abstractmethod
from collections.abc import Iterable
from typing import Any, ClassVar

from pydantic import ValidationError

from jqexp.core.errors import InputError
from jqexp.core.plugins import first_error, make_plugin
from jqexp.readers.base import Contents, Entries, Reader
from jqexp.readers.expression import parse
from jqexp.readers.root import open_root, table_names
from jqexp.readers.table import Table

Settings = dict[str, Any]


class Preset(Reader):
    """A preset knows an experiment's ROOT layout, and fills in a `jagged`, `flat` or `indexed` reader from the file.

    A key that is left out is found by the preset. One that is given overrides it: mappings are merged, and an explicit
    null removes what the preset found.
    """

    selection: ClassVar[dict[str, str]] = {}
    """The cuts that analyses of this layout usually start from."""
    options: ClassVar[set[str]] = set()
    """The preset's own keys, which the underlying reader does not have."""
    tree: str | None = None
    """The name of the main tree, if it is not the usual one: that of the tracks for ALICE, and that of the events for
    the others.
    """
    truth: Settings | list[Settings] | None = None
    """Changes to the branches of the generated particles, with the keys of a particle mapping. An explicit null reads
    no truth level.
    """
    detector: Settings | list[Settings] | None = None
    """Changes to the branches of the reconstructed particles, with the keys of a particle mapping. An explicit null
    reads none.
    """
    weight: Any = None
    """The branch of the event's weight, written like a scalar. An explicit null gives every event the weight 1."""
    scalars: Settings = {}
    """Further numbers to read for each event, by name, or other branches for those that the preset reads."""

    @abstractmethod
    def names(self, directory: Any, path: str) -> Settings:
        """The underlying reader's settings for this file."""

    def adapted(self, path: str) -> Reader:
        with open_root(path) as directory:
            settings = self.names(directory, path)
        for name in self.model_fields_set - {"type", *self.options}:
            given, found = getattr(self, name), settings.get(name)
            if not (isinstance(given, dict) and isinstance(found, dict)):
                settings[name] = given
            elif name in ("truth", "detector"):
                settings[name] = _merged_mapping(found, given)
            else:
                settings[name] = _merged(found, given) if name == "scalars" else found | given
        try:
            return make_plugin({name: value for name, value in settings.items() if value is not None}, "reader")
        except ValidationError as failure:
            raise InputError(f"{path}: as {self.type}: {first_error(failure)}") from None

    def is_preset(self) -> bool:
        return True

    def collection_fields(self) -> dict[str, set[str]]:
        return {level: {"pt", "eta", "phi", "mass", "pid", "charge"} for level in ("truth", "detector")}

    def scalar_names(self) -> set[str]:
        return set(self.scalars)

    def scan(self, path: str) -> Contents:
        return self.adapted(path).scan(path)

    def read(self, path: str, start: int, stop: int) -> Entries:
        return self.adapted(path).read(path, start, stop)

    def first_tree(self, directory: Any, path: str, *candidates: str | None) -> str:
        present = table_names(directory)
        for name in filter(None, candidates):
            if name in present:
                return name
        wanted = " or ".join(f"'{name}'" for name in filter(None, candidates))
        raise InputError(f"{path}: no tree {wanted}, as {self.type} has; the file has: {', '.join(present) or 'none'}")

    def own_tree(self, level: str) -> str | None:
        """The tree that the config gives for one level, if any."""
        mapping = getattr(self, level)
        return mapping.get("tree") if isinstance(mapping, dict) else None


def _merged(found: Settings, given: Settings) -> Settings:
    return {name: value for name, value in (found | given).items() if value is not None}


def _merged_mapping(found: Settings, given: Settings) -> Settings:
    """What the preset computes gives way to a branch that the config names, and goes with one that it removes."""
    mapping = _merged(found, given)
    if isinstance(given.get("fields"), dict):
        mapping["fields"] = _merged(found.get("fields", {}), given["fields"])
    replaced = {*given, *["mass"] * ("e" in given)}
    available = {*mapping, *mapping.get("fields", {})}
    computed = {
        name: formula
        for name, formula in found.get("computed", {}).items()
        if name not in replaced and parse(formula).names <= available
    }
    own = given.get("computed", {})
    return mapping | {"computed": _merged(computed, own) if isinstance(own, dict) else own or {}}


def present(table: Table, **branches: str | tuple[str, ...]) -> dict[str, str]:
    """Each name with its branch, or with the first of its spellings, if the table has it."""
    found = {}
    for name, spellings in branches.items():
        for branch in [spellings] if isinstance(spellings, str) else spellings:
            if name not in found and table.has(branch):
                found[name] = branch
    return found


def same_names(table: Table, branches: Iterable[str]) -> dict[str, str]:
    return present(table, **{branch: branch for branch in branches})
