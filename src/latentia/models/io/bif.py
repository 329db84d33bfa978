"""BIF, the text format in which discrete networks are exchanged."""

import re
from collections.abc import Callable, Iterator
from functools import cache
from itertools import groupby
from math import prod
from typing import Any

import numpy as np

from latentia.models.kernels.base import Kernel
from latentia.models.kernels.cpt import TableKernel, shares
from latentia.models.kernels.variable import Variable, check_table_size, grid, sizes, spelled_out
from latentia.models.network import BayesianNetwork
from latentia.runtime.arrays import Floats
from latentia.runtime.errors import InputError, unknown_name
from latentia.runtime.wording import counted, listed

# Files round their rows, some to two decimals.
ROUNDING = 0.02

# BIF's states are text, so a property that other tools ignore keeps their type and order.
_STATE_TYPES: dict[str, tuple[type, Callable[[str], Any]]] = {
    "text": (str, str),
    "integer": (int, int),
    "real": (float, lambda text: float(np.asarray_chkfinite(float(text)))),
    "boolean": (bool, lambda text: bool(("False", "True").index(text))),
}
_OUR_PROPERTY = re.compile(rf"property latentia = ({'|'.join(_STATE_TYPES)})(_ordered)? ;")
_WORD = r'(?:[^\s{}()\[\],;|"\/]|\/(?![\/*]))+'
_GRAMMAR = rf"""
    start: network? (variable | probability)*
    network: "network"i name* "{{" properties "}}"
    variable: "variable"i states "{{" properties _type properties "}}"
    properties: PROPERTY*
    _type: "type"i "discrete"i "[" WORD "]" "{{" states "}}" ";"
    probability: "probability"i "(" states ")" "{{" _entry* "}}"
    _entry: row | table | default | remark
    remark: PROPERTY
    row: "(" states ")" numbers
    table: "table"i numbers
    default: "default"i numbers
    !states: (name | "," | "|")*
    numbers: (WORD | ",")* ";"
    ?name: WORD | QUOTED
    WORD: /{_WORD}/
    QUOTED: /"[^"\n]*"/
    PROPERTY.2: /property\b(?:"[^"\n]*"|[^;"])*;/i
    %ignore /\s+/
    %ignore /\/\/[^\n]*/
    %ignore /\/\*(?s:.*?)\*\//
"""


@cache
def _parser() -> Any:
    from lark import Lark

    return Lark(_GRAMMAR, parser="lalr")


def parse_bif(text: str) -> list[Kernel]:
    """The kernels in BIF text. Rows are matched by their labels, and scaled to sum to 1."""
    from lark import UnexpectedInput

    try:
        blocks = _parser().parse(text).children
    except UnexpectedInput as error:
        raise _unreadable(error) from None
    variables: dict[str, Variable] = {}
    for heading, *declaration in (block.children for block in blocks if block.data == "variable"):
        if len(names := _phrases(heading, text)) != 1:
            raise InputError(
                "A variable block must have one name. Put an odd one in double quotes."
            )
        name = names[0]
        if _text(name) in variables:
            raise _at(name, f"The variable {_text(name)!r} is declared twice. Keep one.")
        variables[_text(name)] = _variable(text, name, *declaration)
    kernels = [_kernel(text, b.children, variables) for b in blocks if b.data == "probability"]
    if lacking := variables.keys() - {kernel.node.name for kernel in kernels}:
        raise InputError(
            f"There is no probability block for {listed(sorted(lacking))}. Is the file cut short?"
        )
    place = {name: i for i, name in enumerate(variables)}
    return sorted(kernels, key=lambda kernel: place[kernel.node.name])


def _unreadable(error: Any) -> InputError:
    token = getattr(error, "token", None)
    if token is not None and token.type == "$END":
        return InputError("The BIF text ends in the middle of a block. Is the file cut short?")
    found = str(error.char if token is None else token)[:40]
    return InputError(
        f"Line {error.line}: {found!r} is not expected in BIF here. Look for a missing bracket "
        "or semicolon, and put a name that holds one in double quotes."
    )


