"""The right-hand side of an equation. It is read into a tree of known operations, never run."""

import ast
import re
import warnings
from collections.abc import Callable, Iterator
from functools import reduce
from keyword import iskeyword
from math import isfinite
from typing import Any, NamedTuple

import numpy as np

from latentia.models.equations.noise import NOISES
from latentia.runtime.errors import InputError, LimitError, unknown_name

MAX_DEPTH = 100
MAX_LENGTH = 100_000


class Term(NamedTuple):
    """`op` is a key of OPERATIONS, or one of the leaves below with its `value`.

    "number" and "text" hold a constant, "parent" a position in the formula's names, and "noise"
    a position in its draws.
    """

    op: str
    arguments: tuple["Term", ...] = ()
    value: Any = None


class Draw(NamedTuple):
    noise: str
    arguments: tuple[Term, ...]


def _truth(test: Callable[..., Any]) -> Callable[..., Any]:
    """A test that gives 1 or 0, and passes on the NaN of an undefined argument."""
    return lambda *values: np.where(np.isnan(sum(values)), np.nan, test(*values))


def _folded(function: Callable[[Any, Any], Any]) -> Callable[..., Any]:
    return lambda *values: reduce(function, values)


TESTS = {
    "==": _truth(np.equal),
    "!=": _truth(np.not_equal),
    "<": _truth(np.less),
    "<=": _truth(np.less_equal),
    ">": _truth(np.greater),
    ">=": _truth(np.greater_equal),
    "and": _truth(_folded(np.logical_and)),
    "or": _truth(_folded(np.logical_or)),
    "not": _truth(np.logical_not),
    "xor": _truth(np.logical_xor),
}
# Each with its number of arguments; None is two or more.
_FUNCTIONS: dict[str, tuple[Callable[..., Any], int | None]] = {
    **{
        name: (getattr(np, name), 1)
        for name in ("abs", "cos", "exp", "floor", "log", "round", "sign", "sin", "sqrt", "tanh")
    },
    "sigmoid": (lambda x: 1 / (1 + np.exp(-x)), 1),
    "min": (_folded(np.minimum), None),
    "max": (_folded(np.maximum), None),
    "xor": (TESTS["xor"], 2),
}
OPERATIONS: dict[str, Callable[..., Any]] = {
    **TESTS,
    **{name: function for name, (function, _) in _FUNCTIONS.items()},
    "+": _folded(np.add),
    "-": np.negative,
    "*": np.multiply,
    "/": np.divide,
    "%": np.mod,
    "**": np.power,
    "if": lambda test, yes, no: np.where(np.isnan(test), np.nan, np.where(test, yes, no)),
}
_SYMBOLS: dict[type, str] = {
    **{ast.Mult: "*", ast.Div: "/", ast.Mod: "%", ast.Pow: "**", ast.USub: "-", ast.UAdd: "+"},
    **{ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">="},
    **{ast.And: "and", ast.Or: "or", ast.Not: "not"},
}

NAME = r"`(?:[^`]|``)*`|[^\W\d]\w*"
TEXT = r""""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'"""
_WORDS = re.compile(rf"{TEXT}|\.?\d[\w.]*|(?P<name>{NAME})(?P<call>\s*\()?")
_RESERVED = {"if", "else", "and", "or", "not", "True", "False"}


def unquoted(name: str) -> str:
    return name[1:-1].replace("``", "`") if name.startswith("`") else name


def quoted(name: str) -> str:
    """A node's name as a formula spells it."""
    plain = re.fullmatch(r"[^\W\d]\w*", name) and not iskeyword(name)
    return name if plain else f"`{name.replace('`', '``')}`"


