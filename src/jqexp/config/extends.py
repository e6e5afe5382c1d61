"""A config that `extends:` another, such as a collaboration's base config."""

from pathlib import Path
from typing import Any

from jqexp.config.document import Document
from jqexp.core.errors import InputError
from jqexp.readers.locations import is_url

MAX_BASES = 10
_PATH_KEYS = {"data_dir", "file", "results"}


def extended(path: Path, children: tuple[Path, ...] = ()) -> Document:
    """The document at `path`, merged over its base. The base's paths stay relative to the base."""
    document = Document.read(path)
    if not isinstance(document.data, dict):
        raise InputError(f"{path}: a config must be a mapping with 'samples', 'views' and 'studies'")
    if (name := document.data.pop("extends", None)) is None:
        return document
    base_path = (path.parent / Path(str(name)).expanduser()).resolve()
    if base_path in (*children, path.resolve()) or len(children) >= MAX_BASES:
        raise InputError(f"{document.where(('extends',))}: extends: goes in a circle, or deeper than {MAX_BASES}")
    document.base = extended(base_path, (*children, path.resolve()))
    has_folder = "data_dir" in document.data or "data_dir" in document.base.data
    keys = _PATH_KEYS if has_folder else _PATH_KEYS | {"files"}
    document.data = _merged(_anchored(document.base.data, base_path.parent, keys), document.data)
    return document


def _anchored(node: Any, folder: Path, keys: set[str], is_path: bool = False) -> Any:
    if isinstance(node, dict):
        return {key: _anchored(value, folder, keys, key.rpartition(".")[2] in keys) for key, value in node.items()}
    if isinstance(node, list):
        return [_anchored(item, folder, keys, is_path) for item in node]
    return str(folder / Path(node).expanduser()) if is_path and isinstance(node, str) and not is_url(node) else node


def _merged(base: Any, own: Any) -> Any:
    """Mappings merge key by key, unless they are plugins of different types. Null removes a key."""
    if not (isinstance(base, dict) and isinstance(own, dict)) or own.get("type", base.get("type")) != base.get("type"):
        return own
    merged = base | {key: _merged(base.get(key), value) for key, value in own.items()}
    return {key: value for key, value in merged.items() if not (key in base and key in own and own[key] is None)}
