"""A formula bound to its parents: its values, and what can be told of it without drawing."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np

from latentia.models.equations.noise import NOISES
from latentia.models.equations.parser import OPERATIONS, TESTS, ParsedEquation, Term
from latentia.models.kernels.base import Columns
from latentia.models.kernels.variable import Variable
from latentia.runtime.arrays import Floats
from latentia.runtime.errors import InputError

# A formula with more possible values than this counts as continuous.
MAX_STATES = 1000
CURVED = 2


class Expression:
    """Everything is computed in floats; a text stands as its position in `texts`."""

    def __init__(self, formula: ParsedEquation, parents: Sequence[Variable]) -> None:
        self.tree, self.draws, self.parents = formula.tree, formula.draws, parents
        self.texts: dict[str, int] = {}
        self._states = [self.numbers(parent) for parent in parents]
        self.gives_text = self._is_text(self.tree)

    def numbers(self, variable: Variable) -> Floats:
        """The number that stands for each state."""
        if _has_text(variable):
            return np.array([self._code(str(state)) for state in variable.states], np.float64)
        return np.array(variable.states, np.float64)

    def _code(self, text: str) -> int:
        return self.texts.setdefault(text, len(self.texts))

    def _is_text(self, term: Term) -> bool:
        if term.op == "text":
            self._code(term.value)
            return True
        if term.op == "parent":
            if self.parents[term.value].shape:
                raise InputError(f"{self.parents[term.value].name!r} is an array.")
            return _has_text(self.parents[term.value])
        op, arguments = self.draws[term.value] if term.op == "noise" else term[:2]
        kinds = [self._is_text(argument) for argument in arguments]
        alike = {"==": 0, "!=": 0, "choice": 0, "if": 1}.get(op, len(kinds))
        if any(kinds[:alike]) or len(set(kinds[alike:])) > 1:
            raise InputError('it uses text as a number. Compare text with text, as in G == "a".')
        if op in ("==", "!="):
            for a, b in (arguments, arguments[::-1]):
                if a.op == "parent" and b.op == "text":
                    self.parents[a.value].check_state(b.value)
        return op in ("if", "choice") and kinds[-1]

    def inputs(self, parents: Columns) -> list[Any]:
        pairs = zip(self._states, parents, strict=True)
        return [states[column] if len(states) else column for states, column in pairs]

    def value(self, noise: Floats, inputs: Sequence[Any]) -> Floats:
        """The formula for each row of `noise`, which has a column for each draw."""
        with np.errstate(all="ignore"):
            return np.broadcast_to(self._value(self.tree, noise, inputs), len(noise))

    def _value(self, term: Term, noise: Any, inputs: Sequence[Any]) -> Any:
        match term.op:
            case "number":
                return term.value
            case "text":
                return np.float64(self.texts[term.value])
            case "parent":
                return inputs[term.value]
            case "noise":
                name, arguments = self.draws[term.value]
                settings = (self._value(argument, noise, inputs) for argument in arguments)
                return NOISES[name].value(noise[:, term.value], *settings)
        return OPERATIONS[term.op](*(self._value(a, noise, inputs) for a in term.arguments))

    def cuts(self, inputs: Sequence[Any], rows: int) -> list[Floats]:
        """For each draw, all of them discrete, where its value changes in each row."""
        found = []
        for name, arguments in self.draws:
            with np.errstate(all="ignore"):
                settings = [self._value(argument, None, inputs) for argument in arguments]
            points = [np.broadcast_to(cut, rows) for cut in (NOISES[name].cuts or list)(*settings)]
            found.append(np.reshape(points, (len(points), rows)).T)
        return found

    def degree(self, in_parents: bool, term: Term | None = None) -> int:
        """0, 1 or CURVED, as a function of the noise and, if asked, of the continuous parents."""
        term = term or self.tree
        if term.op == "parent":
            return int(in_parents and self.parents[term.value].continuous)
        op, arguments = self.draws[term.value] if term.op == "noise" else term[:2]
        degrees = [self.degree(in_parents, argument) for argument in arguments]
        if op == "normal":
            return min(CURVED, max(degrees[0], degrees[1] + 1))
        if term.op == "noise":
            return CURVED if NOISES[op].cuts or any(degrees) else 1
        if op == "*":
            return min(CURVED, sum(degrees))
        if op in ("+", "-") or (op == "/" and not degrees[1]) or (op == "if" and not degrees[0]):
            return max(degrees)
        return CURVED if any(degrees) else 0

    def possible(self, term: Term | None = None) -> Floats | None:
        """Sorted values among which the formula's own are; None if they are not few."""
        term = term or self.tree
        if term.op in ("number", "text"):
            return np.array([self._value(term, None, ())])
        if term.op == "parent":
            return np.unique(self._states[term.value]) if len(self._states[term.value]) else None
        op, arguments = self.draws[term.value] if term.op == "noise" else term[:2]
        if op in TESTS or op in ("bernoulli", "categorical"):
            return np.arange(len(arguments) if op == "categorical" else 2.0, dtype=np.float64)
        if term.op == "noise" and op != "choice":
            return None
        sets = []
        for argument in arguments[op == "if" :]:
            if (values := self.possible(argument)) is None:
                return None
            sets.append(values)
        if op in ("if", "choice"):
            return _few(np.concatenate(sets))
        with np.errstate(all="ignore"):
            if len(sets) == 1:
                return _few(OPERATIONS[op](sets[0]))
            return reduce(
                lambda a, b: a if a is None else _few(OPERATIONS[op](a[:, None], b)), sets
            )


def _few(values: Floats) -> Any:
    distinct = np.unique(values[np.isfinite(values)])
    return distinct if 0 < len(distinct) <= MAX_STATES else None


def _has_text(variable: Variable) -> bool:
    return any(isinstance(state, str) for state in variable.states)