class ParsedEquation:
    """`tree`, with the nodes that it reads in `names` and the noise that it needs in `draws`."""

    def __init__(self, text: str) -> None:
        if len(text) > MAX_LENGTH:
            raise LimitError(f"it is longer than the limit of {MAX_LENGTH:,} characters.")
        self.names: dict[str, int] = {}
        self.draws: list[Draw] = []
        # Python's parser would alter or refuse many names, so it sees numbered ones.
        source = _WORDS.sub(self._numbered, text).strip()
        try:
            with warnings.catch_warnings(action="ignore"):
                syntax = ast.parse(source, mode="eval").body
        except (SyntaxError, ValueError):
            raise InputError(
                "it is not a formula. Write * for every product, ** for a power, and a name with "
                "spaces or signs in backticks, as in 2 * `blood pressure` + normal(0, 1)."
            ) from None
        except (RecursionError, MemoryError):
            raise _too_deep() from None
        self.tree = self._term(syntax, 0)

    def _numbered(self, word: re.Match[str]) -> str:
        if not word["name"] or word["name"] in _RESERVED or word["call"]:
            return word[0]
        return f" _{self.names.setdefault(unquoted(word['name']), len(self.names))} "

    def _term(self, node: ast.expr, depth: int) -> Term:
        if depth > MAX_DEPTH:
            raise _too_deep()

        def terms(*nodes: ast.expr) -> tuple[Term, ...]:
            return tuple(self._term(each, depth + 1) for each in nodes)

        match node:
            case ast.Constant(value=str() as text):
                return Term("text", value=text)
            case ast.Constant(value=int() | float() as x) if abs(x) < 1e300 and isfinite(x):
                return Term("number", value=np.float64(x))
            case ast.Name(id=name) if name[1:].isdecimal() and int(name[1:]) < len(self.names):
                return Term("parent", value=int(name[1:]))
            case ast.BinOp(op=ast.Add() | ast.Sub()):
                return Term("+", terms(*reversed(list(_addends(node)))))
            case ast.BinOp(op=ast.BitXor()):
                raise InputError("^ is ambiguous. Write x ** 2 for a power, or xor(a, b).")
            case ast.BinOp(left, op, right) if type(op) in _SYMBOLS:
                return Term(_SYMBOLS[type(op)], terms(left, right))
            case ast.UnaryOp(op, operand) if type(op) in _SYMBOLS:
                return Term(_SYMBOLS[type(op)], terms(operand))
            case ast.BoolOp(op, values):
                return Term(_SYMBOLS[type(op)], terms(*values))
            case ast.Compare(left, ops, rights) if all(type(op) in _SYMBOLS for op in ops):
                sides = terms(left, *rights)
                tests = [Term(_SYMBOLS[type(op)], sides[i : i + 2]) for i, op in enumerate(ops)]
                return tests[0] if len(tests) == 1 else Term("and", tuple(tests))
            case ast.IfExp(test, yes, no):
                return Term("if", terms(test, yes, no))
            case ast.Call(ast.Name(id=name), arguments, []):
                drawn = len(self.draws)
                return self._call(name, terms(*arguments), drawn)
        raise InputError(
            "it uses something that formulas lack. They have numbers, text, nodes, arithmetic, "
            "comparisons, and, or, not, `a if test else b`, and calls such as normal(0, 1)."
        )

    def _call(self, name: str, arguments: tuple[Term, ...], drawn_before: int) -> Term:
        if name in _FUNCTIONS:
            count = _FUNCTIONS[name][1]
            if len(arguments) != (count or max(2, len(arguments))):
                raise InputError(
                    f"{name} got {len(arguments)} arguments, but takes {count or 'two or more'}."
                )
            return Term(name, arguments)
        if name not in NOISES:
            raise unknown_name("function", name, [*NOISES, *_FUNCTIONS])
        defaults = tuple(Term("number", value=np.float64(x)) for x in NOISES[name].defaults)
        arguments = arguments or defaults
        if len(arguments) != (len(defaults) or max(1, len(arguments))):
            wanted = f"{len(defaults)} or none" if defaults else "at least one"
            raise InputError(f"{name} got {len(arguments)} arguments, but takes {wanted}.")
        if len(self.draws) > drawn_before:
            raise InputError(f"an argument of {name} is noise. Give that its own equation.")
        self.draws.append(Draw(name, arguments))
        return Term("noise", value=len(self.draws) - 1)


def _addends(node: ast.expr) -> Iterator[ast.expr]:
    """The terms of a sum, last first. A long sum is not a deep one."""
    while isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub):
        yield ast.UnaryOp(ast.USub(), node.right) if isinstance(node.op, ast.Sub) else node.right
        node = node.left
    yield node


def _too_deep() -> LimitError:
    return LimitError(f"it is nested more than {MAX_DEPTH} deep. Split it into several equations.")
