import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jqexp import InputError
from jqexp.corrections import omnifold
from jqexp.corrections.arrays import tables_of
from jqexp.corrections.unbinned.support import require_support
from jqexp.corrections.unbinned.terms import representative


@pytest.mark.parametrize("share", [0.02, 1.0])
def test_data_beyond_the_simulation_are_refused_with_their_column(share):
    data, reco = np.random.default_rng(1).normal(size=(2, 5000, 3))
    data[: int(5000 * share), 2] -= 20
    with pytest.raises(InputError, match=r"does not cover the data: .*% of 'data' lie beyond its range in column 2"):
        omnifold(data, reco, reco)


@given(st.integers(0, 1000), st.integers(200, 3000), st.integers(200, 3000))
def test_data_like_the_simulation_are_never_refused(seed, measured, simulated):
    random = np.random.default_rng(seed)
    data, reco = (random.standard_t(3, (count, 25)) for count in (measured, simulated))
    tables = tables_of(data, reco, reco, data_weights=random.lognormal(0, 1, measured))
    assert require_support(tables, "data", []) is None


def test_knots_follow_the_weight_and_the_rows_alike():
    np.testing.assert_array_equal(representative(np.full(1000, 1e-9)), np.arange(1000))
    chosen = representative(np.where(np.arange(1000) < 10, 1e6, -1))
    assert np.mean(chosen < 10) == pytest.approx(0.505, abs=0.002)
