import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare

from jqexp.core.particles import Particles
from jqexp.core.streams import half_of, mix, slice_of

nested = st.lists(st.lists(st.integers(1, 99), max_size=5), min_size=1, max_size=6)


def packed(lists):
    return Particles.of(np.array([len(row) for row in lists]), pt=[pt for row in lists for pt in row])


def unpacked(particles):
    return particles.to_awkward().pt.to_list()


@given(nested, st.data())
def test_packed_rows_behave_as_nested_lists(lists, data):
    particles = packed(lists)
    rows = data.draw(st.lists(st.integers(0, len(lists) - 1)))
    assert unpacked(particles.take(np.array(rows, int))) == [lists[row] for row in rows]
    assert unpacked(particles.select(particles.pt > 50)) == [[pt for pt in row if pt > 50] for row in lists]
    assert unpacked(particles.overlay(packed(lists[::-1]))) == [a + b for a, b in zip(lists, lists[::-1], strict=True)]
    assert particles.sum(particles.pt).tolist() == [sum(row) for row in lists]
    assert particles.max(particles.pt).tolist() == [max(row, default=0) for row in lists]


def test_slices_halves_and_places_in_the_file_are_independent():
    entries = np.arange(40_000)
    ids = mix(entries, 5)
    cells = (slice_of(ids, 1) * 2 + half_of(ids)) * 4 + entries % 2 * 2 + entries // 20_000
    assert chisquare(np.bincount(cells)).pvalue > 0.001


def test_files_never_share_event_ids():
    ids = np.concatenate([mix(np.arange(10_000), salt) for salt in range(20)])
    assert len(np.unique(ids)) == len(ids)
