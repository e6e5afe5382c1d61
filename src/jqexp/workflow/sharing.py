"""Results without the folders of the machine that made them, which name its users and its projects."""

import os
import re
from collections.abc import Iterator
from pathlib import PurePath
from typing import Any, get_args

from jqexp.config.document import Document, to_yaml
from jqexp.core.names import unused
from jqexp.core.plugins import ConfigPath, Model
from jqexp.readers.locations import is_url
from jqexp.readers.patterns import alternatives
from jqexp.results.base import Results
from jqexp.results.spectrum import SpectrumResult

# The keys within these are names that a user chose, so one that is called `file` holds no path.
_OF_USERS_NAMES = ("scalars", "fields", "computed", "labels")
_BRACES_WITH_FOLDERS = re.compile(r"\{[^}]*/")
_ANOTHER_FOLDER = "(another folder)"


def _models(kind: type[Model] = Model) -> Iterator[type[Model]]:
    for child in kind.__subclasses__():
        yield child
        yield from _models(child)


def _holds_path(annotation: Any) -> bool:
    return annotation is get_args(ConfigPath)[1] or any(map(_holds_path, get_args(annotation)))


def _path_keys() -> set[str]:
    """Return the keys that hold paths: the samples' `files`, and each `ConfigPath`, also of the loaded plugins."""
    keys = {"files"}
    for model in _models():
        for name, field in model.model_fields.items():
            if any(map(_holds_path, [field.annotation, *field.metadata])):
                keys.add(field.alias or name)
    return keys


def _expanded(path: str) -> str:
    """Return the path with its home folder. Unlike pathlib, this allows a user whom this machine does not know."""
    return os.path.expanduser(path)  # noqa: PTH111


def shared_path(path: str, data_dir: str = "/") -> str:
    """Return a path or a pattern as it is from `data_dir`, or its name alone if it lies elsewhere."""
    path = path.removeprefix("file://")
    if is_url(path):
        return path
    if _BRACES_WITH_FOLDERS.search(path) and len(options := alternatives(path)) > 1:
        shared = [shared_path(each, data_dir) for each in options]
        return path if shared == options else "{" + ",".join(shared) + "}"
    if not path.startswith(("/", "~")) and ".." not in PurePath(path).parts:
        return path
    whole = PurePath(os.path.normpath(PurePath(data_dir, _expanded(path))))
    if not data_dir.startswith("/") or data_dir == "/" or not whole.is_relative_to(data_dir):
        return whole.name
    # From a `data_dir` that holds the home folder, the way to a file in it names the user's projects.
    home = PurePath(os.path.realpath(_expanded("~")))
    if whole.is_relative_to(home) and home.is_relative_to(data_dir):
        return whole.name
    return str(whole.relative_to(data_dir))


def without_folders(settings: Any, data_dir: str = "/") -> Any:
    """Return a config, or a part of one, with the `shared_path` of each path. All other text stays as it is."""
    path_keys = _path_keys()

    def shared(value: Any, parent: str, key: str) -> Any:
        if isinstance(value, list):
            return [shared(item, parent, key) for item in value]
        if isinstance(value, dict):
            return {name: shared(item, *_last_keys(parent, key, str(name))) for name, item in value.items()}
        if not isinstance(value, str) or key not in path_keys or parent in _OF_USERS_NAMES:
            return value
        if key == "data_dir" and value.startswith("/"):
            return "." if value == data_dir else _ANOTHER_FOLDER
        return shared_path(value, data_dir)

    return shared(settings, "", "")


def _last_keys(parent: str, key: str, name: str) -> list[str]:
    """Return the last two keys on the way to `name`. In a patch it is a dotted path, which may number list items."""
    return [each for each in (parent, key, *name.split(".")) if not each.isdecimal()][-2:]


def shareable(results: Results) -> Results:
    """As every output has them. `resolved_config.yaml` alone keeps its paths, so that it runs as it is."""
    provenance = dict(results.provenance)
    config = Document.parse(provenance.get("config", "{}"), "the stored config").data
    data_dir = config.get("data_dir", "/")
    inputs = provenance.get("inputs", {})
    paths = {file["path"] for files in inputs.values() for file in files}
    paths.update(path for sample in results.samples.values() for path in sample.skipped_files)
    # The longest come first, as one path may be the start of another.
    shared = {path: shared_path(path, data_dir) for path in sorted(paths, key=len, reverse=True)}

    def in_message(text: str) -> str:
        for path, short in shared.items():
            text = text.replace(path, short)
        return text

    if (shared_config := without_folders(config, data_dir)) != config:
        provenance["config"] = to_yaml(shared_config)
    provenance["inputs"] = {
        name: [file | {"path": shared[file["path"]]} for file in files] for name, files in inputs.items()
    }
    provenance["warnings"] = [in_message(each) for each in provenance.get("warnings", [])]

    samples = {}
    for name, sample in results.samples.items():
        files: dict[str, str] = {}
        for path, why in sample.skipped_files.items():
            files[unused(in_message(path), files.__contains__)] = in_message(why)
        samples[name] = sample.model_copy(update={"skipped_files": files})
    studies = dict(results.studies)
    for name, study in studies.items():
        if isinstance(study, SpectrumResult):
            studies[name] = study.model_copy(update={"definition": without_folders(study.definition)})
    return results.model_copy(update={"provenance": provenance, "samples": samples, "studies": studies})
