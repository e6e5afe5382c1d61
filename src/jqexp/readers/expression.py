"""Cuts and formulas written as text, evaluated on arrays without `eval`."""

import ast
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import reduce
from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator

from jqexp.core.arrays import Array, Mask
from jqexp.readers.arithmetic import FUNCTIONS, OPERATORS, is_true, number
from jqexp.readers.slips import refuse_slips, without_comments

MAX_LENGTH = 1000
MAX_DEPTH = 50

Compiled = Callable[[Mapping[str, Array]], Any]


@dataclass(frozen=True)
class Term:
    """A parsed expression, and the names of the arrays that it uses."""

    text: str
    names: frozenset[str]
    compiled: Compiled

    def numbers(self, values: Mapping[str, Array]) -> Array:
        with np.errstate(all="ignore"):
            return np.asarray(self.compiled(values))

    def __call__(self, values: Mapping[str, Array]) -> Mask:
        """Where it holds, as a condition. It does not where it depends on a missing value."""
        return np.asarray(is_true(self.numbers(values)))


def parse(text: str) -> Term:
    """Raises `ValueError` for anything but plain arithmetic."""
    return _term(_syntax(text))


def parse_cuts(text: str) -> list[Term]:
    """The conditions that `text` joins by `and`. Raises `ValueError` for anything else."""
    top = _syntax(text)
    cuts = [_term(part) for part in _conjuncts(top)]
    refuse_slips(top)
    return cuts


def _syntax(text: str) -> ast.expr:
    if len(text) > MAX_LENGTH:
        raise ValueError(f"a selection may have at most {MAX_LENGTH} characters")
    code = without_comments(text)
    if any(symbol in code for symbol in "&|~") or "!" in code.replace("!=", ""):
        raise ValueError("write 'and', 'or' and 'not' in a selection, and bit(flags, n) to test a bit")
    try:
        return ast.parse(code, mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise ValueError(f"cannot read the selection '{text}'") from None


def _conjuncts(node: ast.expr) -> list[ast.expr]:
    if isinstance(node, ast.BoolOp) and isinstance(node.op, ast.And):
        return [part for value in node.values for part in _conjuncts(value)]
    return [node]


def _term(top: ast.expr) -> Term:
    compiled = _compile(top, 0)
    called = {node.func for node in ast.walk(top) if isinstance(node, ast.Call)}
    names = frozenset(node.id for node in ast.walk(top) if isinstance(node, ast.Name) and node not in called)
    return Term(ast.unparse(top), names, compiled)


def _compile(node: ast.expr, depth: int) -> Compiled:
    if depth > MAX_DEPTH:
        raise ValueError(f"a selection may be nested at most {MAX_DEPTH} deep")

    def applied(function: Callable[..., Any], *operands: ast.expr) -> Compiled:
        parts = [_compile(operand, depth + 1) for operand in operands]
        return lambda values: function(*(number(part(values)) for part in parts))

    match node:
        case ast.Name(id=name):
            return lambda values: values[name]
        case ast.Constant(value=int() | float() as constant) if abs(constant) < 1e300:
            return lambda values: constant
        case ast.UnaryOp(op=operator, operand=operand) if type(operator) in OPERATORS:
            return applied(OPERATORS[type(operator)], operand)
        case ast.BinOp(left=left, op=binary, right=right) if type(binary) in OPERATORS:
            return applied(OPERATORS[type(binary)], left, right)
        case ast.BoolOp(op=joint, values=operands):
            return applied(lambda *parts: reduce(OPERATORS[type(joint)], parts), *operands)
        case ast.Compare(left=left, ops=tests, comparators=rest) if {*map(type, tests)} <= OPERATORS.keys():
            links = zip(tests, [left, *rest], rest, strict=False)
            chain = [applied(OPERATORS[type(test)], a, b) for test, a, b in links]
            return lambda values: reduce(OPERATORS[ast.And], (link(values) for link in chain))
        case ast.Call(func=ast.Name(id=name), args=operands, keywords=[]) if name in FUNCTIONS:
            count, function = FUNCTIONS[name]
            if len(operands) == count:
                return applied(function, *operands)
    raise ValueError(
        f"'{ast.unparse(node)[:100]}' is not allowed in a selection; use numbers, names, arithmetic, "
        f"comparisons, and, or, not, {', '.join(FUNCTIONS)}"
    )


def _valid_cuts(text: str) -> str:
    parse_cuts(text)
    return text


def _valid_formula(text: str) -> str:
    parse(text)
    return text


Condition = Annotated[str, AfterValidator(_valid_cuts)]
Formula = Annotated[str, AfterValidator(_valid_formula)]


def passing(cuts: list[Term], values: Mapping[str, Array], count: int) -> Mask:
    kept = np.ones(count, bool)
    for cut in cuts:
        kept &= cut(values)
    return kept
