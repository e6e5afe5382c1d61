"""Branches of every shape. `files/make_files.C` says how ROOT wrote them."""

from pathlib import Path

import awkward as ak
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import layouts, toys

from jqexp import InputError, read_events

FILE = Path(__file__).parents[1] / "files/branches.root"
WRITTEN = {"pt": [60, 50, 70], "eta": [0.25, -0.5, 0.75], "phi": [1, 2.5, 0.5]}


def polar(pattern="{}", **others):
    return {name: pattern.format(name) for name in WRITTEN} | others


def lorentz(branch):
    return {"px": f"{branch}.fP.fX", "py": f"{branch}.fP.fY", "pz": f"{branch}.fP.fZ", "e": f"{branch}.fE"}


def read(tree, mapping, path=FILE, **settings):
    return read_events(path, {"type": "jagged", "tree": tree, "detector": mapping, **settings})


@pytest.mark.parametrize(
    ("tree", "mapping"),
    [
        ("leaves", {"pt": "Pt", "eta": "Eta", "phi": "Phi"}),
        ("leaves", {"px": "p[0]", "py": "p[1]", "pz": "p[2]"}),
        *(("packed", polar(pt=pt)) for pt in ("pt", "plain_pt", "half_pt", "mantissa_pt")),
        ("packed", polar(phi="phi32")),
        ("packed", polar("objects.{}")),
        ("packed", polar("arrays.{}")),
        ("split", lorentz("p4")),
        ("unsplit", lorentz("p4")),
        ("split", {name: f"polar.fCoordinates.f{name.title()}" for name in WRITTEN}),
        ("twins", polar("tracks/{}")),
        ("twins", polar("tracks.{}")),
    ],
    ids=str,
)
def test_every_shape_gives_the_particles_that_were_written(tree, mapping):
    particles = read(tree, mapping).detector
    assert ak.num(particles).to_list() == [2, 0, 1]
    for name, values in WRITTEN.items():
        np.testing.assert_allclose(ak.flatten(particles[name]), values, rtol=1e-3)
    if "e" in mapping:
        np.testing.assert_allclose(ak.flatten(particles.mass), 0.5)


def test_a_leaf_and_an_element_are_scalars():
    mapping = {"pt": "Pt", "eta": "Eta", "phi": "Phi"}
    events = read("leaves", mapping, weight="header.weight", scalars={"a": "header/vz", "b": "vertex[2]"})
    assert events.weight.to_list() == [2, 3, 4]
    assert events.scalars.to_list() == [{"a": -1, "b": 5}] * 3
    np.testing.assert_allclose(read("packed", polar(), weight="weight").weight, [2, 3, 4], rtol=1e-5)


def test_members_with_one_name_are_told_apart():
    assert ak.flatten(read("twins", polar("gen/{}")).detector.pt).to_list() == [120, 100, 140]


@pytest.mark.parametrize(
    ("tree", "mapping", "settings", "message"),
    [
        ("twins", polar(), {}, "write 'gen/eta' or 'tracks/eta'"),
        ("short", polar(), {"weight": "weight"}, "'weight' has 2 entries, but its tree has 3"),
        ("uncounted", polar(), {}, "has 3 entries, but its tree has 0"),
        ("leaves", {"pt": "Pt", "eta": "Eta", "phi": "Phi"}, {"weight": "header"}, "header.weight, header.vz"),
        ("leaves", {"pt": "Pt", "eta": "Eta", "phi": "Phi"}, {"weight": "vertex"}, r"vertex\[0\]"),
        ("leaves", {"pt": "Pt", "eta": "Eta", "phi": "Phi"}, {"weight": "vertex[3]"}, "too short"),
        ("unsplit", lorentz("clones"), {}, "clones"),
    ],
)
def test_what_cannot_be_read_rightly_is_refused_by_name(tree, mapping, settings, message):
    with pytest.raises(InputError, match=message):
        read(tree, mapping, **settings)


@given(counts=st.lists(st.integers(0, 5), min_size=2, max_size=8).filter(any), is_cleared=st.booleans())
def test_leftovers_in_a_fixed_array_are_never_particles(tmp_path_factory, counts, is_cleared):
    slots, rows = np.zeros(6), []
    for event, count in enumerate(counts):
        slots = 0 * slots if is_cleared else slots.copy()
        slots[:count] = 10 + event + np.arange(count) / 8
        rows.append(slots)
    columns = {
        "nTrk": np.array(counts, "i4"),
        "pt": np.array(rows),
        "eta": 0 * np.array(rows),
        "phi": 0 * np.array(rows),
    }
    path = toys.write_tree(tmp_path_factory.mktemp("fixed") / "a.root", columns)
    expected = [row[:count].tolist() for row, count in zip(rows, counts, strict=True)]
    assert read("events", polar(count="nTrk"), path).detector.pt.to_list() == expected
    try:
        whole = read("events", polar(), path).detector.pt
    except InputError as refusal:
        assert "count: nTrk" in str(refusal)
    else:
        assert whole[whole > 0].to_list() == expected


def test_a_slash_may_be_part_of_a_name(tmp_path):
    path = toys.write_tree(tmp_path / "a.root", toys.branches(toys.sprays(3), **{"xsec/N": np.full(3, 3.0)}))
    assert read("events", polar(), path, weight="xsec/N").weight.to_list() == [3] * 3


@pytest.mark.parametrize("preset", ["hiforest", "alice_run2", "alice_o2"])
def test_a_job_that_wrote_no_events_is_harmless(preset, tmp_path):
    write = getattr(layouts, preset)
    good = write(tmp_path / "b.root", toys.sprays(6), np.arange(6.0))
    empty = write(tmp_path / "a.root", toys.sprays(6).take(np.zeros(0, int)), np.zeros(0))
    assert len(read_events([empty, good], preset)) == 6
