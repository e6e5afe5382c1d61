"""Patches: dotted paths to absolute values. `--set`, `like:` and `defaults:` all end here."""

from copy import deepcopy
from typing import Any

from jqexp.core.errors import suggest
from jqexp.core.plugins import error_at, registered

SECTIONS = ("samples", "views", "studies")
MAX_LIKES = 50


def set_path(node: Any, path: str, value: Any, place: tuple[str, ...] = ()) -> Any:
    """A copy of `node` with `value` at `path`. Null removes a named entry, such as a step."""
    if isinstance(node, str):
        node = {"type": node}
    if isinstance(node, list):
        head, _, rest = path.partition(".")
        if not head.isdecimal() or int(head) >= len(node):
            raise error_at(place, f"a list of {len(node)} items has no item '{head}'; count from 0")
        item = set_path(node[int(head)], rest, value, (*place, head)) if rest else value
        return [*node[: int(head)], item, *node[int(head) + 1 :]]
    if not isinstance(node, dict | None):
        raise error_at(place, f"this is a plain value, so it has no '{path}'")
    node = dict(node or {})
    if "like" in node and path != "like":
        # The entry is not resolved yet, so the path joins its own patches, as the last of them.
        node.pop(path, None)
        return node | {path: value}
    # Names may hold dots themselves, as in a view called `cs_0.25`.
    named = [key for key in node if path == key or path.startswith(f"{key}.")]
    head = max(named, key=len, default=path.partition(".")[0])
    rest = path[len(head) + 1 :]
    holds_entries = bool(place) and place[-1] in (*SECTIONS, "steps", "systematics")
    if holds_entries and head not in node and (rest or value is None):
        raise error_at(place, f"no entry '{head}'; {suggest(head, node)}")
    if rest:
        node[head] = set_path(node.get(head), rest, value, (*place, head))
    elif holds_entries and value is None:
        del node[head]
    else:
        node[head] = value
    return node


def _is_of_the_same_collisions(entry: dict[str, Any]) -> bool:
    """Whether a sample takes over `conditions`. With other files, pp that is `like` Pb-Pb must not be called Pb-Pb."""
    if "conditions.system" in entry:
        return False
    return "conditions.centrality" in entry or not entry.keys() & {"files", "pthat_bins"}


def resolve_likes(entries: dict[str, Any], section: str) -> dict[str, Any]:
    """Each entry as a patched copy of the sibling that it is `like`, or of nothing."""

    def resolved(name: str, chain: tuple[str, ...]) -> Any:
        entry = entries[name]
        if not isinstance(entry, dict):
            return entry
        result = {}
        if (like := entry.get("like")) is not None:
            like, place = str(like), (section, name, "like")
            if like not in entries:
                raise error_at(place, f"no entry '{like}' in {section}; {suggest(like, set(entries) - {name})}")
            if like in (*chain, name) or len(chain) > MAX_LIKES:
                raise error_at(place, f"'like' goes in a circle, or too far: {' -> '.join((*chain, name, like))}")
            result = deepcopy(resolved(like, (*chain, name)))
            if isinstance(result, dict):
                result.pop("label", None)
                if not _is_of_the_same_collisions(entry):
                    result.pop("conditions", None)
        for path, value in entry.items():
            if path != "like":
                result = set_path(result, path, value, (section, name))
        return result

    return {name: resolved(name, ()) for name in entries}


def apply_defaults(studies: dict[str, Any], defaults: dict[str, Any]) -> dict[str, Any]:
    """Each study with those defaults that its type has a key for, unless it sets the key itself."""
    keys = {name: point.load().config_keys() for name, point in registered("study").items()}
    known = set().union(*keys.values())
    for key in sorted(defaults.keys() - known):
        raise error_at(("defaults", key), f"no study has this key; {suggest(key, known)}")

    def filled(study: Any) -> Any:
        given = {"type": study} if isinstance(study, str) else study
        if not isinstance(given, dict):
            return study
        taken = keys.get(str(given.get("type", defaults.get("type"))), set())
        return {key: value for key, value in defaults.items() if key in taken} | given

    return {name: filled(study) for name, study in studies.items()}
