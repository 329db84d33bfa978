"""Which combinations of states the training rows held, so that a guess can be called one."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from latentia.neural.masked import UNKNOWN, Wiring, one_hot

Codes = NDArray[np.int32]

# The combinations of a larger family are close to a copy of the rows, which a model must not be.
MAX_FAMILY = 6
_CHUNK = 4096


class Support(NamedTuple):
    """The pairs of units that never met in a row, and the combinations seen in each family."""

    strangers: NDArray[np.bool_]
    families: tuple[tuple[NDArray[np.intp], Codes], ...]

    @classmethod
    def of(cls, wiring: Wiring, codes: Codes, families: Iterable[Sequence[int]]) -> "Support":
        chunks = (one_hot(wiring, codes[at : at + _CHUNK]) for at in range(0, len(codes), _CHUNK))
        meetings = sum(units.T @ units for units in chunks)
        members = [np.sort(family) for family in families if 2 < len(family) <= MAX_FAMILY]
        seen = tuple((nodes, np.unique(codes[:, nodes], axis=0)) for nodes in members)
        return cls(np.asarray(meetings == 0), seen)

    def unseen(self, wiring: Wiring, questions: Codes) -> NDArray[np.bool_]:
        """For each question, the discrete nodes whose given states no row had together."""
        units = one_hot(wiring, questions)
        marked = (units * (units @ self.strangers)) @ wiring.membership > 0
        for nodes, seen in self.families:
            asked, which = np.unique(questions[:, nodes], axis=0, return_inverse=True)
            met = np.array([((seen == one) | (one == UNKNOWN)).all(axis=1).any() for one in asked])
            new = ~met[which.ravel()] & ~marked.any(axis=1)
            marked[:, nodes] |= new[:, None] & (questions[:, nodes] != UNKNOWN)
        return marked
