"""The review report: one HTML page that needs no other file."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from importlib.resources import files
from pathlib import Path

import jinja2

from jqexp.report.parts import Series, Table, all_tables, series, verdict_table
from jqexp.report.summary import cutflow_table, sample_notes
from jqexp.results.base import Results


def _breakdown(each: Series) -> Table:
    points, binned = each.points, len(each.x) > len(each.points.values)
    statistical = {f"stat., {role}": sizes for role, sizes in points.stat_sources.items()} or {"stat.": points.stat}
    columns = statistical | points.sources | {"all syst.": points.syst} | points.one_sided_totals()
    rows = [
        [
            f"{each.x[i]:.4g} to {each.x[i + 1]:.4g}" if binned else str(each.x[i]),
            f"{value:.4g}",
            *(f"{c[i]:.2g}" for c in columns.values()),
        ]
        for i, value in enumerate(points.values)
    ]
    return Table(["", "value", *columns], rows, each.caption)


def write_page(results: Results, images: Mapping[str, Sequence[Path]], target: Path) -> None:
    """`images` are each study's PNG files."""
    verdicts = [
        test.model_copy(update={"name": f"{name}: {test.name}"})
        for name, s in results.studies.items()
        for test in s.tests
    ]
    studies = [
        {
            "name": name,
            "result": result,
            "tables": all_tables(result),
            "breakdowns": [_breakdown(each) for each in series(result) if each.points.sources],
            "images": [(path.stem, b64encode(path.read_bytes()).decode()) for path in images.get(name, [])],
        }
        for name, result in results.studies.items()
    ]
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    page = environment.from_string(files(__package__).joinpath("report.html.j2").read_text("utf-8")).render(
        results=results,
        verdicts=verdict_table(verdicts),
        failures=sum(test.passed is False for test in verdicts),
        inconclusive=sum(test.passed is None for test in verdicts),
        studies=studies,
        cutflow=cutflow_table(results),
        notes=sample_notes(results),
    )
    target.write_text(page, encoding="utf-8")