def _at(token: Any, message: object) -> InputError:
    return InputError(f"Line {token.line}: {message}")


def _text(token: Any) -> str:
    return str(token[1:-1] if token.type == "QUOTED" else token)


def _phrases(listing: Any, text: str, count: int | None = None) -> list[Any]:
    """The names between commas. bnlearn leaves spaces in them, and older files use no commas."""
    words = [token for token in listing.children if token not in (",", "|")]
    if len(words) == count:
        return words
    runs = (
        list(run) for mark, run in groupby(listing.children, lambda t: t in (",", "|")) if not mark
    )
    return [
        run[0].update("WORD", text[run[0].start_pos : run[-1].end_pos]) if run[1:] else run[0]
        for run in runs
    ]


def _variable(text: str, name: Any, before: Any, count: Any, listing: Any, after: Any) -> Variable:
    states = _phrases(
        listing, text, int(count) if count[:9].isdecimal() and not count[9:] else None
    )
    if not states or count.lstrip("0") != str(len(states)):
        raise _at(
            name,
            f"{_text(name)!r} declares {count[:20]} states but lists {len(states)}. Correct the "
            "count, and put a state that holds a comma in double quotes.",
        )
    ours = _OUR_PROPERTY.search("".join([*before.children, *after.children]))
    kind, ordered = ours.groups() if ours else ("text", None)
    try:
        typed = tuple(_STATE_TYPES[kind][1](_text(state)) for state in states)
        return Variable(_text(name), typed, ordered=bool(ordered))
    except InputError as error:
        raise _at(name, error) from None
    except ValueError:
        raise _at(
            name, f"Not all states of {_text(name)!r} are {kind}, as its property says."
        ) from None


def _kernel(text: str, block: list[Any], variables: dict[str, Variable]) -> Kernel:
    heading, *entries = block
    names = _phrases(heading, text)
    words = [token for token in heading.children if token not in (",", "|")]
    marked = len(words) < len(heading.children)
    if not marked and any(_text(name) not in variables for name in names):
        names = words
    if not names:
        raise InputError("A probability block names no variable. Name the child first.")
    for name in names:
        if _text(name) not in variables:
            raise _at(name, unknown_name("variable", _text(name), variables))
    node, *parents = (variables[_text(name)] for name in names)
    check_table_size(node.name, prod(sizes([node, *parents])), "Give it fewer parents.")
    try:
        rows = _rows(text, node, parents, [e for e in entries if e.data != "remark"])
    except InputError as error:
        raise _at(names[0], f"In the block of {node.name!r}: {error}") from None
    return TableKernel(node, tuple(parents), rows.reshape(sizes([*parents, node])))


def _rows(text: str, node: Variable, parents: list[Variable], entries: list[Any]) -> Floats:
    width, height = len(node.states), prod(sizes(parents))
    rows = np.full((height, width), np.nan)
    default = np.full(width, np.nan)
    for entry in entries:
        words = entry.children[-1].children
        if entry.data == "default":
            default = _numbers(words, width)
            continue
        whole = entry.data == "table"
        at = (
            slice(None)
            if whole
            else _position(parents, _phrases(entry.children[0], text, len(parents)))
        )
        if not np.isnan(rows[at]).all():
            raise InputError("a row is given twice. Keep one.")
        rows[at] = (
            _numbers(words, rows.size).reshape(width, -1).T if whole else _numbers(words, width)
        )
    rows[np.isnan(rows[:, 0])] = default
    totals = rows.sum(axis=1)
    for j in np.flatnonzero(~(abs(totals - 1) <= ROUNDING))[:1]:
        fault = "is missing" if np.isnan(totals[j]) else f"sums to {totals[j]:g} and not 1"
        where = f" for {spelled_out(parents, j)}" if parents else ""
        raise InputError(f"the row{where} {fault}. Correct the file.")
    # A row that is right already stays as it is, to the last bit.
    return rows / np.where(abs(totals - 1) < 1e-12, 1, totals)[:, None]


