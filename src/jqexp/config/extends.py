"""A config that `extends:` another, such as a collaboration's base config."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jqexp.config.document import Document
from jqexp.core.errors import InputError
from jqexp.core.paths import absolute, with_home
from jqexp.readers.locations import is_url

MAX_BASES = 10
_PATH_KEYS = {"data_dir", "file", "results"}


@dataclass(frozen=True)
class _InheritedFiles:
    """A pattern from a base in `folder`. Whether some `data_dir` applies to it is known only after all patches."""

    pattern: str
    folder: Path


def extended(path: Path, children: tuple[Path, ...] = ()) -> Document:
    """The document at `path`, merged over its base. The base's paths stay relative to the base."""
    return over_its_base(Document.read(path), path, children)


def over_its_base(document: Document, path: Path, children: tuple[Path, ...] = ()) -> Document:
    """The same for a document that is already read, as if it were at `path`."""
    if not isinstance(document.data, dict):
        raise InputError(f"{path}: a config must be a mapping with 'samples', 'views' and 'studies'")
    if (name := document.data.pop("extends", None)) is None:
        return document
    base_path = absolute(str(name), path.parent)
    if base_path in (*children, absolute(path)) or len(children) >= MAX_BASES:
        raise InputError(f"{document.where(('extends',))}: extends: goes in a circle, or deeper than {MAX_BASES}")
    document.base = extended(base_path, (*children, absolute(path)))
    document.data = _merged(_anchored(document.base.data, base_path.parent), document.data)
    return document


def _anchored(node: Any, folder: Path, key: str = "") -> Any:
    """`key` may be a dotted path. A reader's keys name branches, never files."""
    parts = key.split(".")
    if "reader" in parts:
        return node
    if isinstance(node, dict):
        return {name: _anchored(value, folder, name) for name, value in node.items()}
    if isinstance(node, list):
        return [_anchored(item, folder, key) for item in node]
    if not isinstance(node, str) or is_url(node):
        return node
    last = [part for part in parts if not part.isdecimal()][-1:]
    if last == ["files"]:
        return _InheritedFiles(node, folder)
    return str(folder / with_home(node)) if _PATH_KEYS.intersection(last) else node


def with_files_placed(node: Any, has_data_dir: bool) -> Any:
    """Inherited files are relative to `data_dir` if there is one, and else to the base that names them."""
    if isinstance(node, dict):
        return {key: with_files_placed(value, has_data_dir) for key, value in node.items()}
    if isinstance(node, list):
        return [with_files_placed(item, has_data_dir) for item in node]
    if isinstance(node, _InheritedFiles):
        return node.pattern if has_data_dir else str(node.folder / with_home(node.pattern))
    return node


def _merged(base: Any, own: Any) -> Any:
    """Mappings merge key by key, unless they are plugins of different types. Null removes a key."""
    if not (isinstance(base, dict) and isinstance(own, dict)) or own.get("type", base.get("type")) != base.get("type"):
        return own
    merged = base | {key: _merged(base.get(key), value) for key, value in own.items()}
    return {key: value for key, value in merged.items() if not (key in base and key in own and own[key] is None)}
