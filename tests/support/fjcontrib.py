"""fjcontrib as a reference: the C++ beside this file, built against the fastjet wheel's libraries."""

import ctypes
import shutil
import subprocess
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import fastjet
import numpy as np
import pytest

needs_compiler = pytest.mark.skipif(not shutil.which("g++"), reason="the fjcontrib reference needs g++")


@cache
def library():
    wheel = Path(fastjet.__file__).parent
    libraries = next(wheel.glob("lib*/libfastjetcontribfragile.*")).parent
    with TemporaryDirectory() as folder:
        built = Path(folder) / "reference.so"
        command = ["g++", "-O2", "-std=c++17", "-shared", "-fPIC", Path(__file__).with_suffix(".cpp")]
        command += [f"-I{wheel / 'include'}", f"-L{libraries}", f"-Wl,-rpath,{libraries}", "-o", built]
        subprocess.run([*command, "-lfastjetcontribfragile", "-lfastjettools", "-lfastjet"], check=True)
        loaded = ctypes.CDLL(str(built))
    loaded.silence()
    return loaded


def momenta(particles):
    """Rows of (px, py, pz, E). Benchmarks pass them ready-made, so that the conversion is not timed."""
    return particles if isinstance(particles, np.ndarray) else np.column_stack(particles.four_momenta())


def call(function, particles, settings, shape=None):
    """`function` on all of `particles`. It fills an array of `shape`, by default a row for each particle."""
    rows, numbers = momenta(particles), np.array(settings, float)
    out = np.zeros(shape or rows.shape)
    getattr(library(), function)(rows.ctypes, len(rows), numbers.ctypes, out.ctypes)
    return out


def constituent(event, subtractor):
    s = subtractor
    return call("constituent", event, [s.max_eta, s.grid_size, s.ghost_area, s.max_pt, s.max_distance, s.alpha])


def iterative(event, s):
    passes = [len(s.max_distances), *s.max_distances, *(s.alphas or [0] * len(s.max_distances))]
    return call("iterative", event, [s.max_eta, s.grid_size, s.ghost_area, s.max_pt, s.ghost_removal, *passes])


def soft_killer(event, s):
    return call("soft_killer", event, [s.max_eta, s.grid_size])


def by_jet(event, s, min_pt=60):
    return call("by_jet", event, [s.max_eta, s.grid_size, s.ghost_area, 0.4, min_pt, getattr(s, "max_distance", 0)])[
        :, 0
    ]
