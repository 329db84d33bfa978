"""Which values and combinations the training rows held, so that a guess can be called one."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from latentia.neural.understudy.masked import UNKNOWN, Codes, Wiring, one_hot
from latentia.runtime.wording import rounded_outward

# The combinations of a larger family are close to a copy of the rows, which a model must not be.
MAX_FAMILY = 6
# How far past the span of the training rows, as a share of it, a value still counts as like them.
MARGIN = 0.25
# A share of fewer rows than this is known only to within 30 points.
FEW_ROWS = 10
_CHUNK = 4096


class Support(NamedTuple):
    """The pairs of units that met in few rows or none, the combinations that many rows have in each
    family, and the least and greatest magnitude of each number and array."""

    strangers: NDArray[np.bool_]
    families: tuple[tuple[NDArray[np.intp], Codes], ...]
    spans: NDArray[np.float64]

    @classmethod
    def of(cls, wiring: Wiring, codes: Codes, families: Iterable[Sequence[int]]) -> "Support":
        chunks = (one_hot(wiring, codes[at : at + _CHUNK]) for at in range(0, len(codes), _CHUNK))
        meetings = sum(units.T @ units for units in chunks)
        members = [np.sort(family) for family in families if 2 < len(family) <= MAX_FAMILY]
        seen = tuple((nodes, _common(codes[:, nodes])) for nodes in members)
        magnitudes = _magnitudes(wiring, codes)
        ends = np.nanmin(magnitudes, axis=0).tolist(), np.nanmax(magnitudes, axis=0).tolist()
        spans = np.array(list(map(rounded_outward, *ends))).reshape(-1, 2).T
        return cls(np.asarray(meetings < FEW_ROWS), seen, spans)

    def unseen(self, wiring: Wiring, questions: Codes) -> NDArray[np.bool_]:
        """For each question, the nodes whose given values few rows have, or none."""
        units = one_hot(wiring, questions)
        marked = (units * (units @ self.strangers)) @ wiring.membership > 0
        for nodes, seen in self.families:
            asked, which = np.unique(questions[:, nodes], axis=0, return_inverse=True)
            met = np.array([((seen == one) | (one == UNKNOWN)).all(axis=1).any() for one in asked])
            met |= (asked != UNKNOWN).sum(axis=1) <= 2
            new = ~met[which.ravel()] & ~marked.any(axis=1)
            marked[:, nodes] |= new[:, None] & (questions[:, nodes] != UNKNOWN)
        (low, high), magnitudes = self.spans, _magnitudes(wiring, questions)
        margin = MARGIN * (high - low)
        return np.hstack([marked, (magnitudes < low - margin) | (magnitudes > high + margin)])


def _common(codes: Codes) -> Codes:
    combinations, counts = np.unique(codes, axis=0, return_counts=True)
    return combinations[counts >= FEW_ROWS]


def _magnitudes(wiring: Wiring, questions: Codes) -> NDArray[np.float64]:
    """Each number, and each array's distance from the mean array; NaN where not given."""
    distances = (np.linalg.norm(features, axis=1) for features in wiring.features)
    given = questions[:, wiring.membership.shape[1] :] != UNKNOWN
    return np.where(given, np.column_stack([wiring.numbers, *distances]), np.nan)
