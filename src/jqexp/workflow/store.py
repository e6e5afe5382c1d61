"""The jet store: one Parquet part for each view of each chunk of events."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pydantic import TypeAdapter

from jqexp.core.arrays import Array, Floats, Ids
from jqexp.core.jets import Jets
from jqexp.core.particles import Particles
from jqexp.workflow.cache import reading, writing
from jqexp.workflow.tally import Tally

# The prefixes of the columns of the constituents, and of each of the jets' backgrounds.
_PARTICLES = ("constituent_", "first_background_", "second_background_")
_SCALAR = "scalar_"
_TALLY = TypeAdapter(Tally)


@dataclass(frozen=True)
class EventWeights:
    """Some events of a chunk, with or without jets."""

    group: Ids
    weight: Floats

    @classmethod
    def joined(cls, parts: Sequence["EventWeights"]) -> "EventWeights":
        groups = [np.zeros(0, np.uint64), *(part.group for part in parts)]
        weights = [np.zeros(0), *(part.weight for part in parts)]
        return cls(np.concatenate(groups), np.concatenate(weights))


def write_part(
    path: Path, jets: Jets, cutflow: Counter[str], fingerprints: Ids, tags: EventWeights, tally: Tally
) -> None:
    """`fingerprints` are those of the jets' events, and `tags` the events that have the view's tag.

    Constituents are in single precision, as in experiments' files.
    """
    columns: dict[str, Any] = jets.columns() | {_SCALAR + name: values for name, values in jets.scalars.items()}
    for prefix, particles in zip(_PARTICLES, (jets.particles, *jets.backgrounds), strict=False):
        for name, values in particles.columns().items():
            stored = values.astype(np.float32) if values.dtype == np.float64 else values
            columns[prefix + name] = pa.LargeListArray.from_arrays(particles.offsets, stored)
    arrays: dict[str, Array] = {"events": fingerprints, "tag groups": tags.group, "tag weights": tags.weight}
    metadata = {"cutflow": json.dumps(cutflow)} | {name: values.tobytes().hex() for name, values in arrays.items()}
    metadata["tally"] = json.dumps(vars(tally))
    with writing(path) as temporary:
        pq.write_table(pa.table(columns, metadata=metadata), temporary, use_dictionary=False, write_page_checksum=True)


def read_part(path: Path, pt: tuple[float, float] | None) -> Jets:
    """The jets with low <= anchor pT < high, or all."""
    with reading(path):
        table = pq.ParquetFile(path, page_checksum_verification=True).read(use_threads=False)
    if pt:
        anchor_pt = table["anchor_pt"].to_numpy()
        table = table.filter((anchor_pt >= pt[0]) & (anchor_pt < pt[1]))
    particles, *backgrounds = (_particles(table, each) for each in _PARTICLES if each + "pt" in table.column_names)
    columns = {name: table[name].to_numpy() for name in table.column_names if not name.startswith(_PARTICLES)}
    scalars = {name.removeprefix(_SCALAR): columns.pop(name) for name in list(columns) if name.startswith(_SCALAR)}
    return Jets(particles, scalars=scalars, backgrounds=tuple(backgrounds), **columns)


def _particles(table: pa.Table, prefix: str) -> Particles:
    lists = {name.removeprefix(prefix): table[name] for name in table.column_names if name.startswith(prefix)}
    columns = {name: pc.list_flatten(rows).to_numpy() for name, rows in lists.items()}
    return Particles.of(pc.list_value_length(lists["pt"]).to_numpy(), **columns)


def read_jet_count(path: Path) -> int:
    with reading(path):
        return pq.read_metadata(path).num_rows


def read_cutflow(path: Path) -> Counter[str]:
    with reading(path):
        return Counter(json.loads(pq.read_schema(path).metadata[b"cutflow"]))


def read_tally(path: Path) -> Tally:
    with reading(path):
        return _TALLY.validate_json(pq.read_schema(path).metadata[b"tally"])


def read_fingerprints(path: Path) -> Ids:
    return _read_array(path, b"events", np.uint64)


def read_tags(path: Path) -> EventWeights:
    return EventWeights(_read_array(path, b"tag groups", np.uint64), _read_array(path, b"tag weights", np.float64))


def _read_array(path: Path, name: bytes, dtype: type) -> Array:
    with reading(path):
        return np.frombuffer(bytes.fromhex(pq.read_schema(path).metadata[name].decode()), dtype)
