import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from skimage.restoration import richardson_lucy

from jqexp.corrections.binned.bayes import Iteration
from jqexp.corrections.binned.counting import Counts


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
