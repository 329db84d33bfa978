"""One plan of elimination for all questions to a small network of tables.

Planning a question of a new form costs several times what solving it does. A plan that sums over
the whole network serves any of them: a node that a question does not need is held at one state
with a factor of 1, and so costs next to nothing.
"""

from collections.abc import Sequence
from contextlib import suppress
from math import prod

import numpy as np

from latentia.models.inference.problem import Kernels, Known, Part
from latentia.models.inference.variable_elimination import UNKNOWN, EliminationPlan
from latentia.models.kernels.cpt import TableKernel
from latentia.models.kernels.variable import sizes
from latentia.runtime.arrays import Floats
from latentia.runtime.errors import LimitError

# Past these, running the shared plan can take longer than making a question's own.
_MOST_NODES, _MOST_CELLS, _MOST_JOINT_STATES = 100, 10_000, 16


class SharedPlan:
    def __init__(self, kernels: Kernels) -> None:
        self._kernels, self._places = kernels, {node: at for at, node in enumerate(kernels)}
        self._sizes = sizes([kernel.node for kernel in kernels.values()])
        scopes = [
            tuple(self._places[member.name] for member in (*kernel.parents, kernel.node))
            for kernel in kernels.values()
        ]
        self._plan = EliminationPlan(list(kernels), self._sizes, scopes, ())
        self._ones = [np.zeros(prod(self._sizes[at] for at in scope)) for scope in scopes]

    @classmethod
    def of(cls, kernels: Kernels) -> "SharedPlan | None":
        """None where it would not pay."""
        tables = [kernel for kernel in kernels.values() if type(kernel) is TableKernel]
        cells = sum(table.probabilities.size for table in tables)
        if len(tables) == len(kernels) <= _MOST_NODES and cells <= _MOST_CELLS:
            with suppress(LimitError):
                shared = cls(kernels)
                return shared if shared._plan.starts[-1] <= _MOST_CELLS else None
        return None

    def serves(self, kernels: Kernels, part: Part) -> bool:
        """Whether the part has the network's own tables, and few enough answers."""
        own = self._kernels
        return (
            all(kernels[node] is own.get(node) for node in part.nodes)
            and prod(len(kernels[node].node.states) for node in part.targets) <= _MOST_JOINT_STATES
        )

    def joint(self, part: Part, factors: Sequence[Floats], known: Known) -> Floats:
        """The log of the sum of the part's factors, for each combination of its targets."""
        places, every, states = self._places, self._ones.copy(), [0] * len(self._ones)
        for node, factor in zip(part.nodes, factors, strict=True):
            every[places[node]] = factor
        for node, state in known.items():
            states[places[node]] = state
        for node in part.unknown:
            states[places[node]] = UNKNOWN
        rows = [states]
        for node in part.targets:
            at = places[node]
            rows = [[*row[:at], k, *row[at + 1 :]] for row in rows for k in range(self._sizes[at])]
        return self._plan.totals(every, np.array(rows, np.int64))
