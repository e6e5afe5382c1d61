"""Selections that are valid arithmetic, but cannot be what their author meant."""

import ast
import re

# Measured quantities. They are hardly ever zero, so as a condition each would always hold.
_CONTINUOUS = {"pt", "eta", "phi", "vz", "centrality", "pthat"}
_CONDITION_IN_COMMENT = re.compile(r"\b(and|or)\b|[<>=]")
_RISING = (ast.Lt, ast.LtE)
_FALLING = (ast.Gt, ast.GtE)


def without_comments(text: str) -> str:
    """On one line. A comment ends with its line, so YAML's folding can hide the next condition in it."""
    lines = [line.partition("#") for line in text.splitlines()]
    for _, _, comment in lines:
        if _CONDITION_IN_COMMENT.search(comment):
            raise ValueError(
                f"the comment '#{comment[:60]}' may have swallowed a part of the selection; move it above the key"
            )
    return " ".join(word for code, _, _ in lines for word in code.split())


def refuse_slips(top: ast.expr) -> None:
    """Raise `ValueError` for a condition where a number belongs, and for the reverse."""
    if not isinstance(top, ast.Constant):
        _require_condition(top)
    for node in ast.walk(top):
        match node:
            case ast.BoolOp(values=operands):
                for operand in operands:
                    _require_condition(operand)
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                _require_condition(operand)
            case ast.Call(args=arguments) if any(map(_is_logical, arguments)):
                raise _slip(node, "takes a function of a condition; is a bracket misplaced?")
            case ast.Compare(ops=tests) if _has(tests, _RISING) and _has(tests, _FALLING):
                raise _slip(node, "compares in both directions; write a range as low < x < high")
            case ast.Compare(left=left, ops=tests, comparators=rest) if _has(tests, _RISING + _FALLING):
                if any(map(_is_logical, [left, *rest])):
                    raise _slip(node, "compares a condition with a number; write a range as low < x < high")


def _slip(node: ast.AST, why: str) -> ValueError:
    return ValueError(f"'{ast.unparse(node)}' in this selection {why}")


def _has(tests: list[ast.cmpop], kinds: tuple[type, ...]) -> bool:
    return any(isinstance(test, kinds) for test in tests)


def _is_logical(node: ast.expr) -> bool:
    return isinstance(node, ast.Compare | ast.BoolOp) or isinstance(getattr(node, "op", None), ast.Not)


def _is_condition(node: ast.expr) -> bool:
    """A comparison or a flag. ROOT's users also add and multiply these."""
    match node:
        case ast.Name(id=name):
            return name not in _CONTINUOUS
        case ast.Call(func=ast.Name(id="bit")) | ast.BinOp(op=ast.Mod()):
            return True
        case ast.Call(func=ast.Name(id="abs" | "pdg_charge"), args=[argument]):
            return _is_condition(argument)
        case ast.BinOp(left=left, op=ast.Add() | ast.Mult(), right=right):
            return _is_condition(left) and _is_condition(right)
    return _is_logical(node)


def _require_condition(node: ast.expr) -> None:
    if not _is_condition(node):
        raise _slip(node, "is a number, where a condition belongs; compare it with something")
