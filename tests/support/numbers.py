"""Comparing records of numbers."""

import numpy as np


def assert_same_numbers(found, expected, but=()):
    """In every field, to the single precision of a release's weights."""
    own, theirs = (each.model_dump(exclude=set(but)) for each in (found, expected))
    scale = np.max(np.abs(theirs.get("values", theirs.get("value"))))
    _compare(own, theirs, scale, ())


def _compare(own, theirs, scale, place):
    if isinstance(theirs, dict):
        assert own.keys() == theirs.keys(), place
        for key in theirs:
            _compare(own[key], theirs[key], scale**2 if key.endswith("covariance") else scale, (*place, key))
    elif theirs is None or isinstance(theirs, str):
        assert own == theirs, place
    else:
        np.testing.assert_allclose(own, theirs, rtol=1e-4, atol=1e-6 * scale, err_msg=str(place))
