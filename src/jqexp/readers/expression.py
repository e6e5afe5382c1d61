"""Cuts written as text, evaluated on arrays without `eval`."""

import ast
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import reduce
from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator

from jqexp.core.arrays import Array, Mask

MAX_LENGTH = 1000
MAX_DEPTH = 50

_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Mod: np.mod,
    ast.Pow: np.float_power,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
    ast.Not: np.logical_not,
    ast.And: np.logical_and,
    ast.Or: np.logical_or,
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
    ast.Eq: np.equal,
    ast.NotEq: np.not_equal,
}
_FUNCTIONS: dict[str, tuple[int, Callable[..., Any]]] = {
    **{name: (1, getattr(np, name)) for name in ("abs", "sqrt", "log", "exp", "cos", "sin", "cosh", "sinh")},
    "bit": (2, lambda flags, position: np.floor(flags / np.exp2(position)) % 2),
}

Formula = Callable[[Mapping[str, Array]], Any]


@dataclass(frozen=True)
class Cut:
    """A condition on named arrays."""

    names: frozenset[str]
    formula: Formula

    def __call__(self, values: Mapping[str, Array]) -> Mask:
        with np.errstate(all="ignore"):
            return np.asarray(self.formula(values), dtype=bool)


def parse_cuts(text: str) -> list[Cut]:
    """The conditions that `text` joins by `and`. Raises `ValueError` for anything but plain arithmetic."""
    if len(text) > MAX_LENGTH:
        raise ValueError(f"a selection may have at most {MAX_LENGTH} characters")
    if any(symbol in text for symbol in "&|~") or "!" in text.replace("!=", ""):
        raise ValueError("write 'and', 'or' and 'not' in a selection, and bit(flags, n) to test a bit")
    try:
        top = ast.parse(" ".join(text.split()), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise ValueError(f"cannot read the selection '{text}'") from None
    return [Cut(_names(part), _compile(part, 0)) for part in _conjuncts(top)]


def _conjuncts(node: ast.expr) -> list[ast.expr]:
    if isinstance(node, ast.BoolOp) and isinstance(node.op, ast.And):
        return [part for value in node.values for part in _conjuncts(value)]
    return [node]


def _names(top: ast.expr) -> frozenset[str]:
    called = {node.func for node in ast.walk(top) if isinstance(node, ast.Call)}
    return frozenset(node.id for node in ast.walk(top) if isinstance(node, ast.Name) and node not in called)


def _compile(node: ast.expr, depth: int) -> Formula:
    if depth > MAX_DEPTH:
        raise ValueError(f"a selection may be nested at most {MAX_DEPTH} deep")

    def applied(function: Callable[..., Any], *operands: ast.expr) -> Formula:
        parts = [_compile(operand, depth + 1) for operand in operands]
        return lambda values: function(*(np.asarray(part(values), np.float64) for part in parts))

    match node:
        case ast.Name(id=name):
            return lambda values: values[name]
        case ast.Constant(value=int() | float() as number) if abs(number) < 1e300:
            return lambda values: float(number)
        case ast.UnaryOp(op=operator, operand=operand) if type(operator) in _OPERATORS:
            return applied(_OPERATORS[type(operator)], operand)
        case ast.BinOp(left=left, op=binary, right=right) if type(binary) in _OPERATORS:
            return applied(_OPERATORS[type(binary)], left, right)
        case ast.BoolOp(op=joint, values=operands):
            return applied(lambda *parts: reduce(_OPERATORS[type(joint)], parts), *operands)
        case ast.Compare(left=left, ops=tests, comparators=rest) if {*map(type, tests)} <= _OPERATORS.keys():
            links = zip(tests, [left, *rest], rest, strict=False)
            chain = [applied(_OPERATORS[type(test)], a, b) for test, a, b in links]
            return lambda values: reduce(np.logical_and, (link(values) for link in chain))
        case ast.Call(func=ast.Name(id=name), args=operands, keywords=[]) if name in _FUNCTIONS:
            count, function = _FUNCTIONS[name]
            if len(operands) == count:
                return applied(function, *operands)
    raise ValueError(
        f"'{ast.unparse(node)}' is not allowed in a selection; use numbers, names, arithmetic, "
        f"comparisons, and, or, not, {', '.join(_FUNCTIONS)}"
    )


def _parsable(text: str) -> str:
    parse_cuts(text)
    return text


Expression = Annotated[str, AfterValidator(_parsable)]


def passing(cuts: list[Cut], values: Mapping[str, Array], count: int) -> Mask:
    kept = np.ones(count, bool)
    for cut in cuts:
        kept &= cut(values)
    return kept
