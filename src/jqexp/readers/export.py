"""Jets as a ROOT TTree, for use outside jqexp."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import fields
from pathlib import Path

import awkward as ak
import numpy as np
import uproot

from jqexp.core.arrays import Array
from jqexp.core.jets import Jets
from jqexp.core.particles import Particles

FORMAT_VERSION = 1
# With a thousand weights each, this many jets are 80 MB.
_BATCH = 20_000


def write_jets(path: Path, batches: Iterable[tuple[Jets, Mapping[str, Array]]]) -> None:
    """The tree `jets`, with an entry for each jet: its columns, its event's `scalar_*`, any more, `constituent_*`."""
    with uproot.recreate(path) as file:
        file["jqexp_format"] = str(FORMAT_VERSION)
        tree = None
        for jets, more in batches:
            # As floats: a scalar that is whole in one file may be missing, and so NaN, in the next.
            scalars = {f"scalar_{name}": values.astype(np.float64) for name, values in jets.scalars.items()}
            listed = jets.columns() | scalars | dict(more)
            columns = {name: np.ascontiguousarray(values) for name, values in listed.items()}
            constituents = jets.particles.to_awkward()
            if tree is None:
                types = {name: np.dtype((values.dtype, values.shape[1:])) for name, values in columns.items()}
                tree = file.mktree("jets", types | {"constituent": constituents.type.content})
            if len(jets):
                tree.extend(columns | {"constituent": ak.to_packed(constituents)})


def read_jets(path: Path, more: Collection[str]) -> Iterator[tuple[Jets, dict[str, Array]]]:
    """What `write_jets` wrote, a batch at a time, with these further branches. There is at least one batch."""
    own = [each.name for each in fields(Jets) if each.name not in ("particles", "scalars", "backgrounds")]
    with uproot.open(path) as file:
        tree = file["jets"]
        scalars = tree.keys(filter_name="scalar_*")
        constituents = tree.keys(filter_name="constituent_*")
        for start in range(0, max(tree.num_entries, 1), _BATCH):
            entries = {"entry_start": start, "entry_stop": start + _BATCH}
            flat = {name: tree[name].array(library="np", **entries) for name in [*own, *scalars, *more]}
            lists = {name.removeprefix("constituent_"): tree[name].array(**entries) for name in constituents}
            counts = ak.to_numpy(ak.num(lists["pt"]))
            particles = Particles.of(counts, **{name: ak.to_numpy(ak.flatten(each)) for name, each in lists.items()})
            of_events = {name.removeprefix("scalar_"): flat[name] for name in scalars}
            jets = Jets(particles, scalars=of_events, **{name: flat[name] for name in own})
            yield jets, {name: flat[name] for name in more}
