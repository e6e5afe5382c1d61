import shutil

import awkward as ak
import numpy as np
import pytest
from support import toys

from jqexp import InputError, read_events
from jqexp.core.particles import PION_MASS

PARTICLES = toys.sprays(30)
PARTICLES = PARTICLES.select(PARTICLES.row != 4)
COLUMNS = toys.branches(PARTICLES, run=np.arange(30) // 2, vz=np.linspace(-5, 5, 30))
both_formats = pytest.mark.parametrize("rntuple", [False, True], ids=["TTree", "RNTuple"])


@both_formats
def test_events_come_back_as_written(tmp_path, rntuple):
    path = toys.write_tree(tmp_path / "a.root", COLUMNS | {"weight": np.arange(30.0)}, rntuple)
    mapping = {"pt": "pt", "eta": "eta", "phi": "phi", "pid": "pid", "charge": "charge"}
    events = read_events([path], toys.READER | {"truth": mapping, "scalars": {"z": "vz"}, "id": "run"})
    for name in mapping:
        assert events.truth[name].to_list() == events.detector[name].to_list() == COLUMNS[name].to_list()
    assert ak.all(events.truth.mass == PION_MASS)
    assert events.weight.to_list() == list(range(30))
    assert events.scalars.z.to_list() == COLUMNS["vz"].tolist()
    assert (len(set(events.id.to_list())), len(set(events.group.to_list()))) == (30, 15)


def test_cartesian_mev_equals_polar_gev(tmp_path):
    momenta = zip(("px", "py", "pz", "e"), PARTICLES.four_momenta(), strict=True)
    columns = {name: ak.unflatten(1000 * values, PARTICLES.counts) for name, values in momenta}
    reader = {"type": "jagged", "detector": {name: name for name in columns} | {"unit": "MeV"}}
    events = read_events(toys.write_tree(tmp_path / "a.root", columns), reader)
    assert "truth" not in events.fields
    for name in ("pt", "eta", "phi", "mass"):
        np.testing.assert_allclose(ak.flatten(events.detector[name]), getattr(PARTICLES, name), atol=1e-5)


def test_ids_follow_the_content_and_a_copy_counts_once(tmp_path):
    first = toys.write_tree(tmp_path / "a.root", COLUMNS)
    toys.write_tree(tmp_path / "b.root", toys.branches(toys.sprays(30, seed=1)))
    moved = shutil.copy(first, tmp_path / "c [1].root")
    assert read_events(first, toys.READER).id.to_list() == read_events(moved, toys.READER).id.to_list()
    events = read_events([tmp_path / "*.root", first], toys.READER)
    assert len(events) == len(set(events.id.to_list())) == 60


def test_a_file_without_entries_is_harmless_beside_others_and_an_error_alone(tmp_path):
    empty = toys.write_tree(tmp_path / "a.root", {name: values[:0] for name, values in COLUMNS.items()})
    assert len(read_events([empty, toys.write_tree(tmp_path / "b.root", COLUMNS)], toys.READER)) == 30
    with pytest.raises(InputError, match=r"no events in .*a\.root"):
        read_events(empty, toys.READER)


@both_formats
@pytest.mark.parametrize("kept", [0, 0.001, 0.1, 0.5, 0.999])
def test_a_cut_off_file_is_refused(tmp_path, rntuple, kept):
    path = toys.write_tree(tmp_path / "a.root", COLUMNS, rntuple)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(InputError, match=r"a\.root.*(empty|truncated)"):
        read_events(path, toys.READER)


@both_formats
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"weight": "wieght"}, "no branch 'wieght'; did you mean 'weight'.*Present: .*eta"),
        ({"tree": "Events"}, "no tree 'Events'; the file has: events"),
        ({"weight": "pt"}, "'pt' must hold one number per event"),
        ({"truth": {"pt": "vz", "eta": "eta", "phi": "phi"}}, "'vz' must hold a list"),
        ({"truth": {"pt": "pt", "eta": "short", "phi": "phi"}}, "entry 0: branches 'pt' and 'short' differ"),
    ],
)
def test_a_wrong_layout_is_named(tmp_path, rntuple, change, message):
    path = toys.write_tree(tmp_path / "a.root", COLUMNS | {"short": COLUMNS["eta"][:, 1:]}, rntuple)
    with pytest.raises(InputError, match=message):
        read_events(path, toys.READER | change)


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("branch", ["pt", "eta", "phi", "mass", "weight"])
def test_a_non_finite_number_is_located(tmp_path, branch, bad):
    spoiled = COLUMNS[branch] + np.where(np.arange(30) == 17, bad, 0)
    with pytest.raises(InputError, match=rf"a\.root, entry 17: .*{branch}"):
        read_events(toys.write_tree(tmp_path / "a.root", COLUMNS | {branch: spoiled}), toys.READER)


def test_each_pattern_must_match(tmp_path):
    with pytest.raises(InputError, match="no file matches"):
        read_events([toys.write_tree(tmp_path / "a.root", COLUMNS), tmp_path / "b*.root"], toys.READER)


def test_fields_of_an_rntuples_records_are_read(tmp_path):
    path = toys.write_tree(tmp_path / "a.root", {"tracks": PARTICLES.to_awkward()}, rntuple=True)
    reader = {"type": "jagged", "detector": {name: f"tracks.{name}" for name in ("pt", "eta", "phi")}}
    assert read_events(path, reader).detector.pt.to_list() == COLUMNS["pt"].to_list()