def _position(parents: list[Variable], labels: list[Any]) -> int:
    if len(labels) != len(parents):
        raise InputError(f"a row names {len(labels)} states for {counted(len(parents), 'parent')}.")
    position = 0
    for parent, label in zip(parents, labels, strict=True):
        position = position * len(parent.states) + parent.encode(_text(label))
    return position


def _numbers(words: list[Any], count: int) -> Floats:
    if len(words) != count:
        raise InputError(f"a line has {counted(len(words), 'number')}, but needs {count:,}.")
    for word in words:
        try:
            if 0 <= float(word) <= 1 + ROUNDING:
                continue
        except ValueError:
            pass
        raise InputError(f"{word[:20]!r} on line {word.line} is not a probability.")
    return np.array([float(word) for word in words])


def bif_text(model: BayesianNetwork) -> str:
    """BIF that reads back as the same model. What BIF cannot hold is refused."""
    kernels = [_as_table(kernel) for kernel in model.kernels.values()]
    if model.hidden:
        raise _cannot_hold(f"mark {listed(sorted(model.hidden))} as hidden")
    lines = ["network latentia {", "}"]
    for node in model.variables.values():
        lines += _variable_block(node)
    for kernel in kernels:
        lines += _probability_block(kernel)
    return "\n".join(lines) + "\n"


def _cannot_hold(what: str, or_else: str = "") -> InputError:
    return InputError(f"BIF cannot {what}. Save the model as .json, which can{or_else}.")


def _as_table(kernel: Kernel) -> TableKernel:
    members = [*kernel.parents, kernel.node]
    if not all(member.discrete for member in members) or not kernel.has_density:
        raise _cannot_hold(f"hold {kernel.heading()}, which is not a table")
    check_table_size(kernel.node.name, prod(sizes(members)), "Save the model as .json.")
    *parents, values = grid(members)
    if kernel.has_unseen and not kernel.has_prior:
        case = kernel.unseen(parents, len(values)).argmax() // len(kernel.node.states)
        raise _cannot_hold(
            f"say that no row shows {kernel.node.name} where {spelled_out(kernel.parents, case)}",
            ', or fill such rows by fitting with prior="bdeu"',
        )
    if isinstance(kernel, TableKernel):
        return kernel
    table = np.exp(kernel.log_prob(values, parents)).reshape(sizes(members))
    return TableKernel(kernel.node, kernel.parents, shares(table))


def _state(state: Any) -> str:
    """Unquoted where possible, since bnlearn would keep the quotes as part of the state."""
    return state if re.fullmatch(rf"{_WORD}( {_WORD})+", str(state)) else _word(state)


def _word(state: Any) -> str:
    name = str(state)
    if re.search(r'["\r\n]', name):
        raise _cannot_hold(f"hold the name {name!r}")
    return name if re.fullmatch(_WORD, name) else f'"{name}"'


def _variable_block(node: Variable) -> Iterator[str]:
    types = {type(state) for state in node.states}
    kind = next((name for name, (cls, _) in _STATE_TYPES.items() if types == {cls}), None)
    if kind is None:
        raise _cannot_hold(f"hold the states of {node.name!r}, which are of several types")
    yield f"variable {_word(node.name)} {{"
    yield f"  type discrete [ {len(node.states)} ] {{ {', '.join(map(_state, node.states))} }};"
    if kind != "text" or node.ordered:
        yield f"  property latentia = {kind}{'_ordered' * node.ordered} ;"
    yield "}"


def _probability_block(kernel: TableKernel) -> Iterator[str]:
    given = ", ".join(_word(parent.name) for parent in kernel.parents)
    yield f"probability ( {_word(kernel.node.name)}{' | ' if given else ''}{given} ) {{"
    for case in np.ndindex(*sizes(kernel.parents)):
        label = ", ".join(_state(p.states[k]) for p, k in zip(kernel.parents, case, strict=True))
        numbers = ", ".join(map(repr, kernel.probabilities[case].tolist()))
        yield f"  ({label}) {numbers};" if case else f"  table {numbers};"
    yield "}"
