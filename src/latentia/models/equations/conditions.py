"""Conditions such as `bwt < 2500`, as nodes that are true or false."""

import re
from collections.abc import Mapping

from latentia.models.equations.kernel import Equation, read_formula
from latentia.models.equations.parser import TESTS, quoted
from latentia.models.kernels.variable import Variable
from latentia.runtime.errors import InputError, unknown_name

COMPARISON = re.compile("[<>]|[=!]=")
_ONE_SIDED = re.compile(r"\s*(?:[<>]=?|!=)")


def condition(text: str, variables: Mapping[str, Variable]) -> Equation:
    """The kernel of a node that has this text as its name."""
    try:
        formula = read_formula(text)
        if formula.tree.op not in TESTS or formula.draws or not formula.names:
            raise InputError("it must compare nodes with values, as in 20 <= age < 30.")
        for name in formula.names.keys() - variables.keys():
            raise unknown_name("node", name, variables)
    except InputError as error:
        raise type(error)(f"In the condition {text!r}: {error}") from None
    parents = tuple(variables[name] for name in formula.names)
    return Equation(Variable(text, (False, True)), parents, text)


def as_condition(variable: Variable, value: object) -> str | None:
    """The condition that a value such as "< 2500" sets on a node, unless it is a state."""
    if not isinstance(value, str) or not _ONE_SIDED.match(value):
        return None
    if value.strip() in map(str, variable.states):
        return None
    return f"{quoted(variable.name)} {value.strip()}"
