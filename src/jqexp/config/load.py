"""From a YAML file and `--set` options to a validated config, or to a message that names the line."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import to_jsonable_python

from jqexp.config.document import Document, Place, to_yaml
from jqexp.config.exposures import exposure_problem, uses_exposure
from jqexp.config.extends import extended, over_its_base, with_files_placed
from jqexp.config.model import Config
from jqexp.config.origins import Origins
from jqexp.config.patches import SECTIONS, apply_defaults, resolve_likes, set_path
from jqexp.core.errors import InputError
from jqexp.core.paths import absolute, with_home
from jqexp.readers.base import Reader
from jqexp.studies.base import Study

Overrides = Mapping[str, Any] | Sequence[str]
_SHOWN_ERRORS = 4


@dataclass(frozen=True)
class Source:
    """Where a config came from."""

    document: Document
    overrides: dict[str, Any]
    folder: Path

    def error(self, place: Place, message: str) -> InputError:
        path, where = ".".join(place), self.document.where(place)
        if any(f"{path}.".startswith(f"{changed}.") for changed in self.overrides):
            where = f"{self.document.origin}, --set"
        elif place[:1] == ("studies",) and place[:3] not in self.document.lines:
            inherited = ("defaults", *place[2:])
            if inherited[:2] in self.document.lines and place[2:]:
                where = self.document.where(inherited)
        return InputError(": ".join(filter(None, [where, path, message])))


@contextmanager
def blamed_on(source: Source, *place: str) -> Iterator[None]:
    """Prefixes an error with the place in the config that led to it."""
    try:
        yield
    except InputError as problem:
        raise source.error(place, str(problem)) from None


def load(config: str | Path | Mapping[str, Any], overrides: Overrides = ()) -> tuple[Config, Source]:
    """The config with `like:` and `defaults:` resolved, and its paths made absolute."""
    if isinstance(config, Mapping):
        path = Path.cwd() / "config"
        # By way of its text, so that it meets the limits of a file, and is a copy.
        document = over_its_base(Document.parse(to_yaml(_plain(config)), "config"), path)
        # Line 0 is no line: the user has written none.
        document.lines = dict.fromkeys(document.lines, 0)
    else:
        path = with_home(Path(config))
        document = extended(path)
    source = Source(document, parse_overrides(overrides), path.parent)
    checked = validated(source, {})
    # A systematic may vary a cut and keep the exposure, so only the config as it is written is checked.
    _check_exposures(checked, source)
    return checked, source


def _check_exposures(config: Config, source: Source) -> None:
    origins = Origins(source.document, source.overrides)
    used = [name for study in config.studies.values() if uses_exposure(study) for name in study.classes]
    for sample in dict.fromkeys(config.split_half(name)[0] for name in used):
        if problem := exposure_problem(sample, config.samples, origins):
            raise source.error(("samples", sample, "exposure"), problem)


def _plain(value: Any) -> Any:
    """With paths as text, and tuples and NumPy's arrays as lists."""

    def converted(other: Any) -> Any:
        if isinstance(other, Mapping):
            return dict(other)
        if hasattr(other, "tolist"):
            return other.tolist()
        raise InputError(f"a config cannot hold a {type(other).__name__}")

    return to_jsonable_python(value, fallback=converted)


def varied(source: Source, name: str, patch: dict[str, Any]) -> Config:
    """The config under one patch of the systematic `name`."""
    try:
        return validated(source, patch)
    except InputError as problem:
        raise source.error(("systematics", name), f"gives an invalid config\n{problem}") from None


def revalidated(config: Config, source: Source, readers: Mapping[str, Reader], studies: Mapping[str, Study]) -> Config:
    """The config checked again, now that its presets know their files and its references their targets."""
    samples = {name: dict(sample) | {"reader": readers[name]} for name, sample in config.samples.items()}
    try:
        return Config.model_validate(dict(config) | {"samples": samples, "studies": studies}).with_acceptances()
    except ValidationError as failure:
        raise InputError(_explain(failure, source)) from None


def validated(source: Source, patch: dict[str, Any]) -> Config:
    try:
        data = _resolve(source.document.data, [*source.overrides.items(), *patch.items()])
        return Config.model_validate(_with_tables_placed(data, source.folder), context=source.folder).with_acceptances()
    except ValidationError as failure:
        raise InputError(_explain(failure, source)) from None


def parse_overrides(overrides: Overrides) -> dict[str, Any]:
    if isinstance(overrides, Mapping):
        return dict(overrides)
    parsed: dict[str, Any] = {}
    for override in overrides:
        path, equals, value = override.partition("=")
        if not equals or not path.strip():
            raise InputError(f"--set {override}: write PATH=VALUE, such as jets.radius=0.2")
        parsed[path.strip()] = Document.parse(value, f"--set {path}").data
    return parsed


def _resolve(data: dict[str, Any], changes: list[tuple[str, Any]]) -> dict[str, Any]:
    for path, value in changes:
        data = set_path(data, path, value)
    data = {key: value for key, value in data.items() if value is not None}
    data = with_files_placed(data, "data_dir" in data)
    for section in SECTIONS:
        if isinstance(data.get(section), dict):
            data[section] = resolve_likes(data[section], section)
    if isinstance(data.get("studies"), dict) and isinstance(data.get("defaults"), dict):
        data["studies"] = apply_defaults(data["studies"], data["defaults"])
    return data


def _with_tables_placed(data: dict[str, Any], folder: Path) -> dict[str, Any]:
    """An overlay's file that is not beside the config may lie in `data_dir`, with the other files that were fetched."""

    def placed(node: Any, key: str) -> Any:
        if isinstance(node, list):
            return [placed(item, key) for item in node]
        if not isinstance(node, dict):
            return node
        if key == "overlay" and isinstance(node.get("file"), str) and not absolute(node["file"], folder).exists():
            return node | {"file": str(absolute(node["file"], absolute(str(data.get("data_dir", ".")), folder)))}
        return {name: placed(value, name) for name, value in node.items()}

    return placed(data, "")


def _explain(failure: ValidationError, source: Source) -> str:
    """The first few errors. One that `like:` or `defaults:` spread to several entries is told once."""
    told: dict[tuple[Place, str], str] = {}
    for error in failure.errors():
        place, message = tuple(map(str, error["loc"])), error["msg"].removeprefix("Value error, ")
        if error["type"] == "missing":
            message = "this key is required"
        elif error["type"] in ("model_type", "dict_type"):
            message = "expected a mapping of keys to values"
        elif error["type"] not in ("invalid", "value_error"):
            message = f"{message[0].lower()}{message[1:]}; got {repr(error['input'])[:60]}"
        told.setdefault((place[2:] or place, message), str(source.error(place, message)))
    return "\n".join(list(told.values())[:_SHOWN_ERRORS])
