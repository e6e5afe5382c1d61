"""HEPData's YAML, CSV and ROOT files, as its converter writes them."""

import csv
import tarfile
import zipfile
from collections import Counter
from collections.abc import Callable, Mapping
from itertools import pairwise
from pathlib import Path, PurePosixPath
from typing import Any, TypeVar

import numpy as np
import uproot
from ruamel.yaml import YAML

from jqexp.core.errors import InputError, suggest
from jqexp.readers.published.table import PublishedTable

Item = TypeVar("Item")
MAX_BYTES = 50_000_000
_SUBMISSION = "submission.yaml"
_NO_EDGES = "the table gives no low and high edge of its bins"
_NOT_ONE_AXIS = "the table has several independent variables; only one can be laid over a spectrum"


def chosen(tables: Mapping[str, Item], name: str | None) -> Item:
    """The table of this name, or the only one."""
    if not tables:
        raise InputError("it holds no table")
    if name is None and len(tables) == 1:
        return next(iter(tables.values()))
    if name is None:
        raise InputError(f"say which 'table'; the file has {len(tables)}, such as: {', '.join(list(tables)[:5])}")
    if name not in tables:
        raise InputError(f"no table '{name}'; {suggest(name, tables)}")
    return tables[name]


def _column(columns: list[Item], number: int) -> Item:
    if not 1 <= number <= len(columns):
        raise InputError(f"the table has {len(columns)} columns; count them from 1")
    return columns[number - 1]


def read_text(path: Path, table: str | None, column: int) -> PublishedTable:
    """A table's own YAML or CSV file, or a whole record of them: a folder, an archive, or its submission file."""
    files = _files(path)
    if _SUBMISSION in files or path.suffix in (".yaml", ".yml"):
        return _from_yaml(files, _SUBMISSION if _SUBMISSION in files else path.name, table, column)
    tables = {}
    for name in (name for name in files if name.endswith(".csv")):
        lines = files[name]().decode("utf-8-sig").splitlines()
        titles = [line.removeprefix("#: name:").strip() for line in lines if line.startswith("#: name:")]
        tables[titles[0] if titles else name] = lines
    if not tables:
        raise InputError(
            "it holds no HEPData record: give a ROOT, YODA, YAML or CSV file, an archive or a run's folder"
        )
    return _from_csv(chosen(tables, table), column)


def _files(path: Path) -> dict[str, Callable[[], bytes]]:
    """What reads each file of the record, by its name alone. Nothing of an archive is written to disk."""
    if path.is_dir() or path.name == _SUBMISSION:
        folder = path if path.is_dir() else path.parent
        return {each.name: each.read_bytes for each in folder.iterdir() if each.is_file()}
    contents = {}
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as zipped:
            _require_small(sum(each.file_size for each in zipped.infolist()))
            contents = {name: zipped.read(name) for name in zipped.namelist()}
    elif tarfile.is_tarfile(path):
        with tarfile.open(path) as archive:
            size = 0
            for member in archive:
                size += member.size
                _require_small(size)
                if member.isfile() and (opened := archive.extractfile(member)):
                    contents[member.name] = opened.read()
    else:
        _require_small(path.stat().st_size)
        return {path.name: path.read_bytes}
    return {PurePosixPath(name).name: content.__bytes__ for name, content in contents.items()}


def _require_small(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"a record may have at most {MAX_BYTES:,} bytes; give the file of one table")


def _number(given: Any, value: float = np.nan) -> float:
    """HEPData writes `-` for no value, nothing for no error, and may give an error in percent of its `value`."""
    text = str(given).strip()
    if text in ("-", "", "None"):
        return np.nan
    if text.endswith("%"):
        return float(text[:-1]) / 100 * abs(value)
    return float(text)


def _labelled(errors: list[tuple[str, Item]]) -> dict[str, Item]:
    """A label that comes again is numbered."""
    uses: Counter[str] = Counter()
    labelled = {}
    for label, shift in errors:
        uses[label] += 1
        labelled[label if uses[label] == 1 else f"{label}_{uses[label]}"] = shift
    return labelled


