"""New figures of stored results, in another style."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from rich.console import Console

from jqexp.config.load import Overrides, parse_overrides
from jqexp.config.patches import set_path
from jqexp.core.errors import InputError, suggest
from jqexp.core.paths import absolute
from jqexp.core.plugins import Model, first_error
from jqexp.report.summary import print_summary
from jqexp.report.write import RESULT_FILES, drawings, write_results
from jqexp.results.base import Results
from jqexp.results.conditions import Conditions
from jqexp.results.folder import RESULTS, OutputFolder
from jqexp.results.spectrum import SpectrumResult
from jqexp.results.stored import ForeignResult, load_results, results_file
from jqexp.results.style import Presentation, Style, panels_problem
from jqexp.workflow.output import holds_another_run, is_same_run
from jqexp.workflow.sharing import shareable


class _SampleSettings(Model):
    label: str = ""
    conditions: Conditions = Conditions()


class _Settings(Model):
    style: Style
    samples: dict[str, _SampleSettings]
    studies: dict[str, Presentation]


def restyle(folder: Path, overrides: Overrides = (), out: Path | None = None) -> Results:
    """Write the figures, the report and the submission again, in place or into `out`. No number can change."""
    results = _presented(load_results(folder), parse_overrides(overrides))
    source = results_file(folder)
    target = OutputFolder(absolute(out) if out else source.parent)
    target.refuse_foreign(RESULT_FILES)
    is_in_place = is_same_run(source, target.path / RESULTS)
    _check_plugins(results, is_in_place)
    # In another folder, an earlier run's models and figures would pass for those of these results.
    with target.staging(("hepdata/", "figures/") if is_in_place else ("",), holds_another_run) as staged:
        shared = shareable(results)
        write_results(shared, {name: drawings(shared, name) for name in [*results.studies, None]}, staged)
    print_summary(results, out or folder, Console())
    return results


def _presented(results: Results, changes: Mapping[str, Any]) -> Results:
    """With the style, the samples' labels and conditions, and the studies' own settings changed as in a config."""
    settings: dict[str, Any] = {
        "style": results.style.settings(),
        "samples": {n: {"label": s.label, "conditions": s.conditions.settings()} for n, s in results.samples.items()},
        "studies": {name: results.presentation_of(name).settings() for name in results.studies},
    }
    known = [f"style.{key}" for key in Style.config_keys()]
    known += [
        f"{part}.{name}.{key}"
        for part in ("samples", "studies")
        for name, keys in settings[part].items()
        for key in keys
    ]
    for path, value in changes.items():
        if not any(path == each or path.startswith(f"{each}.") for each in known):
            raise InputError(f"--set {path}: a report can change only how results are shown; {suggest(path, known)}")
        try:
            settings = set_path(settings, path, value)
        except ValidationError as failure:
            raise InputError(f"--set {path}: {failure.errors()[0]['msg']}") from None
    try:
        chosen = _Settings.model_validate(_without_nulls(settings))
    except ValidationError as failure:
        raise InputError(f"--set {first_error(failure)}") from None

    spectra = {name: each for name, each in results.studies.items() if isinstance(each, SpectrumResult)}
    kinds = {name: (each.symbol, each.normalise) for name, each in spectra.items()}
    for name, presentation in chosen.studies.items():
        if problem := panels_problem(name, presentation.figure.beside, kinds):
            raise InputError(f"--set studies.{name}.figure.beside: {problem}")
    samples = {}
    for name, own in chosen.samples.items():
        update = {"label": own.label or name, "conditions": own.conditions}
        samples[name] = results.samples[name].model_copy(update=update)
    return results.model_copy(update={"style": chosen.style, "samples": samples, "presentation": chosen.studies})


def _without_nulls(value: Any) -> Any:
    """Null gives a key its default back."""
    if not isinstance(value, dict):
        return value
    return {key: _without_nulls(item) for key, item in value.items() if item is not None}


def _check_plugins(results: Results, is_in_place: bool) -> None:
    """Only its plugin can draw a plugin's study."""
    for name, study in results.studies.items():
        if isinstance(study, ForeignResult):
            lack = f"no installed plugin draws the study '{name}' of type '{study.type}'"
            if is_in_place:
                raise InputError(f"{lack}, so its tables would be lost; install it, or draw elsewhere with --out")
            Console(stderr=True).print(f"Warning: {lack}.", markup=False, soft_wrap=True)
