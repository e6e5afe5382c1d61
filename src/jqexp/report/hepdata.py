"""A HEPData submission.

It is written directly, as hepdata-lib rounds to five digits, accepts NaN and writes outside its folder.
"""

import html
import json
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

from jqexp.config.document import to_yaml
from jqexp.report.canvas import listed
from jqexp.report.parts import Series, series
from jqexp.report.summary import sample_notes
from jqexp.results.base import Results, StudyResult
from jqexp.results.spectrum import BinnedPoints

_NAME_LENGTH = 64
Table = dict[str, Any]


def _text(words: str) -> str:
    """HEPData renders HTML and mathematics."""
    return html.escape(words, quote=False).replace("$", r"\$")


def _qualifiers(results: Results, study: StudyResult, each: Series) -> list[dict[str, Any]]:
    style = results.style
    jets = results.jets_of(study, each.view)
    pt = each.pt or study.pt
    window = f"{pt[0]:g} - {pt[1]:g}" if pt else f"> {listed(jets, 'min_pt')}"
    radii = {definition["radius"] for definition in jets}
    is_in_rapidity = all("max_rapidity" in definition for definition in jets)
    known = [
        ("RE", _text(style.system), ""),
        ("SQRT(S)/NUCLEON", style.sqrt_s_nn and round(1000 * style.sqrt_s_nn, 6), "GeV"),
        ("CENTRALITY", _text(style.centrality), ""),
        ("JET ALGORITHM", _text(f"anti-kT {style.jets}".strip()), ""),
        ("R", radii.pop() if len(radii) == 1 else listed(jets, "radius"), ""),
        ("ABS(YRAP(JET))" if is_in_rapidity else "ABS(ETARAP(JET))", f"< {listed(jets, 'max_eta')}", ""),
        ("PT(JET)", window, "GeV"),
    ]
    return [{"name": name, "value": value} | ({"units": unit} if unit else {}) for name, value, unit in known if value]


def _axis(each: Series, index: Sequence[int]) -> Table:
    binned = len(each.x) > len(each.points.values)
    places: list[Table] = [{"low": low, "high": high} for low, high in pairwise(each.x)]
    places = places if binned else [{"value": _text(x) if isinstance(x, str) else x} for x in each.x]
    header = {"name": each.x_label} | ({"units": each.x_unit} if each.x_unit else {})
    return {"header": header, "values": [dict(places[i]) for i in index]}


def _value(each: Series, index: int) -> Table:
    """An empty bin has no value, and an exact one no errors: the validator refuses errors that are all zero."""
    points = each.points
    if each.defined is not None and not each.defined[index]:
        return {"value": "-"}
    errors = {"stat": points.stat[index]} | {
        f"sys,{_text(name)}": sizes[index] for name, sizes in points.sources.items()
    }
    if isinstance(points, BinnedPoints) and points.global_error:
        errors["sys,global"] = points.global_error * abs(points.values[index])
    labelled: dict[str, Table] = {label: {"symerror": size, "label": label} for label, size in errors.items()}
    for name, (down, up) in points.one_sided.items():
        label = f"sys,{_text(name)}"
        labelled[label] = {"asymerror": {"plus": up[index], "minus": 0 - down[index]}, "label": label}
    return {"value": points.values[index]} | ({"errors": [*labelled.values()]} if any(errors.values()) else {})


def _tables(each: Series, qualifiers: list[Table]) -> Iterator[tuple[str, str, Table]]:
    """The suffix of the name, the caption, and the data: of the points, then of their covariance."""
    count = len(each.points.values)

    def column(name: str, values: list[Table]) -> Table:
        return {"header": {"name": name}, "qualifiers": [dict(q) for q in qualifiers], "values": values}

    values = column(each.y_label, [_value(each, index) for index in range(count)])
    yield "", each.caption, {"independent_variables": [_axis(each, range(count))], "dependent_variables": [values]}
    if each.correlated:
        matrices = {"Statistical": each.points.covariance} | (
            {"Systematic": each.points.syst_covariance} if each.points.sources else {}
        )
        columns = [
            column(f"{name} covariance", [{"value": v} for row in matrix for v in row])
            for name, matrix in matrices.items()
        ]
        axes = [_axis(each, [divmod(cell, count)[side] for cell in range(count**2)]) for side in (0, 1)]
        yield (
            " covariance",
            f"Covariance. {each.caption}",
            {"independent_variables": axes, "dependent_variables": columns},
        )


def _flow_yaml(data: Table) -> str:
    """JSON is YAML, and a hundred times as quick to write. YAML 1.1 only wants a point before an exponent."""
    return re.sub(r'(": -?\d+)(e[+-]\d+,?\n)', r"\1.0\2", json.dumps(data, indent=1, ensure_ascii=False)) + "\n"


def write_hepdata(results: Results, folder: Path) -> None:
    """Every spectrum, ratio and ROC curve with its covariance. Nothing is written if there are none."""
    entries: list[Table] = []
    energy = (
        [{"name": "cmenergies", "values": [round(1000 * results.style.sqrt_s_nn, 6)]}]
        if results.style.sqrt_s_nn
        else []
    )
    for name, study in results.studies.items():
        warning = "FAILED a null or closure test. " * (study.passed is False)
        warning += "A closure test is inconclusive. " * study.is_inconclusive()
        for each in series(study):
            for suffix, caption, data in _tables(each, _qualifiers(results, study, each)):
                number = len(entries) + 1
                title = "".join(c if c.isalnum() or c in " ._-" else "_" for c in " ".join([name, *each.name]))
                folder.mkdir(exist_ok=True)
                (folder / f"table_{number}.yaml").write_text(_flow_yaml(data), encoding="utf-8")
                entries.append(
                    {
                        "name": f"{number} {title}"[: _NAME_LENGTH - len(suffix)] + suffix,
                        "description": _text(" ".join([f"{warning}{name}: {caption}.", *study.remarks])),
                        "keywords": [
                            {"name": "phrases", "values": ["Jet Quenching", "Jet Substructure"]},
                            *map(dict, energy),
                        ],
                        "data_file": f"table_{number}.yaml",
                    }
                )
    if entries:
        comment = _text(
            " ".join([f"{results.name}, analysed with jqexp.", *(f"{note}." for note in sample_notes(results))])
        )
        documents = [{"comment": comment}, *entries]
        (folder / "submission.yaml").write_text(
            "".join(f"---\n{to_yaml(each)}" for each in documents), encoding="utf-8"
        )
