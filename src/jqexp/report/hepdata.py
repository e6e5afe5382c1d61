"""A HEPData submission.

It is written directly, as hepdata-lib rounds to five digits, accepts NaN and writes outside its folder.
"""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from jqexp.config.document import to_yaml
from jqexp.core.names import unused
from jqexp.report.captions import explained
from jqexp.report.hepdata_words import Described, escaped, without_html
from jqexp.report.method import stored_config
from jqexp.report.parts import Series, series
from jqexp.report.summary import file_notes
from jqexp.results.base import Points, Results
from jqexp.results.spectrum import BinnedPoints
from jqexp.statistics.uncertainty import UNFOLDING, UNRESOLVED, UNSEEN

# HEPData's limit.
_NAME_LENGTH = 64
_COVARIANCE = " covariance"
# Errors are known to a few percent, so their third digit is the last that means anything.
_ERROR_DIGITS = 3
# A normalised spectrum's covariance is singular, and inverting what is left of it needs these.
_MANY_DIGITS = 6
Table = dict[str, Any]


def _significant(number: float, digits: int) -> float:
    return float(f"{number:.{digits}g}") + 0.0


def _rounded_value(points: Points, index: int) -> float:
    """To the last digit that its statistical error keeps."""
    value = points.values[index]
    error = points.stat[index] or points.syst[index]
    if error <= 10.0**-_MANY_DIGITS * abs(value):
        return _significant(value, _MANY_DIGITS)
    return round(value, _ERROR_DIGITS - 1 - int(np.floor(np.log10(error))))


def _axis(described: Described, index: Sequence[int]) -> Table:
    each = described.series
    if len(each.x) > len(each.points.values):
        edges = [_significant(float(edge), 2 * _MANY_DIGITS) for edge in each.x]
        places: list[Table] = [{"low": low, "high": high} for low, high in pairwise(edges)]
    else:
        values = [described.point_name(x) if isinstance(x, str) else _significant(x, _MANY_DIGITS) for x in each.x]
        places = [{"value": value} for value in values]
    return {"header": _header(each.x_label, each.x_unit), "values": [dict(places[i]) for i in index]}


def _header(name: str, unit: str) -> Table:
    return {"name": without_html(name)} | ({"units": without_html(unit)} if unit else {})


def _source(points: Points, name: str, index: int) -> Table:
    """Return one source's error of one point.

    `plus` lies in the direction in which the source moves the point, so signs keep the correlation between bins. A
    source of several independent shifts, such as a group, has no direction.
    """
    size = points.sources[name]
    if name not in points.signed and name not in points.one_sided:
        return {"symerror": _significant(size[index], _ERROR_DIGITS)}
    down, up = (side[index] for side in points.one_sided.get(name, (size, size)))
    plus, minus = (-down, up) if points.signed.get(name, size)[index] < 0 else (up, -down)
    return {"asymerror": {"plus": _significant(plus, _ERROR_DIGITS), "minus": _significant(minus, _ERROR_DIGITS)}}


def _with_whole_groups(points: Points) -> Points:
    """Return the points with one source for each group.

    Results of jqexp 0.2.0 have no `shifts`, and share a group's error out among sources named `GROUP: MEMBER`. Those
    shares are not the members' shifts, so only their quadrature sum is published.
    """
    if points.shifts:
        return points
    shares: dict[str, list[str]] = {}
    for name in points.sources:
        group = UNFOLDING if name == UNRESOLVED else name.partition(": ")[0]
        shares.setdefault(name if group == UNSEEN else group, []).append(name)
    sources = {}
    one_sided = {}
    for group, names in shares.items():
        sources[group] = np.linalg.norm([points.sources[name] for name in names], axis=0).tolist()
        if points.one_sided.keys() & names:
            sides = [points.one_sided.get(name, (points.sources[name],) * 2) for name in names]
            one_sided[group] = tuple(np.linalg.norm(sides, axis=0).tolist())
    signed = {
        group: points.signed[name] for group, (name, *more) in shares.items() if name in points.signed and not more
    }
    return points.model_copy(update={"sources": sources, "one_sided": one_sided, "signed": signed})


