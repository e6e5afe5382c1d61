"""Units, markers of missing values, and cuts that cannot mean what they say."""

from dataclasses import replace
from functools import partial

import awkward as ak
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import runs, toys

import jqexp
from jqexp import InputError, read_events
from jqexp.readers.expression import parse_cuts, passing
from jqexp.readers.selection import Selection

CLEAN = toys.sprays(20)


def read(tmp_path, particles, scalars=None, **keys):
    path = toys.write_tree(tmp_path / "a.root", toys.branches(particles, **(scalars or {})))
    settings = {"truth": toys.READER["truth"] | keys, "scalars": {name: name for name in scalars or {}}}
    return read_events(path, toys.READER | settings)


@pytest.mark.parametrize(
    ("changed", "key", "value"),
    [
        ({"pt": 1000 * CLEAN.pt}, "unit", "MeV"),
        ({"phi": np.degrees(CLEAN.phi)}, "phi_unit", "deg"),
        ({"phi": np.degrees(CLEAN.phi) % 360}, "phi_unit", "deg"),
    ],
)
def test_another_unit_is_refused_with_the_key_that_reads_it(tmp_path, changed, key, value):
    with pytest.raises(InputError, match=f"{key}: {value}"):
        read(tmp_path, replace(CLEAN, **changed))
    particles = ak.flatten(read(tmp_path, replace(CLEAN, **changed), **{key: value}).truth)
    np.testing.assert_allclose(particles.pt * np.exp(1j * particles.phi.to_numpy()), CLEAN.pt * np.exp(1j * CLEAN.phi))


@pytest.mark.parametrize("marker", [-999, -9999])
@pytest.mark.parametrize("name", ["pt", "eta", "phi", "mass"])
def test_one_marker_is_refused_with_its_entry_unless_it_is_cut(tmp_path, name, marker):
    values = getattr(CLEAN, name).copy()
    values[CLEAN.offsets[17]] = marker
    marked = replace(CLEAN, **{name: values})
    with pytest.raises(InputError, match=f"entry 17: .*{name}"):
        read(tmp_path, marked)
    assert ak.count(read(tmp_path, marked, where=f"{name} > -900").truth.pt) == len(values) - 1


def test_a_marker_never_passes_a_cut_as_a_number(tmp_path):
    values = np.where(np.arange(20) < 5, -999.0, 1.0)
    events = read(tmp_path, CLEAN, {"centrality": values, "iso": values})
    assert len(Selection(events="centrality < 10")(events)) == 15
    assert Selection(events="centrality < 10").undecided(events) == 5
    assert len(Selection(events="abs(iso) < 10")(events)) == 15
    assert len(Selection(events="iso < 2 and iso != -999")(events)) == 15
    with pytest.raises(InputError, match="passes where iso is -999"):
        Selection(events="iso < 2")(events)


@given(st.integers(0, 2**64 - 2), st.integers(0, 63))
def test_whole_numbers_are_as_exact_as_pythons(number, position):
    numbers = [number, number + 1]
    for cut, expected in {
        f"n == {number}": [True, False],
        f"n > {number}": [False, True],
        f"n - {number} == 1": [False, True],
        "n % 2 == 0": [each % 2 == 0 for each in numbers],
        f"bit(n, {position})": [bool(each >> position & 1) for each in numbers],
    }.items():
        assert passing(parse_cuts(cut), {"n": np.array(numbers, np.uint64)}, 2).tolist() == expected, cut


def test_a_comment_ends_with_its_line():
    assert [cut.text for cut in parse_cuts("vz < 10  # the vertex\nand c < 10 # central")] == ["vz < 10", "c < 10"]
    with pytest.raises(ValueError, match="may have swallowed"):
        parse_cuts("vz < 10 # the vertex and c < 10")


@pytest.mark.parametrize(
    "slip",
    [
        "abs(eta < 0.9)",
        "abs(eta)",
        "pt and eta < 1",
        "not pt",
        "1 < pt > 5",
        "(0 < pt) < 5",
        "pt - 1",
        "sqrt(pt > 1) > 2",
    ],
)
def test_a_slip_is_refused(slip):
    with pytest.raises(ValueError, match="in this selection"):
        parse_cuts(slip)


@pytest.mark.parametrize(("scale", "message"), [(1000, "cannot be in GeV"), (0, "come out without truth particles")])
def test_a_bad_file_after_the_first_megabyte_is_refused_or_skipped_when_it_is_read(tmp_path, scale, message):
    toys.write_tree(tmp_path / "a.root", toys.branches(toys.sprays(4000)))
    later = toys.branches(toys.sprays(50, seed=1))
    toys.write_tree(tmp_path / "b.root", later | {"pt": scale * later["pt"]})
    analysis = partial(jqexp.Analysis, runs.write_config(tmp_path, sample={"files": "?.root"}))
    planned = analysis()
    with pytest.raises(jqexp.InputError, match=rf"b\.root.*{message}"):
        planned.run()
    report = analysis(overrides={"samples.a.skip_bad_files": True}).run().samples["a"]
    assert report.cutflow["events read"] == 4000 and len(report.skipped_files) == 1
