import contextlib
import gzip

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import layouts, toys

from jqexp import InputError, read_events
from jqexp.readers.selection import Selection

JETSCAPE = """\
#\tJETSCAPE_FINAL_STATE\tv2\t|\tN\tpid\tstatus\tE\tPx\tPy\tPz
#\tEvent\t1\tweight\t1e-6\tN_hadrons\t5
0 211 0 10.1 10 0 0
1 22 83 2 2 0 0
2 211 -1 3 2.985 0.2995 0
3 -211 -1 4 -4 0 0
4 12 0 5 5 0 0
#\tEvent\t2\tweight\t2\tN_hadrons\t0
#\tsigmaGen\t1.5\tsigmaErr\t0.1
"""
PU14 = "# événement 0\nweight 2\nweight 1e-6\n3 4 0 0.14 -211 0\n50 0 0 0 21 -1\nend\n# event 1\nend\n"


@pytest.fixture(scope="module")
def texts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("texts")
    two, three = (layouts.hepmc(folder / f"{v}.hepmc", toys.sprays(2, multiplicity=2), v).read_text() for v in (2, 3))
    return folder, [("jetscape", JETSCAPE), ("pu14", PU14), ("hepmc", two), ("hepmc", three)]


def read(path, kind, content):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_events(path, {"type": kind})


def test_holes_are_subtracted_from_their_neighbours_and_never_clustered(tmp_path):
    events = Selection()(read(tmp_path / "a", "jetscape", JETSCAPE.replace("4 12 0 5 5 0 0", "4 12 0 5 0 5 0")))
    assert events.weight.tolist() == [1e-6, 2]
    assert events.truth.pt.sum() == events.detector.pt.sum() == pytest.approx(12 - 3, abs=1e-3)


def test_pu14_weights_multiply_and_partons_go(tmp_path):
    events = read(tmp_path / "a", "pu14", PU14)
    assert events.weight.to_list() == [2e-6, 1]
    assert events.truth[["pt", "mass", "charge"]].to_list() == [[{"pt": 5, "mass": 0.14, "charge": -1}], []]


@pytest.mark.parametrize("index", range(4))
def test_ordinary_ways_of_saving_change_nothing(texts, index):
    folder, (kind, text) = texts[0], texts[1][index]
    clean = read(folder / "clean", kind, text)
    saved = [
        text.replace("\n", "\r\n"),
        text.encode("utf-8-sig"),
        text.encode("latin-1"),
        f"\n{text}\n \n",
        text.replace(" ", "   "),
    ]
    for name, content in [*(("saved", each) for each in saved), ("saved.gz", gzip.compress(text.encode()))]:
        events = read(folder / name, kind, content)
        assert (events.truth.to_list(), events.weight.to_list()) == (clean.truth.to_list(), clean.weight.to_list())


@pytest.mark.parametrize("index", range(4))
def test_a_file_cut_inside_an_event_is_refused(texts, index):
    folder, (kind, text) = texts[0], texts[1][index]
    cut = text[: text.rindex({"jetscape": "3 -211", "pu14": "50 0", "hepmc": "\nP "}[kind])]
    for name, content in (("cut", cut), ("cut.gz", gzip.compress(text.encode())[:-20])):
        with pytest.raises(InputError, match="truncated"):
            read(folder / name, kind, content)


@settings(max_examples=300)
@given(
    st.integers(0, 3),
    st.lists(
        st.tuples(st.floats(0, 1), st.integers(0, 12), st.sampled_from([*"\n E#P-9\0", "", " nan ", "e999", " inf "])),
        max_size=4,
    ),
)
def test_damaged_text_gives_events_or_a_clear_error(texts, index, edits):
    kind, text = texts[1][index]
    for place, length, inserted in edits:
        start = int(place * len(text))
        text = text[:start] + inserted + text[start + length :]
    with contextlib.suppress(InputError):
        assert np.isfinite(Selection()(read(texts[0] / "fuzzed", kind, text)).detector.pt).all()


def test_a_list_of_files_as_users_write_it(tmp_path):
    for seed, name in enumerate(("a.root", "é b.root")):
        toys.write_tree(tmp_path / name, toys.branches(toys.sprays(3, seed)))
    (tmp_path / "files.txt").write_bytes("# run 1\r\na.root \r\n\r\né b.root\r\n./a.root\r\n\r\n".encode("utf-8-sig"))
    assert len(read_events(tmp_path / "files.txt", toys.READER)) == 6
    (tmp_path / "files.txt").write_text("a.root\nx.root\ny.root\n")
    with pytest.raises(InputError, match=r"x\.root: No such file.*\n.*y\.root"):
        read_events(tmp_path / "files.txt", toys.READER)
