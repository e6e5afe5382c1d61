"""Jets as a ROOT TTree, for use outside jqexp."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import awkward as ak
import numpy as np
import uproot

from jqexp.core.arrays import Array
from jqexp.core.jets import Jets

FORMAT_VERSION = 1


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