def _value(each: Series, index: int) -> Table:
    """An empty bin has no value, and an exact one no errors: the validator refuses errors that are all zero."""
    points = each.points
    if each.defined is not None and not each.defined[index]:
        return {"value": "-"}
    errors = [{"symerror": _significant(points.stat[index], _ERROR_DIGITS), "label": "stat"}]
    errors += [_source(points, name, index) | {"label": f"sys,{escaped(name)}"} for name in points.sources]
    has_errors = points.stat[index] > 0 or points.syst[index] > 0
    if isinstance(points, BinnedPoints) and points.global_error:
        errors.append({"symerror": f"{100 * points.global_error:.{_ERROR_DIGITS}g}%", "label": "sys,global"})
        has_errors = True
    return {"value": _rounded_value(points, index)} | ({"errors": errors} if has_errors else {})


def _tables(described: Described) -> Iterator[tuple[str, str, Table]]:
    """The end of the name, the description, and the data: of the points, then of their covariance."""
    each = described.series
    count = len(each.points.values)

    def column(header: Table, values: list[Table]) -> Table:
        return {"header": header, "qualifiers": described.qualifiers(), "values": values}

    values = column(_header(described.quantity(), each.y_unit), [_value(each, index) for index in range(count)])
    data = {"independent_variables": [_axis(described, range(count))], "dependent_variables": [values]}
    yield "", described.description(), data
    if not each.correlated:
        return
    matrices = {"Statistical": each.points.covariance}
    if each.points.sources:
        matrices["Systematic"] = each.points.syst_covariance
    columns = []
    for name, matrix in matrices.items():
        cells: list[Table] = [{"value": _significant(cell, _MANY_DIGITS)} for row in matrix for cell in row]
        columns.append(column(_header(f"{name} covariance", each.y_unit and f"({each.y_unit})^2"), cells))
    axes = [_axis(described, [divmod(cell, count)[side] for cell in range(count**2)]) for side in (0, 1)]
    description = f"Covariance between the points, without any global error. {described.description()}"
    yield _COVARIANCE, description, {"independent_variables": axes, "dependent_variables": columns}


def _flow_yaml(data: Table) -> str:
    """JSON is YAML, and a hundred times as quick to write. YAML 1.1 only wants a point before an exponent."""
    return re.sub(r'(": -?\d+)(e[+-]\d+,?\n)', r"\1.0\2", json.dumps(data, indent=1, ensure_ascii=False)) + "\n"


def _comment(results: Results, tables: Sequence[Described]) -> str:
    sources = explained((each.series.points for each in tables), stored_config(results))
    sentences = [f"{results.name}, analysed with jqexp."]
    sentences += [f"{note}." for note in file_notes(results)]
    sentences += [
        f"{name}: skipped {why}." for name, each in results.samples.items() for why in each.skipped_files.values()
    ]
    if any(each.series.points.signed for each in tables):
        sentences.append(
            "An error with signs moves all points together in those directions, unless it combines several variations."
        )
    sentences += [f"The error '{name}' is {meaning}." for name, meaning in sources.items()]
    return escaped(" ".join(sentences))


def write_hepdata(results: Results, folder: Path) -> None:
    """Every spectrum, ratio and ROC curve with its covariance, unless it is blind or its study is left out."""
    tables = []
    for name, study in results.studies.items():
        if not results.presentation_of(name).hepdata:
            continue
        for each in series(study):
            if not each.points.is_hidden():
                tables.append(Described(results, name, replace(each, points=_with_whole_groups(each.points))))
    if not tables:
        return
    folder.mkdir(exist_ok=True)
    documents: list[Table] = [{"comment": _comment(results, tables)}]
    names: set[str] = set()
    for described in tables:
        # With room for the mark of a repeated name.
        name = unused(described.title()[: _NAME_LENGTH - len(_COVARIANCE) - 4].rstrip(), names.__contains__)
        names.add(name)
        for ending, description, data in _tables(described):
            file = f"table_{len(documents)}.yaml"
            (folder / file).write_text(_flow_yaml(data), encoding="utf-8")
            entry = {"name": name + ending, "description": description, "keywords": described.keywords()}
            documents.append(entry | {"data_file": file})
    (folder / "submission.yaml").write_text("".join(f"---\n{to_yaml(each)}" for each in documents), encoding="utf-8")
