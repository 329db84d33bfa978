"""Long work reports its steps to a listener. The default one shows them on standard error."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass


@dataclass(frozen=True)
class Step:
    """How far a task has come. `total` is None where it is not known in advance."""

    task: str
    done: int
    total: int | None
    seconds: float
    finished: bool = False


Listener = Callable[[Step], None]


class _StatusLine:
    """One line, redrawn in a terminal or notebook and repeated rarely in a log."""

    QUIET_SECONDS = 1.0

    def __init__(self) -> None:
        self._shown_at = 0.0
        self._width = 0

    def __call__(self, step: Step) -> None:
        if step.seconds < self.QUIET_SECONDS or sys.stderr is None:
            return
        redraws = sys.stderr.isatty() or "ipykernel" in sys.modules
        if step.finished:
            if self._width:
                self._redraw("")
        elif time.monotonic() - self._shown_at >= (0.1 if redraws else 5.0):
            self._shown_at = time.monotonic()
            of_total = f" of {step.total:,}" if step.total else ""
            line = f"{step.task}: {step.done:,}{of_total} ({step.seconds:.0f} s)"
            if redraws:
                self._redraw(line)
            else:
                print(line, file=sys.stderr, flush=True)

    def _redraw(self, line: str) -> None:
        print(f"\r{line:<{self._width}}\r", end="", file=sys.stderr, flush=True)
        self._width = len(line)


_STATUS_LINE = _StatusLine()
_listener: ContextVar[Listener | None] = ContextVar("listener", default=_STATUS_LINE)


@contextmanager
def progress(listener: Listener | None) -> Iterator[None]:
    """Within the block, send progress to a listener in place of standard error.

    Args:
        listener: A function of one `Step`, or None for silence.

    Examples:
        >>> steps = []
        >>> with lt.progress(steps.append):
        ...     found = lt.discover(lt.simulate(5).data)
        >>> steps[-1].finished
        True
    """
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def announce(sentence: str) -> bool:
    """Explain a wait that has no steps, where progress is being shown. False if it is not."""
    shown = _listener.get() is _STATUS_LINE and sys.stderr is not None
    if shown:
        print(sentence, file=sys.stderr, flush=True)
    return shown


class Task:
    """A piece of long work: `with Task("Resampling", total=50) as task: task.advance()`."""

    def __init__(self, name: str, total: int | None = None) -> None:
        self.name = name
        self.total = total
        self.done = 0
        self._started = time.monotonic()

    def advance(self, steps: int = 1) -> None:
        self.done += steps
        self._tell(finished=False)

    def __enter__(self) -> "Task":
        return self

    def __exit__(self, *error: object) -> None:
        self._tell(finished=True)

    def _tell(self, finished: bool) -> None:
        if listener := _listener.get():
            seconds = time.monotonic() - self._started
            listener(Step(self.name, self.done, self.total, seconds, finished))
