"""Systems of equations, as users write them."""

import re
from collections.abc import Mapping
from dataclasses import replace
from math import prod
from typing import Any

import numpy as np

from latentia.graph.graph import Graph
from latentia.models.equations.expression import Expression
from latentia.models.equations.kernel import Equation, about, read_formula, same
from latentia.models.equations.parser import NAME, TEXT, unquoted
from latentia.models.kernels.base import Kernel
from latentia.models.kernels.variable import Variable, grid, sizes
from latentia.runtime.errors import InputError, unknown_name

_MAX_TRIMMED_CELLS = 100_000

_STATEMENT = re.compile(rf"(?:{TEXT}|`[^`]*`|[^;\n\#])+|\#[^\n]*")
_EQUATION = re.compile(rf"\s*({NAME})\s*(?::=|=(?!=)|~)(.*)", re.DOTALL)


def _statements(text: str) -> dict[str, str]:
    formulas: dict[str, str] = {}
    for match in _STATEMENT.finditer(text):
        if match[0].startswith("#") or match[0].isspace():
            continue
        if not (parts := _EQUATION.fullmatch(match[0])):
            raise InputError(
                f"Line {_line(match)}: {match[0].strip()[:60]!r} is not an equation. Write one "
                "to a line, as in Y = 2 * X + normal(0, 1), with any odd name in `backticks`."
            )
        if (name := unquoted(parts[1])) in formulas:
            raise InputError(f"Line {_line(match)}: {name!r} has a second equation. Keep one.")
        formulas[name] = parts[2].strip()
    return formulas


def _parents(name: str, formula: str, known: Mapping[str, Any]) -> list[str]:
    with about(name):
        names = list(read_formula(formula).names)
        for parent in names:
            if parent not in known:
                raise unknown_name("node", parent, known)
    return names


def system(text: str) -> list[Kernel]:
    """The kernels of equations given in any order. A node's type follows from its formula."""
    formulas = _statements(text)
    parents = {name: _parents(name, formula, formulas) for name, formula in formulas.items()}
    edges = [(parent, "-->", name) for name in formulas for parent in parents[name]]
    kernels: dict[str, Kernel] = {}
    for name in Graph(edges, nodes=list(formulas), kind="dag").topological_order():
        inputs = tuple(kernels[parent].node for parent in parents[name])
        with about(name):
            states = _states(Expression(read_formula(formulas[name]), inputs))
        kernels[name] = _trimmed(Equation(Variable(name, states), inputs, formulas[name]))
    return [kernels[name] for name in formulas]


def _states(expression: Expression) -> tuple[Any, ...]:
    values = expression.possible()
    if expression.gives_text:
        texts = list(expression.texts)
        return tuple(texts if values is None else (texts[int(code)] for code in values))
    # A lone number stays a number, so that an intervention can give it any other value.
    if values is None or len(values) == 1:
        return ()
    distinct = values[np.append(True, ~same(values[1:], values[:-1]))]
    return tuple(
        int(x) if x.is_integer() and abs(x) < 2**53 else float(f"{x:.14g}")
        for x in distinct.tolist()
    )


def _trimmed(kernel: Equation) -> Equation:
    """Without the states that the formula gives for no values of the parents."""
    members = [*kernel.parents, kernel.node]
    if not kernel.has_density or not 0 < prod(sizes(members)) <= _MAX_TRIMMED_CELLS:
        return kernel
    *parents, values = grid(members)
    reached = np.unique(values[kernel.log_prob(values, parents) > -np.inf])
    states = tuple(kernel.node.states[k] for k in reached)
    return replace(kernel, node=Variable(kernel.node.name, states)) if len(states) > 1 else kernel


def _line(match: re.Match[str]) -> int:
    return match.string.count("\n", 0, match.start()) + 1


def policies(text: str, variables: Mapping[str, Variable]) -> dict[str, Kernel]:
    """New equations for nodes of a model, which keep their types."""
    kernels: dict[str, Kernel] = {}
    for name, formula in _statements(text).items():
        if name not in variables:
            raise unknown_name("node", name, variables)
        inputs = tuple(variables[parent] for parent in _parents(name, formula, variables))
        kernels[name] = Equation(variables[name], inputs, formula)
    return kernels