def _from_yaml(files: Mapping[str, Callable[[], bytes]], first: str, table: str | None, column: int) -> PublishedTable:
    def documents(name: str) -> list[dict[str, Any]]:
        if name not in files:
            raise InputError(f"the record lacks its file '{name}'")
        return [each for each in YAML(typ="safe", pure=True).load_all(files[name]()) if isinstance(each, dict)]

    listed = [each for each in documents(first) if "data_file" in each or "dependent_variables" in each]
    # A table's own file does not hold its name.
    data = chosen({str(each.get("name", table)): each for each in listed}, table)
    if "dependent_variables" not in data:
        (data,) = documents(data["data_file"])
    if len(data["independent_variables"]) != 1:
        raise InputError(_NOT_ONE_AXIS)
    places = data["independent_variables"][0]["values"]
    if not all({"low", "high"} <= place.keys() for place in places):
        raise InputError(_NO_EDGES)

    values = []
    errors = []
    for point in _column(data["dependent_variables"], column)["values"]:
        value = _number(point["value"])
        shifts = []
        for error in point.get("errors", []):
            if "symerror" in error:
                shift = -_number(error["symerror"], value), _number(error["symerror"], value)
            else:
                shift = _number(error["asymerror"]["minus"], value), _number(error["asymerror"]["plus"], value)
            shifts.append((str(error.get("label", "error")), shift))
        values.append(value)
        errors.append(_labelled(shifts))
    return PublishedTable.of([(float(place["low"]), float(place["high"])) for place in places], values, errors)


def _from_csv(lines: list[str], column: int) -> PublishedTable:
    """Each column is a block under a header of its own: x, x LOW, x HIGH, the value, and each error's + and -."""
    blocks: list[list[list[str]]] = []
    is_in_block = False
    for line in lines:
        # A description goes on over lines without a comment sign, so a block is known by its header.
        row = [] if line.startswith("#") else next(csv.reader([line]), [])
        if any(name.endswith(" LOW") for name in row):
            blocks.append([row])
            is_in_block = True
        elif row and is_in_block:
            blocks[-1].append(row)
        else:
            is_in_block = False
    if not blocks:
        raise InputError(_NO_EDGES)
    header, *rows = _column(blocks, column)
    plus_columns = [number for number, name in enumerate(header) if name.endswith(" +")]
    if min(plus_columns, default=len(header)) != 4 or not header[1].endswith(" LOW"):
        raise InputError(_NOT_ONE_AXIS)
    values = [_number(row[3]) for row in rows]
    errors = [
        _labelled([(header[n][:-2], (_number(row[n + 1], value), _number(row[n], value))) for n in plus_columns])
        for row, value in zip(rows, values, strict=True)
    ]
    return PublishedTable.of([(float(row[1]), float(row[2])) for row in rows], values, errors)


def read_root(path: Path, table: str | None, column: int) -> PublishedTable:
    """A table is a directory, with `Hist1D_y1` and its errors `Hist1D_y1_e1` and so on. A plain TH1 will do too."""
    with uproot.open(path) as file:
        found = file[table] if table and table in file else None
        if found is None:
            found = file[chosen({name: name for name in file.keys(recursive=False, cycle=False)}, table)]
        if isinstance(found, uproot.behaviors.TH1.TH1):
            return _from_histograms(found, {"stat": (-found.errors(), found.errors())}, is_theory=True)
        if not isinstance(found, uproot.ReadOnlyDirectory):
            raise InputError(f"'{table}' is neither a histogram nor one of HEPData's directories")
        names = found.keys(recursive=False, cycle=False)
        if any(name.startswith(("Hist2D", "Hist3D")) for name in names):
            raise InputError(_NOT_ONE_AXIS)
        columns = [name for name in names if name.startswith("Hist1D_y") and "_e" not in name]
        if not columns:
            raise InputError(_NO_EDGES)
        stem = _column(sorted(columns, key=lambda name: int(name.removeprefix("Hist1D_y"))), column)
        sources = []
        for name in (name for name in names if name.startswith(f"{stem}_e") and not name.endswith("minus")):
            label = found[name].member("fYaxis").member("fTitle").removesuffix("_plus")
            up = found[name].values()
            down = found[name.removesuffix("plus") + "minus"].values() if name.endswith("plus") else -up
            sources.append((label, (down, up)))
        return _from_histograms(found[stem], _labelled(sources))


def _from_histograms(histogram: Any, sources: dict[str, Any], is_theory: bool = False) -> PublishedTable:
    """A gap between a table's bins is a bin of the histogram, with no value and no error."""
    # By way of their text, so that single precision gives back the digits that were published.
    edges = [float(str(edge)) for edge in histogram.axis().edges().astype(np.float32)]
    values = [float(str(value)) for value in histogram.values()]
    errors = [{label: (down[n], up[n]) for label, (down, up) in sources.items()} for n in range(len(values))]
    values = [
        value if value or np.any([*each.values()]) else np.nan for value, each in zip(values, errors, strict=True)
    ]
    return PublishedTable.of(list(pairwise(edges)), values, errors, is_theory)
