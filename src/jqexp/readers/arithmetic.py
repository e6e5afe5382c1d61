"""The operations of an expression, on arrays.

Whole numbers stay exact however large they are, as event numbers and trigger masks need. A condition is 1, 0, or NaN
where it depends on a missing value.
"""

import ast
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from jqexp.core.arrays import Array, Floats
from jqexp.readers.species import pdg_charge, pdg_mass

# Below this, no sum or product of two whole numbers overflows 64 bits. Larger ones become Python's own integers.
_SMALL = 2**31
# Far above any stored integer. Beyond it a number becomes a float, so that no expression can grow without bound.
_HUGE = 2**200
_LARGEST_EXACT_BASE = 1024
_BITS = 64


def number(given: Any) -> Array:
    """As float64, or as whole numbers of a type in which arithmetic is exact."""
    values = np.asarray(given)
    if not _is_whole(values):
        return np.asarray(values, np.float64)
    largest = max(int(values.max(initial=0)), -int(values.min(initial=0)))
    if largest >= _HUGE:
        return _real(values)
    return values.astype(np.int64 if largest < _SMALL else object)


def _is_whole(*operands: Array) -> bool:
    return all(each.dtype.kind in "biuO" for each in operands)


def _real(values: Array) -> Floats:
    return np.asarray(values, np.float64)


def _on_reals(function: Callable[..., Any], *operands: Array) -> Array:
    return function(*map(_real, operands))


def _exactly(function: Callable[..., Any], *operands: Array) -> Array:
    return function(*operands) if _is_whole(*operands) else _on_reals(function, *operands)


def _remainder(dividend: Array, divisor: Array) -> Array:
    if np.any(divisor == 0):
        return _on_reals(np.mod, dividend, divisor)
    return _exactly(np.mod, dividend, divisor)


def _power(base: Array, exponent: Array) -> Any:
    """Exact for a constant such as 2**60."""
    constant = _is_whole(base, exponent) and base.ndim == exponent.ndim == 0
    if constant and abs(int(base)) <= _LARGEST_EXACT_BASE and 0 <= int(exponent) <= _BITS:
        return int(base) ** int(exponent)
    return _on_reals(np.power, base, exponent)


def _bit(flags: Array, position: Array) -> Array:
    if _is_whole(flags, position) and np.all(position >= 0):
        return (flags >> np.minimum(position, _BITS)) & 1
    return np.floor(_real(flags) / np.exp2(_real(position))) % 2


def _compare(test: Callable[..., Any], left: Array, right: Array) -> Floats:
    is_missing = np.isnan(_real(left)) | np.isnan(_real(right))
    return np.where(is_missing, np.nan, test(left, right))


def is_true(condition: Array) -> Array:
    """False also where the condition is not known."""
    return np.abs(_real(condition)) > 0


def _not(condition: Array) -> Floats:
    return np.where(np.isnan(_real(condition)), np.nan, ~is_true(condition))


def _or(left: Array, right: Array) -> Floats:
    """One true side decides, whether or not the other is known."""
    return np.where(is_true(left) | is_true(right), 1.0, _real(left) + _real(right))


def _and(left: Array, right: Array) -> Floats:
    return _not(_or(_not(left), _not(right)))


OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: partial(_exactly, np.add),
    ast.Sub: partial(_exactly, np.subtract),
    ast.Mult: partial(_exactly, np.multiply),
    ast.Div: partial(_on_reals, np.divide),
    ast.Mod: _remainder,
    ast.Pow: _power,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
    ast.Not: _not,
    ast.And: _and,
    ast.Or: _or,
    ast.Lt: partial(_compare, np.less),
    ast.LtE: partial(_compare, np.less_equal),
    ast.Gt: partial(_compare, np.greater),
    ast.GtE: partial(_compare, np.greater_equal),
    ast.Eq: partial(_compare, np.equal),
    ast.NotEq: partial(_compare, np.not_equal),
}
FUNCTIONS: dict[str, tuple[int, Callable[..., Any]]] = {
    "abs": (1, np.abs),
    **{
        name: (1, partial(_on_reals, getattr(np, name)))
        for name in ("sqrt", "log", "exp", "cos", "sin", "cosh", "sinh")
    },
    "bit": (2, _bit),
    "pdg_charge": (1, partial(_on_reals, pdg_charge)),
    "pdg_mass": (1, partial(_on_reals, pdg_mass)),
}
"""Each function with its number of arguments."""
