"""YAML text to plain data, remembering the line of each key."""

import re
from dataclasses import dataclass, field
from io import StringIO
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from jqexp.core.errors import InputError

MAX_BYTES = 1_000_000
MAX_DEPTH = 30
MAX_VALUES = 200_000

_MERGE_KEY = re.compile(r"<<\.(\d+\.)?")

Place = tuple[str, ...]


@dataclass
class Document:
    """The data of one YAML text. Keys are always text, so a study may be called `null` or `2018`."""

    origin: str
    data: Any = None
    lines: dict[Place, int] = field(default_factory=dict)
    base: "Document | None" = None
    written_at: dict[str, str] = field(default_factory=dict)
    """For the dotted path of each plain value, the path where it was written. For an alias, that is its anchor's."""
    _first_places: dict[Node, str] = field(default_factory=dict)
    _values: int = 0

    @classmethod
    def read(cls, path: Path) -> "Document":
        try:
            if path.stat().st_size > MAX_BYTES:
                raise InputError(f"{path}: a config may have at most {MAX_BYTES:,} bytes")
            return cls.parse(path.read_bytes(), str(path))
        except OSError as cause:
            raise InputError(f"{path}: {cause.strerror}") from None

    @classmethod
    def parse(cls, text: bytes | str, origin: str) -> "Document":
        document, yaml = cls(origin), YAML(typ="safe", pure=True)
        try:
            top = yaml.compose(text)
            document.data = None if top is None else document._plain(top, (), yaml)
        except YAMLError as cause:
            mark = getattr(cause, "problem_mark", None)
            where = f"{origin}, line {mark.line + 1}" if mark else origin
            problem = getattr(cause, "problem", None) or str(cause).partition("\n")[0]
            raise InputError(f"{where}: not valid YAML: {problem}") from None
        except RecursionError:
            raise InputError(f"{origin}: nested more than {MAX_DEPTH} deep") from None
        return document

    def _own_depth(self, place: Place) -> int:
        return max(depth for depth in range(len(place) + 1) if depth == 0 or place[:depth] in self.lines)

    def depth_of(self, place: Place) -> int:
        """How much of `place` is written out here or in a config that this one extends."""
        return max(self._own_depth(place), self.base.depth_of(place) if self.base else 0)

    def where(self, place: Place) -> str:
        """The origin and the line of `place`, or of the nearest key above it that was written out."""
        if self.base and self.base.depth_of(place) > self._own_depth(place):
            return self.base.where(place)
        lines = [self.lines[place[:depth]] for depth in range(len(place) + 1) if place[:depth] in self.lines]
        return f"{self.origin}, line {lines[-1]}" if any(lines) else self.origin

    def _plain(self, node: Node, place: Place, yaml: YAML) -> Any:
        self._values += 1
        if len(place) > MAX_DEPTH:
            raise InputError(f"{self.where(place)}: nested more than {MAX_DEPTH} deep")
        if self._values > MAX_VALUES:
            raise InputError(f"{self.origin}: more than {MAX_VALUES:,} values once aliases are expanded")
        if isinstance(node, MappingNode):
            return self._mapping(node, place, yaml)
        if isinstance(node, SequenceNode):
            self.lines |= {(*place, str(i)): item.start_mark.line + 1 for i, item in enumerate(node.value)}
            return [self._plain(item, (*place, str(i)), yaml) for i, item in enumerate(node.value)]
        self._note_origin(node, place)
        if str(node.tag).endswith("timestamp"):
            return node.value
        try:
            return yaml.constructor.construct_object(node)
        except (ValueError, KeyError):
            raise InputError(f"{self.where(place)}: cannot read the value '{node.value[:40]}'") from None

    def _note_origin(self, node: Node, place: Place) -> None:
        """A value that `<<` merges in gives way to one that the mapping has itself."""
        merged = _MERGE_KEY.sub("", ".".join(place))
        first = self._first_places.setdefault(node, merged)
        if "<<" not in place or merged not in self.written_at:
            self.written_at[merged] = first

    def _mapping(self, node: MappingNode, place: Place, yaml: YAML) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for key, value in node.value:
            line = key.start_mark.line + 1
            if not isinstance(key, ScalarNode):
                raise InputError(f"{self.origin}, line {line}: a key must be a name")
            inner = (*place, key.value)
            if key.value in own:
                raise InputError(
                    f"{self.origin}, line {line}: {'.'.join(inner)}: repeated key, first on line {self.lines[inner]}"
                )
            self.lines[inner] = self.lines[(*place, *key.value.split("."))] = line
            own[key.value] = self._plain(value, inner, yaml)
        bases = own.pop("<<", [])
        for base in bases if isinstance(bases, list) else [bases]:
            if not isinstance(base, dict):
                raise InputError(f"{self.where((*place, '<<'))}: only a mapping can be merged with '<<'")
            merged = base | merged
        return merged | own


def to_yaml(data: Any) -> str:
    yaml, text = YAML(typ="safe", pure=True), StringIO()
    yaml.default_flow_style, yaml.width = None, 110
    yaml.representer.ignore_aliases = lambda _: True
    yaml.representer.sort_base_mapping_type_on_output = False
    yaml.dump(data, text)
    return text.getvalue()
