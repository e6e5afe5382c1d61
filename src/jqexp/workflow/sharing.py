"""Results without the folders of the machine that made them, which name its users and its projects."""

from pathlib import PurePath
from typing import Any

from jqexp.config.document import Document, to_yaml
from jqexp.core.names import unused
from jqexp.results.base import Results
from jqexp.results.spectrum import SpectrumResult


def without_folders(value: Any, data_dir: str = "/") -> Any:
    """Each absolute path within `value` as it is from `data_dir`. One that lies elsewhere keeps its name alone."""
    if isinstance(value, dict):
        return {key: without_folders(item, data_dir) for key, item in value.items()}
    if isinstance(value, list):
        return [without_folders(item, data_dir) for item in value]
    if not isinstance(value, str) or not value.removeprefix("file://").startswith("/"):
        return value
    path = PurePath(value.removeprefix("file://"))
    if data_dir != "/" and path.is_relative_to(data_dir):
        return str(path.relative_to(data_dir))
    return path.name


def shareable(results: Results) -> Results:
    """As every output has them. `resolved_config.yaml` alone keeps its paths, so that it runs as it is."""
    provenance = dict(results.provenance)
    config = Document.parse(provenance.get("config", "{}"), "the stored config").data
    data_dir = config.get("data_dir", "/")
    skipped = [path for sample in results.samples.values() for path in sample.skipped_files]

    def in_message(text: str) -> str:
        for path in sorted(skipped, key=len, reverse=True):
            text = text.replace(path, without_folders(path, data_dir))
        return text

    if without_folders(config, data_dir) != config:
        provenance["config"] = to_yaml(without_folders(config, data_dir))
    provenance["inputs"] = without_folders(provenance.get("inputs", {}), data_dir)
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
