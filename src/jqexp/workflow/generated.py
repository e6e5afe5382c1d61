"""Generated events as the TTree that an analyst would write."""

from pathlib import Path

import awkward as ak
import numpy as np
import uproot

from jqexp.core.arrays import Floats
from jqexp.core.particles import Particles
from jqexp.readers.root import NOTE_KEY, SEED_KEY


def write_events(path: Path, particles: Particles, weight: float | Floats, seed: str, note: str = "") -> None:
    """A ROOT file's bytes hold the time and its own path, so the events' random numbers follow the `seed` instead."""
    types = {"pt": "f4", "eta": "f4", "phi": "f4", "mass": "f4", "pid": "i4", "charge": "i1"}
    columns = ak.zip({name: getattr(particles, name).astype(dtype) for name, dtype in types.items()})
    branches = {
        "particles": ak.unflatten(columns, particles.counts),
        "weight": ak.Array(np.full(len(particles), weight)),
    }
    with uproot.recreate(path) as file:
        tree = file.mktree(
            "events",
            {name: values.type.content for name, values in branches.items()},
            counter_name=lambda _: "n",
            field_name=lambda _, inner: inner,
        )
        tree.extend(branches)
        file[SEED_KEY] = seed
        if note:
            file[NOTE_KEY] = note
