"""YODA 2 files, as Rivet and HEPData write them."""

import json
import re
import warnings
from itertools import pairwise
from pathlib import Path

import fsspec
import numpy as np

from jqexp.core.errors import InputError
from jqexp.readers.published.hepdata import chosen
from jqexp.readers.published.table import PublishedTable


def read_yoda(path: Path, table: str | None) -> PublishedTable:
    """An `Estimate1D` holds values as they are published, and a `Histo1D` weights, which are divided by the width."""
    from babyyoda import grogu

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Unknown histogram type")
        objects = grogu.read(str(path))
    with fsspec.open(str(path), "rt", compression="infer", encoding="utf-8", expand=False) as file:
        text = file.read()
    kinds = {name: kind for kind, name in re.findall(r"^BEGIN YODA_(\S+?)(?:_V\d)? (.+)$", text, re.MULTILINE)}
    name = chosen({name: name for name in kinds}, table)
    if kinds[name] not in ("ESTIMATE1D", "HISTO1D") or name not in objects:
        raise InputError(f"'{name}' is a {kinds[name]}; only an Estimate1D or a Histo1D can be read")
    found = objects[name]
    bins = list(pairwise(found.xEdges()))
    is_theory = not name.startswith("/REF")
    if kinds[name] == "HISTO1D":
        widths = np.diff(found.xEdges())
        values = np.array([each.sumW() for each in found.bins()]) / widths
        sizes = np.sqrt([each.sumW2() for each in found.bins()]) / widths
        return PublishedTable.of(bins, values.tolist(), [{"stat": (-size, size)} for size in sizes], is_theory)

    # babyyoda cuts a label in two at a comma, which HEPData's have.
    block = text[text.index(f" {name}\n") :].partition("\nEND ")[0]
    listed = re.search(r"^ErrorLabels: (.*)$", block, re.MULTILINE)
    labels = json.loads(listed[1].replace("\\", "\\\\")) if listed else []
    errors = [
        dict(zip(labels, zip(each.errors_dn(), each.errors_up(), strict=True), strict=False)) for each in found.bins()
    ]
    return PublishedTable.of(bins, [each.val() for each in found.bins()], errors, is_theory)
