"""Where the numbers of the samples' exposures were written, before `like`, YAML aliases and `extends` copied them."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from jqexp.config.document import Document
from jqexp.config.patches import resolve_likes, set_path
from jqexp.readers.selection import Selection
from jqexp.results.conditions import Conditions
from jqexp.studies.exposure import Exposure


@dataclass(frozen=True)
class Origins:
    """A config's `document` and its `--set` options, which together are valid."""

    document: Document
    overrides: Mapping[str, Any]

    def _documents(self) -> Iterator[Document]:
        document: Document | None = self.document
        while document:
            yield document
            document = document.base

    def _entries(self) -> dict[str, Any]:
        data = self.document.data
        for path, value in self.overrides.items():
            data = set_path(data, path, value)
        return data["samples"]

    def owner(self, name: str, key: str) -> str:
        """Return the sample for which this `key` of the exposure of the sample `name` was written as a number."""
        entries = self._entries()
        while f"exposure.{key}" not in entries[name] and key not in (entries[name].get("exposure") or {}):
            name = str(entries[name]["like"])
        path = f"samples.{name}.exposure.{key}"
        if any(f"{path}.".startswith(f"{changed}.") for changed in self.overrides):
            return name
        by_path = {f"samples.{each}.exposure.{key}": each for each in entries}
        for document in self._documents():
            if anchor := document.written_at.get(path):
                return by_path.get(anchor, name)
        return name

    def versions(self, name: str) -> Iterator[tuple[Exposure, Conditions, Selection]]:
        """Yield these keys of a sample as each config in the chain of `extends` has them, before any `--set`."""
        for document in self._documents():
            # A base need not be valid by itself, nor have this sample.
            with suppress(ValidationError, LookupError, TypeError, AttributeError):
                entry = resolve_likes(document.data["samples"], "samples")[name]
                yield (
                    Exposure.model_validate(entry["exposure"]),
                    Conditions.model_validate(entry.get("conditions", {})),
                    Selection.model_validate(entry.get("select", {})),
                )
