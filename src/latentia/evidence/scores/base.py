"""The seam between a score-based search and its scores: "how good are these parents?".

A score is a NamedTuple of arrays (its data and its scratch space, so one serves one search) with
a method `appraise`. Compiled code reaches that method through `appraise` below, and is
compiled once for each kind of score that it meets.
"""

import math
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from numba.extending import overload, register_jitable
from numpy.typing import NDArray

# Twice the penalty of BIC, as the authors of BOSS and FLOP advise.
PENALTY = 2.0

Score = Any
Flags = NDArray[np.bool_]
Integers = NDArray[np.int64]
Appeals = NDArray[np.float32]
Function = TypeVar("Function", bound=Callable[..., Any])

# Without reference counts a tuple of arrays is passed at no cost, but nothing can be allocated.
# A call still copies each field of the tuple, so inlining halves the time of a search.
_OPTIONS: Any = {
    "_nrt": False,
    "forceinline": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract"},
}


# A literal 0 has a type of its own in Numba, for which every callee would be compiled once more.
whole = cast(Callable[[int], int], np.int64)


def embedded(function: Function) -> Function:
    """Compile as a part of each kernel that calls it, and cache it only with that kernel."""
    return register_jitable(**_OPTIONS)(function)


def called(function: Function) -> Function:
    """As `embedded`, for a long function with several callers: copies would slow the compiler."""
    return register_jitable(**_OPTIONS | {"forceinline": False})(function)


def appraise(score: Score, child: int, parents: Flags, appeals: Appeals) -> float:
    """The local score of `child` given `parents`, on the scale of BIC: lower is better.

    `appeals[u]` becomes positive where adding u to the parents, or dropping it, would lower the
    score, and the larger the more it would. The child's own entry means nothing.
    """
    return score.appraise(child, parents, appeals)


@overload(appraise, jit_options=_OPTIONS, strict=False)
def _appraise_by_kind(score: Any, child: Any, parents: Any, appeals: Any) -> Any:
    return score.instance_class.appraise


def pair_price(penalty: float, worth: Any, rows: float, columns: int) -> Any:
    """What a parameter costs in a likelihood of `rows`, if they are `worth` fewer for its pair.

    It is as hard to afford as it would be with so many independent rows.
    """
    return penalty * np.log(np.maximum(worth, columns)) * (rows - 2.5) / (worth - 2.5)


def parameter_price(penalty: float, rows: float, columns: int) -> float:
    """What one parameter costs: `penalty` times log(rows), where 1 gives Schwarz's BIC.

    With more columns than rows the best of many chance correlations would beat that price again
    and again, so the columns then take the rows' place, as in the extended BIC.
    """
    return penalty * math.log(max(rows, columns))
