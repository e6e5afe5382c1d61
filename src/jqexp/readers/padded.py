"""Arrays with one zero-padded jet in each row, as EnergyFlow's data sets are."""

import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal

import awkward as ak
import h5py
import numpy as np

from jqexp.core.errors import InputError
from jqexp.readers.base import Contents, Entries, Reader


@contextmanager
def open_arrays(path: str) -> Iterator[Any]:
    try:
        with h5py.File(path) if h5py.is_hdf5(path) else np.load(path) as arrays:
            yield arrays
    except InputError:
        raise
    except (OSError, EOFError, TypeError, ValueError, zipfile.BadZipFile) as cause:
        raise InputError(f"{path}: not an npz or HDF5 file, or damaged ({str(cause)[:80]})") from None


def _spelling(name: str) -> str:
    return re.sub(r"\.0\b", "", name).replace(" ", "")


class Padded(Reader):
    """An npz or HDF5 file with one zero-padded jet in each row. Each jet becomes an event, at truth level."""

    type: Literal["padded"] = "padded"
    particles: str = "X"
    """The name of the array of jets x particles x (pT, y, phi[, pid]), with pT in GeV."""
    label: str | None = None
    """The name of the array that becomes the scalar `label`, for a selection such as `label == 1`. With null, it is
    named as `particles` is, with `y` for `X` or `X_four_vectors`.
    """

    def collection_fields(self) -> dict[str, set[str]]:
        return {"truth": {"pt", "eta", "phi", "mass", "pid"}}

    def scalar_names(self) -> set[str]:
        return {"label"}

    def _arrays(self, arrays: Any, path: str) -> tuple[Any, Any]:
        stored = {_spelling(name): name for name in arrays}
        names = self.particles, self.label or re.sub(r"^X(_four_vectors)?", "y", self.particles)
        for name in (name for name in names if _spelling(name) not in stored):
            raise InputError(f"{path}: no array '{name}'; the file has: {', '.join(list(arrays)[:40])}")
        jets, labels = (arrays[stored[_spelling(name)]] for name in names)
        if jets.ndim != 3 or jets.shape[2] < 3 or labels.shape != jets.shape[:1]:
            raise InputError(
                f"{path}: '{names[0]}' must be jets x particles x (pT, y, phi), with one label for each jet"
            )
        return jets, labels

    def scan(self, path: str) -> Contents:
        with open_arrays(path) as arrays:
            return Contents(len(self._arrays(arrays, path)[1]), splittable=isinstance(arrays, h5py.File))

    def read(self, path: str, start: int, stop: int) -> Entries:
        with open_arrays(path) as arrays:
            jets, labels = (np.array(each[start:stop]) for each in self._arrays(arrays, path))
        real = jets[..., 0] != 0
        pt, y, phi, *rest = jets[real].astype(np.float64).T
        # Massless, so that the given rapidity is the particle's.
        columns = {
            "pt": pt,
            "eta": y,
            "phi": phi,
            "mass": 0 * pt,
            "pid": (rest[0] if rest else 0 * pt).astype(np.int64),
        }
        return Entries(
            {"truth": ak.unflatten(ak.zip(columns), real.sum(axis=1))}, np.ones(len(jets)), {"label": labels}
        )
