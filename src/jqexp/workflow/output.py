"""What replacing the results in an output folder would cost."""

import json
from pathlib import Path
from typing import Any

from jqexp.config.load import Source
from jqexp.config.model import Config
from jqexp.core.plugins import parts_of
from jqexp.report.write import RESULT_FILES
from jqexp.results.folder import RESULTS, OutputFolder, file_hash
from jqexp.results.stored import results_file
from jqexp.studies.references import Reference
from jqexp.workflow.sharing import without_folders

RESOLVED_CONFIG = "resolved_config.yaml"
_REPLACEABLE = (*RESULT_FILES, RESOLVED_CONFIG, "figures/", "hepdata/")


def _stored(path: Path) -> dict[str, Any]:
    """Empty for a file that is missing or is no results. Such a file counts as edited, and is kept for that."""
    try:
        stored = json.loads(path.read_bytes())
        provenance = stored["provenance"]
        # Not the paths, which results may have with or without their folders.
        inputs = {name: [file["identity"] for file in files] for name, files in provenance.get("inputs", {}).items()}
        origin = {"versions": provenance.get("versions"), "inputs": inputs}
        return {"name": stored["name"], "studies": without_folders(dict(stored["studies"])), "origin": origin}
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return {}


def is_same_run(first: Path, second: Path) -> bool:
    """Whether two `results.json` differ at most in their style and their labels. A later release may add keys."""
    one, other = _stored(first), _stored(second)
    return bool(one and other) and (_is_within(one, other) or _is_within(other, one))


def _is_within(part: Any, whole: Any) -> bool:
    if isinstance(part, dict) and isinstance(whole, dict):
        return all(key in whole and _is_within(value, whole[key]) for key, value in part.items())
    if isinstance(part, list) and isinstance(whole, list):
        return len(part) == len(whole) and all(map(_is_within, part, whole))
    return bool(part == whole)


def would_lose(folder: OutputFolder, staged: Path) -> bool:
    """Whether the folder holds another analysis, a study, or a file such as a model, that the staged results lack."""
    old, new = _stored(folder.path / RESULTS), _stored(staged / RESULTS)
    if old and (old["name"] != new["name"] or old["studies"].keys() - new["studies"].keys()):
        return True
    # A ROOT file's bytes differ each time that it is written.
    if is_same_run(folder.path / RESULTS, staged / RESULTS):
        return False
    made = [name for name in folder.written() if not name.startswith(_REPLACEABLE)]
    return any(file_hash(folder.path / name) not in (None, file_hash(staged / name)) for name in made)


def holds_another_run(folder: OutputFolder, staged: Path) -> bool:
    """Redrawn results are no newer than those that they replace."""
    return bool(folder.written()) and not is_same_run(folder.path / RESULTS, staged / RESULTS)


def refuse_own_references(config: Config, source: Source, out: Path) -> None:
    """A run must not replace the results that it uses: run again, it would find other models there."""
    for name, study in config.studies.items():
        for reference in parts_of(study, Reference):
            if reference.results and results_file(reference.results) == out / RESULTS:
                message = f"uses '{reference.name}' from {out}, which this run would replace; choose another --out"
                raise source.error(("studies", name), message)
