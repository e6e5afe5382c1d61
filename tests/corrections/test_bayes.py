import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from skimage.restoration import richardson_lucy

from jqexp.corrections.binned.bayes import Bayes
from jqexp.corrections.binned.counting import Binned, Counts
from jqexp.corrections.binned.grid import Grid
from jqexp.corrections.binned.iteration import Iteration
from jqexp.corrections.binned.trend import Trend


def unfolded(measured, matched, fakes, misses, iterations):
    counts = Counts(measured, csr_array(matched), fakes, misses)
    return Iteration(counts).after(iterations) * counts.truth


def test_one_iteration_by_hand():
    response = np.array([[6.0, 2], [2, 6]]), np.array([2.0, 0]), np.array([2.0, 8])
    # 50 and 80 jets less fakes are 40 and 80, shared out 3:1 and 1:3, over efficiencies of 0.8 and 0.5.
    np.testing.assert_allclose(unfolded(np.array([50.0, 80]), *response, 1), [50 / 0.8, 70 / 0.5])


@given(st.integers(0, 1000), st.integers(1, 20))
def test_it_is_scikit_images_richardson_lucy_for_a_blur_and_a_flat_prior(seed, iterations):
    blur = np.array([0.2, 0.5, 0.3])
    matrix = sum(np.eye(30, k=1 - i) * share for i, share in enumerate(blur))
    # Away from the ends, where scikit-image does not correct for what is blurred out of range.
    measured = np.pad(np.random.default_rng(seed).uniform(1, 100, 24), 3)
    expected = richardson_lucy(measured, blur, num_iter=iterations, clip=False)
    np.testing.assert_allclose(
        unfolded(measured, matrix, np.zeros(30), 1 - matrix.sum(0), iterations), expected, atol=1e-6
    )


def smeared(pt_variance, variable_variance):
    """A grid, a Gaussian response on it that is measured above 40 GeV, and each cell's log(pT) and variable."""
    grid = Grid(np.geomspace(10, 200, 24), np.linspace(-3, 3, 13))
    log_pt, x = grid.log_pt(), np.tile(np.linspace(-3.25, 3.25, 14), 25)
    blur = np.exp(-((log_pt[:, None] - log_pt) ** 2) / pt_variance / 2 - (x[:, None] - x) ** 2 / variable_variance / 2)
    blur *= (log_pt > np.log(40))[:, None] / blur.sum(axis=0)
    return grid, blur * np.exp(-4 * (log_pt - 5) - x**2 / 2), log_pt, x


@given(st.floats(-2, 2), st.floats(-0.7, 0.7))
def test_the_warm_start_finds_a_trend_even_in_cells_that_are_hardly_seen(power, slope):
    grid, matched, log_pt, x = smeared(0.05, 0.3)
    true = np.exp(power * log_pt + slope * x)
    found = np.log(Trend(grid, grid).factors(csr_array(matched), matched @ true))
    inside = np.abs(x) < 2
    fitted = np.linalg.lstsq(np.column_stack([log_pt, x, np.ones(len(x))])[inside], found[inside])[0]
    np.testing.assert_allclose(fitted[:2], [power, slope], rtol=0.1, atol=0.02)


@given(st.integers(0, 1000))
def test_the_warm_start_leaves_alone_a_variable_that_is_not_seen(seed):
    grid, matched, _, x = smeared(0.05, 1e6)
    noisy = matched * np.random.default_rng(seed).normal(1, 0.1, matched.shape)
    # The detector level is shifted by a tenth of its width, which no truth could explain.
    found = Trend(grid, grid).factors(csr_array(noisy), matched.sum(axis=1) * np.exp(0.05 * x))
    assert abs(np.polyfit(x, np.log(found), 1)[0]) < 0.1


@pytest.mark.parametrize("windows", [[70, 300], [40, 50, 120], [20, np.inf]])
def test_no_cell_within_the_windows_is_wide(windows):
    edges = Grid.around(windows, [0, 1]).pt_edges
    assert set(windows) - {np.inf} <= set(edges)
    assert np.max(edges[1:] / edges[:-1]) < 1.2501


@pytest.mark.parametrize(("bump", "is_smooth"), [(1.0, True), (1.1, False)])
def test_a_trend_that_leaves_a_misfit_is_dropped_and_the_iterations_go_on(bump, is_smooth):
    grid, matched, _, x = smeared(0.02, 0.5)
    matched *= 2e5 / matched.sum()
    expected = matched @ np.exp(0.2 * x) * np.where(np.abs(x) < 0.6, bump, 1)
    measured = np.random.default_rng(1).poisson(expected).astype(float)
    counts = Counts(measured, csr_array(100 * matched), np.zeros(len(x)), np.zeros(len(x)))
    method = Bayes(to="", response="")
    settled = method.settled(method._followed(Binned(grid, grid, [], []), counts, counts))
    assert (settled.warm_start is True, settled.iterations == 4) == (is_smooth, is_smooth)
