"""The files that are read are those that were named, each event once."""

import os
from dataclasses import replace

import awkward as ak
import numpy as np
import pytest
from support import runs, toys

from jqexp import InputError, read_events
from jqexp.readers.locations import find_files

EVENTS = toys.sprays(30)


def found(folder, *patterns):
    return [os.path.relpath(path, folder) for path in find_files(patterns, folder)]


@pytest.fixture
def tree(tmp_path):
    for name in ("d/r1/x", "eos/r2/x", "run[1]/x", "run1/x", "a{b}/x"):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / f"{name}.root").touch()
    (tmp_path / "d/r2").symlink_to("../eos/r2")
    (tmp_path / "d/r1/loop").symlink_to("..")
    return tmp_path


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("d/**/*.root", ["d/r1/x.root", "eos/r2/x.root"]),
        ("d/r{1..2}/x.root", ["d/r1/x.root", "eos/r2/x.root"]),
        ("run[1]/*.root", ["run[1]/x.root"]),
        ("run[12]/*.root", ["run1/x.root"]),
        ("a{b}/*.root", ["a{b}/x.root"]),
    ],
)
def test_patterns(tree, pattern, expected):
    assert found(tree, pattern) == expected


def test_the_folder_is_never_a_pattern(tree):
    assert found(tree / "run[1]", "*.root") == ["x.root"]


@pytest.mark.parametrize(
    ("pattern", "message"),
    [("d/r{1,2,3}/x.root", "the alternative 'r3/x.root'"), ("~nobody_at_all/x", "no such user"), ("a\0", "not a path")],
)
def test_a_pattern_that_misses_is_refused(tree, pattern, message):
    with pytest.raises(InputError, match=message):
        found(tree, pattern)


@pytest.fixture
def merged(tmp_path):
    toys.write_tree(tmp_path / "merged.root", toys.branches(EVENTS))
    toys.write_tree(tmp_path / "part.root", toys.branches(EVENTS.take(np.arange(20, 30))))
    toys.write_tree(tmp_path / "a.root", toys.branches(toys.sprays(10, seed=1)))
    return tmp_path


def test_a_merged_file_beside_its_part_is_refused_as_a_sample_and_as_a_pool(merged):
    both = {"files": ["merged.root", "part.root"], "reader": toys.READER}
    embedded = {"files": ["a.root"], "reader": toys.READER, "steps": {"e": {"type": "embed", "into": "pool"}}}
    with pytest.raises(InputError, match="hold the same events, at least 10"):
        read_events(merged / "*.root", toys.READER)
    for samples in ({"a": both}, {"a": embedded, "pool": both}):
        with pytest.raises(InputError, match=r"merged\.root and .*part\.root hold the same events"):
            runs.session(runs.write_config(merged, samples=samples))


def test_a_file_that_was_merged_twice_still_shows_its_part(merged):
    toys.write_tree(merged / "merged.root", toys.branches(EVENTS.take(np.arange(60) % 30)))
    with pytest.raises(InputError, match="hold the same events"):
        read_events(merged / "*.root", toys.READER)


def test_neither_precision_nor_order_hides_a_repeat(merged):
    columns = toys.branches(EVENTS)
    again = {name: ak.values_astype(columns[name][:, ::-1], "f4") for name in toys.PARTICLE_FIELDS}
    toys.write_tree(merged / "part.root", columns | again)
    with pytest.raises(InputError, match="at least 30"):
        read_events(merged / "*.root", toys.READER)


def test_two_large_files_that_differ_in_one_digit_are_two_files(tmp_path):
    event = "3 4 0 0.14 211 0\n" * 100 + "end\n"
    text = 1000 * event
    (tmp_path / "a").write_text(text)
    (tmp_path / "b").write_text(text[: 70 * len(event)] + "5" + text[70 * len(event) + 1 :])
    events = read_events([tmp_path / "a", tmp_path / "b"], "pu14")
    assert len(set(events.id.to_list())) == 2000


def test_an_edited_file_is_read_again_even_with_its_old_size_and_time(tmp_path):
    config = runs.write_config(tmp_path)
    totals = []
    for scale in (1, 2):
        path = toys.write_tree(tmp_path / "a.root", toys.branches(replace(EVENTS, pt=scale * EVENTS.pt)))
        os.utime(path, (0, 0))
        totals.append(runs.session(config).jets("a", "v", None).pt.sum())
    assert totals[1] == pytest.approx(2 * totals[0], rel=1e-3)


def test_event_ids_are_those_of_format_1(tmp_path):
    """A saved model knows its training jets by the folds that follow from these."""
    (tmp_path / "a").write_text("3 4 0 0.14 211 0\nend\n5 4 0 0.14 211 0\nend\n")
    assert read_events(tmp_path / "a", "pu14").id.to_list() == [2743078683306943156, 2412738564209161013]
