import contextlib

import awkward as ak
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import toys

from jqexp import read_events
from jqexp.readers.expression import parse_cuts
from jqexp.readers.selection import Selection

X, FLAGS = np.linspace(-3, 3, 16), np.arange(16, dtype=np.uint8)
TOKENS = [*"x9()<-/%,.0\0é ", "1e308", "**", "abs", "bit", " and ", " not "]


def passing(text):
    return np.all([np.broadcast_to(cut({"x": X, "flags": FLAGS}), 16) for cut in parse_cuts(text)], axis=0)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("-1 < x <= 2e0", (X > -1) & (X <= 2)),
        ("abs(x) > 1 and not x > 2 or flags == 7", (abs(X) > 1) & (X <= 2) | (FLAGS == 7)),
        ("bit(flags, 2) and\r\n x**2 != 9", (FLAGS & 4 > 0) & (abs(X) != 3)),
        ("flags - 3 < 0", FLAGS < 3),
    ],
)
def test_cuts_mean_what_numpy_means(text, expected):
    assert np.array_equal(passing(text), expected)


@pytest.mark.parametrize(
    "text",
    [
        "x.real",
        "open('f')",
        "x > 0 & x < 1",
        "x && x",
        "[x]",
        "abs(x, x)",
        "'a'",
        "",
        "-" * 99 + "x",
        "x+" * 999,
    ],
)
def test_anything_else_is_refused(text):
    with pytest.raises(ValueError, match="selection"):
        parse_cuts(text)


@settings(max_examples=400)
@given(st.lists(st.sampled_from(TOKENS), max_size=12))
def test_any_text_gives_a_mask_or_a_value_error(tokens):
    with contextlib.suppress(ValueError):
        if all(cut.names <= {"x"} for cut in parse_cuts("".join(tokens))):
            assert passing("".join(tokens)).shape == (16,)


def test_selection_of_events_and_of_each_level(tmp_path):
    columns = {
        "pt": [[1.0, 2.0, 3.0, 0.0], [4.0]],
        "zero": [[0.0] * 4, [0.0]],
        "pid": [[211, -14, 22, 22], [22]],
        "quality": [[0, 1, 1, 1], [1]],
        "vz": [1.0, 20.0],
    }
    mapping = {"pt": "pt", "eta": "zero", "phi": "zero", "pid": "pid", "fields": {"good": "quality"}}
    path = toys.write_tree(tmp_path / "a.root", {name: ak.Array(values) for name, values in columns.items()})
    read = read_events(path, {"type": "jagged", "truth": mapping, "scalars": {"vz": "vz"}})
    events = Selection(events="abs(vz) < 10", detector="good")(read)
    assert (events.truth.pt.tolist(), events.detector.pt.tolist()) == ([1, 3], [3])


def test_embedded_particles_meet_the_kinematic_cuts_of_data():
    events = Selection(particles="pt > 0.15 and good and abs(eta) < 0.9").after_steps(toys.embedded(toys.sprays(2)))
    assert 0.15 < events.detector.pt.min() < 0.16
    assert 0.89 < np.abs(events.detector.eta).max() < 0.9
