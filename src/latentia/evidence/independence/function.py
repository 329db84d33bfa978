"""A user's own independence test."""

import math
from collections.abc import Callable

from latentia.evidence.independence.batch import OneAtATime
from latentia.runtime.errors import InputError
from latentia.runtime.wording import listed

TestFunction = Callable[[str, str, tuple[str, ...]], float | None]


class FunctionTest(OneAtATime):
    """Calls `function(x, y, given)` with column names. NaN or None means "cannot be computed"."""

    name = "function"

    def __init__(self, names: tuple[str, ...], function: TestFunction) -> None:
        self.names, self._function = names, function

    def cost(self, size: int) -> float:
        return 2e-3

    def compute(self, x: int, y: int, given: tuple[int, ...]) -> float:
        a, b, held = self.names[x], self.names[y], tuple(self.names[z] for z in given)
        answer = self._function(a, b, held)
        if answer is None:
            return math.nan
        if not hasattr(answer, "__float__") or answer < 0 or answer > 1:
            raise InputError(
                f"The test function gave {answer!r} for {a} and {b} given {listed(held)}. "
                "It must give a p-value from 0 to 1, or NaN where it cannot tell."
            )
        return float(answer)
