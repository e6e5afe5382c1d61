"""New figures of stored results, in another style."""

from pathlib import Path

from pydantic import ValidationError
from rich.console import Console

from jqexp.config.load import Overrides, parse_overrides
from jqexp.core.errors import InputError, suggest
from jqexp.core.paths import absolute
from jqexp.core.plugins import first_error
from jqexp.report.summary import print_summary
from jqexp.report.write import RESULT_FILES, alone, drawings, write_results
from jqexp.results.base import Results
from jqexp.results.folder import RESULTS, OutputFolder
from jqexp.results.stored import ForeignResult, load_results, results_file
from jqexp.results.style import Style
from jqexp.workflow.output import holds_another_run, is_same_run


def restyle(folder: Path, overrides: Overrides = (), out: Path | None = None) -> Results:
    """Write the figures, the report and the submission again, in place or into `out`.

    Only `style.*` and samples' labels can change.
    """
    results = load_results(folder)
    style, samples = dict(results.style), dict(results.samples)
    labels = {f"samples.{name}.label": name for name in samples}
    for path, value in parse_overrides(overrides).items():
        if path in labels:
            samples[labels[path]] = samples[labels[path]].model_copy(update={"label": str(value)})
        elif path.startswith("style."):
            style[path.removeprefix("style.")] = value
        else:
            hint = suggest(path, [*labels, *(f"style.{key}" for key in style)])
            raise InputError(f"--set {path}: a report can change only the style and the labels; {hint}")
    try:
        chosen = Style.model_validate({key: value for key, value in style.items() if value is not None})
    except ValidationError as failure:
        raise InputError(f"--set style.{first_error(failure)}") from None
    results = results.model_copy(update={"style": chosen, "samples": samples})
    source = results_file(folder)
    target = OutputFolder(absolute(out) if out else source.parent)
    target.refuse_foreign(RESULT_FILES)
    is_in_place = is_same_run(source, target.path / RESULTS)
    _check_plugins(results, is_in_place)
    # In another folder, an earlier run's models and figures would pass for those of these results.
    with target.staging(("hepdata/",) if is_in_place else ("",), holds_another_run) as staged:
        write_results(results, {name: drawings(alone(results, name)) for name in results.studies}, staged)
    print_summary(results, target.path, Console())
    return results


def _check_plugins(results: Results, is_in_place: bool) -> None:
    """Only its plugin can draw a plugin's study."""
    for name, study in results.studies.items():
        if isinstance(study, ForeignResult):
            lack = f"no installed plugin draws the study '{name}' of type '{study.type}'"
            if is_in_place:
                raise InputError(f"{lack}, so its tables would be lost; install it, or draw elsewhere with --out")
            Console(stderr=True).print(f"Warning: {lack}.", markup=False, soft_wrap=True)
