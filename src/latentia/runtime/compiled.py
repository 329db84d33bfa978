"""The one place that says how hot loops are compiled."""

import time
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, TypeVar, cast

import numpy as np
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
# A fifth of what it takes to compile the order search.
MAX_SECONDS_INTERPRETED = 2.0

_cached_only: ContextVar[bool] = ContextVar("cached_only", default=False)


def compiled(function: Function) -> Function:
    """Compile with Numba, free of the GIL, and cached on disk where a folder is writable.

    The cache misses edits to a function called from another file, so compiled functions that
    call each other live in one file.
    """
    try:
        return cast(Function, njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:  # A read-only install with no writable home.
        return cast(Function, njit(**_OPTIONS)(function))


def soonest(kernel: Callable[..., Any], *arguments: Any) -> None:
    """Run a small job that would be over before its kernel had been compiled.

    Unless machine code is at hand, the kernel's own source is interpreted. After a few such jobs
    compiling pays, and is done.
    """
    declining = _cached_only.set(_LISTENER.seconds_interpreted < MAX_SECONDS_INTERPRETED)
    try:
        kernel(*arguments)
        return
    except _NotCached:
        pass
    finally:
        _cached_only.reset(declining)
    started = time.perf_counter()
    interpreted(kernel, *arguments)
    _LISTENER.seconds_interpreted += time.perf_counter() - started


def interpreted(kernel: Any, *arguments: Any) -> None:
    """Run a kernel's source, with the silent overflow and division that compiled code has."""
    with np.errstate(all="ignore"):
        kernel.py_func(*arguments)


class _NotCached(Exception):
    pass


class _FirstCompilation(event.Listener):
    """Numba tells of a compilation only when its cache has nothing to offer."""

    announced = False
    seconds_interpreted = 0.0

    def on_start(self, started: Any) -> None:
        if _cached_only.get():
            raise _NotCached
        if not self.announced and started.data["dispatcher"].__module__.startswith("latentia."):
            self.announced = announce("Compiling for this machine, which is needed only once.")

    def on_end(self, ended: Any) -> None:
        pass


_LISTENER = _FirstCompilation()
event.register("numba:compile", _LISTENER)


@intrinsic
def _count_bits(context: Any, word: Any) -> Any:
    return int64(word), lambda context, builder, signature, values: builder.ctpop(values[0])


# The number of set bits in a 64-bit word, for use inside compiled functions.
count_bits = cast(Callable[[Any], int], _count_bits)
