"""A config with nothing left to resolve, which gives the same results when it is run."""

from collections.abc import Iterator
from typing import Any

from jqexp.config.model import Config
from jqexp.workflow.plan import Plan


def _settings(config: Config) -> dict[str, Any]:
    settings = config.settings() | {"studies": {name: study.settings() for name, study in config.studies.items()}}
    return {key: value for key, value in settings.items() if key not in ("defaults", "provenance")}


def _changes(before: Any, after: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[str, Any]]:
    if isinstance(before, dict) and isinstance(after, dict) and list(before) == list(after):
        for key in before:
            yield from _changes(before[key], after[key], (*path, key))
    elif before != after:
        yield ".".join(path), after


def resolved_config(plan: Plan) -> dict[str, Any]:
    """A systematic's patches name all that they change, since no `like:` or `defaults:` is left to spread them."""
    settings = _settings(plan.config)
    patches: dict[str, list[dict[str, Any]]] = {name: [] for name in plan.config.systematics}
    for variation in plan.variations:
        changes = dict(_changes(settings, _settings(variation.plan.config)))
        patches[variation.name].append(changes or {"seed": plan.config.seed})
    systematics = {name: each | {"patches": patches[name] or None} for name, each in settings["systematics"].items()}
    return settings | {"systematics": systematics}
