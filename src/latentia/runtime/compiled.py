"""The one place that says how hot loops are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import int64, njit
from numba.extending import intrinsic

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered, so that loops vectorise; NaN keeps its meaning, as it marks missing cells.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract"},
    "no_cfunc_wrapper": True,
}


def compiled(function: Function) -> Function:
    """Compile with Numba, free of the GIL, and cached on disk where a folder is writable.

    The cache misses edits to a function called from another file, so compiled functions that
    call each other live in one file.
    """
    try:
        return cast(Function, njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:  # A read-only install with no writable home.
        return cast(Function, njit(**_OPTIONS)(function))


@intrinsic
def _count_bits(context: Any, word: Any) -> Any:
    return int64(word), lambda context, builder, signature, values: builder.ctpop(values[0])


# The number of set bits in a 64-bit word, for use inside compiled functions.
count_bits = cast(Callable[[Any], int], _count_bits)
