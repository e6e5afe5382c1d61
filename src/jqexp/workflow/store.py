"""The jet store: one Parquet part for each view of each chunk of events."""

import json
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from jqexp.core.arrays import Ids
from jqexp.core.jets import Jets
from jqexp.core.particles import Particles
from jqexp.workflow.cache import reading, writing

_CONSTITUENT = "constituent_"
_SCALAR = "scalar_"


def write_part(path: Path, jets: Jets, cutflow: Counter[str], fingerprints: Ids) -> None:
    """`fingerprints` are those of the jets' events. Constituents are in single precision, as in experiments' files."""
    columns: dict[str, Any] = jets.columns() | {_SCALAR + name: values for name, values in jets.scalars.items()}
    for name, values in jets.particles.columns().items():
        stored = values.astype(np.float32) if values.dtype == np.float64 else values
        columns[_CONSTITUENT + name] = pa.LargeListArray.from_arrays(jets.particles.offsets, stored)
    table = pa.table(columns, metadata={"cutflow": json.dumps(cutflow), "events": fingerprints.tobytes().hex()})
    with writing(path) as temporary:
        pq.write_table(table, temporary, use_dictionary=False, write_page_checksum=True)


def read_part(path: Path, pt: tuple[float, float] | None) -> Jets:
    """The jets with low <= anchor pT < high, or all."""
    with reading(path):
        table = pq.ParquetFile(path, page_checksum_verification=True).read(use_threads=False)
    if pt:
        anchor_pt = table["anchor_pt"].to_numpy()
        table = table.filter((anchor_pt >= pt[0]) & (anchor_pt < pt[1]))
    lists = {name: table[name] for name in table.column_names if name.startswith(_CONSTITUENT)}
    particles = Particles.of(
        pc.list_value_length(lists[_CONSTITUENT + "pt"]).to_numpy(),
        **{name.removeprefix(_CONSTITUENT): pc.list_flatten(rows).to_numpy() for name, rows in lists.items()},
    )
    columns = {name: table[name].to_numpy() for name in table.column_names if name not in lists}
    scalars = {name.removeprefix(_SCALAR): columns.pop(name) for name in list(columns) if name.startswith(_SCALAR)}
    return Jets(particles, scalars=scalars, **columns)


def read_jet_count(path: Path) -> int:
    with reading(path):
        return pq.read_metadata(path).num_rows


def read_cutflow(path: Path) -> Counter[str]:
    with reading(path):
        return Counter(json.loads(pq.read_schema(path).metadata[b"cutflow"]))


def read_fingerprints(path: Path) -> Ids:
    with reading(path):
        return np.frombuffer(bytes.fromhex(pq.read_schema(path).metadata[b"events"].decode()), np.uint64)
