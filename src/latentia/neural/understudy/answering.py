"""A trained understudy's network, and the passage from users' evidence to its questions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from latentia.models.kernels.variable import Values, Variable, sizes
from latentia.neural.features import Scaling, flat
from latentia.neural.layers import Array, Tree
from latentia.neural.understudy.masked import UNKNOWN, Codes, Wiring, log_answers
from latentia.neural.understudy.support import Support
from latentia.runtime.progress import Task

# Stored values by node, rows first, with NaN where a row does not give the node.
Cases = Mapping[str, Values]

_CHUNK = 4096


@dataclass(frozen=True, eq=False)
class InputLayout:
    """The nodes in the network's order: discrete ones, then numbers, then arrays.

    `scales` has an entry for each of the numbers and arrays.
    """

    variables: tuple[Variable, ...]
    scales: tuple[Array, ...]

    @classmethod
    def of(cls, variables: Sequence[Variable], cases: Cases) -> "InputLayout":
        ordered = sorted(variables, key=lambda v: (not v.discrete, bool(v.shape)))
        columns = (cases[v.name] for v in ordered if not v.discrete)
        return cls(tuple(ordered), tuple(Scaling.of(column[filled(column)]) for column in columns))

    @cached_property
    def positions(self) -> dict[str, int]:
        return {variable.name: j for j, variable in enumerate(self.variables)}

    @cached_property
    def by_name(self) -> dict[str, Variable]:
        return {variable.name: variable for variable in self.variables}

    @cached_property
    def targets(self) -> tuple[Variable, ...]:
        return tuple(variable for variable in self.variables if variable.discrete)

    @cached_property
    def _bare_wiring(self) -> Wiring:
        return Wiring.of(sizes(self.targets), np.empty((0, 0)), [])

    def questions(self, cases: Cases, rows: int) -> tuple[Codes, Wiring]:
        """The cases as questions, and the wiring that holds their numbers and arrays."""
        codes = np.full((rows, len(self.variables)), UNKNOWN, np.int32)
        for name, column in cases.items():
            j, given = self.positions[name], filled(column)
            codes[given, j] = column[given] if j < len(self.targets) else np.flatnonzero(given)
        numbers = [np.empty((rows, 0))]
        arrays: list[Array] = []
        for variable, scale in zip(self.variables[len(self.targets) :], self.scales, strict=True):
            column = cases.get(variable.name, np.full((rows, *variable.shape), np.nan))
            standard = np.nan_to_num(Scaling(*scale).standard(column))
            # arcsinh is nearly linear for typical values and tames a long tail.
            (arrays if variable.shape else numbers).append(
                4 * np.arcsinh(standard / 4).astype(np.float32)
            )
        return codes, self._bare_wiring._replace(numbers=np.hstack(numbers), features=arrays)


@dataclass(frozen=True, eq=False)
class Answerer:
    layout: InputLayout
    weights: Tree
    support: Support

    def ask(self, target: str, cases: Cases, rows: int) -> tuple[Array, NDArray[np.bool_]]:
        """For each case, the target's probabilities and the nodes whose values are unlike
        those of every training row."""
        node = self.layout.positions[target]
        chances = np.empty((rows, len(self.layout.variables[node].states)))
        unseen = np.empty((rows, len(self.layout.variables)), bool)
        with Task("Answering, rows", total=rows) as task:
            for start in range(0, rows, _CHUNK):
                chunk, count = slice(start, start + _CHUNK), min(_CHUNK, rows - start)
                part = {name: column[chunk] for name, column in cases.items()}
                questions, wiring = self.layout.questions(part, count)
                logs = log_answers(self.weights, wiring, questions)
                chances[chunk] = np.exp(logs[:, wiring.node == node])
                unseen[chunk] = self.support.unseen(wiring, questions)
                task.advance(count)
        return chances, unseen


def filled(column: Values) -> NDArray[np.bool_]:
    return ~np.isnan(flat(column)[:, 0])
