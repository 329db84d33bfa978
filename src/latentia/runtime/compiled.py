"""The one place that says how hot loops are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import int64, njit
from numba.core import event
from numba.extending import intrinsic

from latentia.runtime.progress import announce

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


class _FirstCompilation(event.Listener):
    """Numba tells of a compilation only when its cache has nothing to offer."""

    announced = False

    def on_start(self, started: Any) -> None:
        if not self.announced and started.data["dispatcher"].__module__.startswith("latentia."):
            self.announced = announce("Compiling for this machine, which is needed only once.")

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _FirstCompilation())


@intrinsic
def _count_bits(context: Any, word: Any) -> Any:
    return int64(word), lambda context, builder, signature, values: builder.ctpop(values[0])


# The number of set bits in a 64-bit word, for use inside compiled functions.
count_bits = cast(Callable[[Any], int], _count_bits)
