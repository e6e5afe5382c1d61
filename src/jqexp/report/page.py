"""The analysis note: one HTML page that needs no other file."""

from base64 import b64encode
from collections.abc import Iterator, Mapping, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from jqexp.report.captions import Caption, explained
from jqexp.report.drawing import Drawing
from jqexp.report.method import method_text, sample_table, stored_config, systematic_table, unfolding_table, view_table
from jqexp.report.parts import BLIND, Series, Table, count_table, series, tables, verdict_table
from jqexp.report.summary import cutflow_table, file_notes, sample_notes
from jqexp.results.base import Results, StudyResult
from jqexp.statistics.uncertainty import BUILT_IN, SEEDS, UNRESOLVED

# Of an image's pixels. Its text is then about as large as the page's.
_SCALE = 0.68


def _breakdowns(each: Series) -> Iterator[Table]:
    """Yield a table of the errors by source, and one of each variation's own shifts."""
    points = each.points
    statistical = {f"stat., {role}": sizes for role, sizes in points.stat_sources.items()} or {"stat.": points.stat}
    errors = statistical | points.sources | {"all syst.": points.syst} | points.one_sided_totals()
    yield _by_point(each, {name: [f"{size:.2g}" for size in sizes] for name, sizes in errors.items()}, each.caption)
    shifts = {}
    for name, rows in points.shifts.items():
        if name.removesuffix(BUILT_IN) in (UNRESOLVED, SEEDS):
            shifts[f"{name} (rms)"] = [f"{size:.2g}" for size in np.sqrt(np.mean(np.square(rows), axis=0))]
        else:
            shifts[name] = [", ".join(f"{shift:+.2g}" for shift in column) for column in np.transpose(rows)]
    if shifts:
        yield _by_point(each, shifts, f"{each.caption}. Each variation's own shifts, one for each of its values")


def _by_point(each: Series, columns: Mapping[str, Sequence[str]], caption: str) -> Table:
    points = each.points
    is_binned = len(each.x) > len(points.values)
    rows = [
        [
            f"{each.x[i]:.4g} to {each.x[i + 1]:.4g}" if is_binned else str(each.x[i]),
            BLIND if points.is_hidden() else f"{value:.4g}",
            *(cells[i] for cells in columns.values()),
        ]
        for i, value in enumerate(points.values)
    ]
    return Table(["", "value", *columns], rows, caption)


def _by_section(drawn: Sequence[Drawing]) -> dict[str, list[tuple[str, Caption, str, int]]]:
    """Each figure's name, caption, image and width. A study without a final figure shows its own as the result."""
    has_result = any(each.caption.section == "result" for each in drawn)
    sections: dict[str, list[tuple[str, Caption, str, int]]] = {}
    for each in drawn:
        section = "result" if each.caption.section == "details" and not has_result else each.caption.section
        image = b64encode(each.files["png"]).decode()
        sections.setdefault(section, []).append(("_".join(each.name), each.caption, image, round(_SCALE * each.width)))
    return sections


def _is_null_test(result: StudyResult) -> bool:
    return any(each.upper_limit is not None for each in getattr(result, "curves", []))


def write_page(results: Results, drawn: Mapping[str | None, Sequence[Drawing]], target: Path) -> None:
    """`drawn` holds each study's figures, and under None those of the inputs."""
    config = stored_config(results)
    verdicts = [
        test.model_copy(update={"name": f"{name}: {test.name}"})
        for name, study in results.studies.items()
        for test in study.tests
    ]
    studies: list[dict[str, Any]] = [
        {
            "name": name,
            "result": result,
            "is_null_test": _is_null_test(result),
            "tables": list(tables(result)),
            "counts": count_table(result.jet_counts),
            "method": method_text(name, result, config),
            "unfoldings": unfolding_table(result),
            "breakdowns": [table for each in series(result) if each.points.sources for table in _breakdowns(each)],
            "figures": _by_section(drawn.get(name, [])),
        }
        for name, result in results.studies.items()
    ]
    all_series = [each for result in results.studies.values() for each in series(result)]
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    page = environment.from_string(files(__package__).joinpath("report.html.j2").read_text("utf-8")).render(
        results=results,
        verdicts=verdict_table(verdicts),
        failures=sum(test.passed is False for test in verdicts),
        inconclusive=sum(test.passed is None for test in verdicts),
        studies=studies,
        inputs=_by_section(drawn.get(None, [])),
        samples=sample_table(results, config),
        views=view_table(results, config),
        systematics=systematic_table(config),
        sources=explained((each.points for each in all_series), config),
        cutflow=cutflow_table(results),
        notes=sample_notes(results),
        file_notes=file_notes(results),
    )
    target.write_text(page, encoding="utf-8")
