"""Where batches of work run: in this thread, on several, or on a Dask cluster."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from functools import cache
from itertools import chain, islice
from typing import Any, Protocol, TypeVar

from latentia.runtime.errors import check_count
from latentia.runtime.progress import progress

Shared = TypeVar("Shared")
Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

MAX_DEFAULT_THREADS = 8

_abandoned: ContextVar[threading.Event | None] = ContextVar("abandoned", default=None)


def stop_if_abandoned() -> None:
    """End a task on a worker thread once nobody waits for it: Ctrl-C reaches only the main one."""
    if (flag := _abandoned.get()) is not None and flag.is_set():
        raise KeyboardInterrupt


class Executor:
    """Runs everything in the calling thread. Its subclasses spread the same calls."""

    workers = 1
    remote = False

    def map(
        self, function: Callable[[Shared, Item], Outcome], shared: Shared, items: Iterable[Item]
    ) -> Iterator[Outcome]:
        """`function(shared, item)` for each item, in order. `shared` travels to a worker once."""
        return (function(shared, item) for item in items)

    def close(self) -> None:
        """Drop the work that is still pending."""


class Client(Protocol):
    """A `distributed.Client`."""

    def as_current(self) -> AbstractContextManager[object]: ...


# A number of threads, a cluster, or None for a thread per core.
Workers = int | Client | Executor | None


class _Pooled(Executor):
    def _submit(self, function: Callable[..., Any], shared: Any, item: Any) -> Any:
        raise NotImplementedError

    def _busy(self) -> AbstractContextManager[Any]:
        return nullcontext()

    def map(
        self, function: Callable[[Shared, Item], Outcome], shared: Shared, items: Iterable[Item]
    ) -> Iterator[Outcome]:
        remaining = iter(items)
        first = list(islice(remaining, 2))
        if len(first) == 1:
            yield function(shared, first[0])
            return
        # A short queue keeps the workers busy without drawing all items into memory.
        pending: deque[Any] = deque()
        with self._busy():
            for item in chain(first, remaining):
                pending.append(self._submit(function, shared, item))
                if len(pending) > 3 * self.workers:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()


class _Threads(_Pooled):
    def __init__(self, workers: int) -> None:
        self.workers = workers
        self._closed = threading.Event()
        self._pool = ThreadPoolExecutor(workers, initializer=lambda: _abandoned.set(self._closed))

    def _submit(self, function: Callable[..., Any], shared: Any, item: Any) -> Any:
        return self._pool.submit(_quietly, function, shared, item)

    def _busy(self) -> AbstractContextManager[Any]:
        return _ONE_BLAS_THREAD

    def close(self) -> None:
        self._closed.set()
        self._pool.shutdown(wait=False, cancel_futures=True)


class _BlasLimit:
    """BLAS's own threads would fight ours for the cores, and make two workers slower than one.

    The setting belongs to the whole process, so the last of the calls that overlap restores it.
    """

    def __init__(self) -> None:
        self._lock, self._users = threading.Lock(), 0

    def __enter__(self) -> None:
        with self._lock:
            self._users += 1
            if self._users == 1:
                self._limit = _thread_pools().limit(limits=1, user_api="blas")

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._limit.restore_original_limits()


@cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


_ONE_BLAS_THREAD = _BlasLimit()


class _Cluster(_Pooled):
    remote = True

    def __init__(self, client: Any) -> None:
        self.workers = max(1, sum(client.nthreads().values()))
        self._client = client
        self._sent: dict[int, tuple[Any, Any]] = {}

    def _submit(self, function: Callable[..., Any], shared: Any, item: Any) -> Any:
        if id(shared) not in self._sent:
            # Sent as a task, not scattered: the scheduler can then replace a lost worker's copy.
            self._sent[id(shared)] = shared, self._client.submit(_Parcel(shared), pure=False)
        call = _Call(function, item)
        return self._client.submit(call, self._sent[id(shared)][1], pure=False)

    def close(self) -> None:
        self._sent.clear()


class _Parcel:
    """Keeps Dask from searching a value for task keys."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __call__(self) -> Any:
        return self.value


class _Call:
    def __init__(self, function: Callable[..., Any], item: Any) -> None:
        self.function, self.item = function, item

    def __call__(self, shared: Any) -> Any:
        return _quietly(self.function, shared, self.item)


def _quietly(function: Callable[..., Any], shared: Any, item: Any) -> Any:
    with progress(None):
        return function(shared, item)


@contextmanager
def open_executor(workers: Any) -> Iterator[Executor]:
    """The executor for a `workers` option. An executor that is already open passes through."""
    if isinstance(workers, Executor):
        yield workers
        return
    if workers is None:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        workers = min(cores or 1, MAX_DEFAULT_THREADS)
    if hasattr(workers, "submit"):
        executor: Executor = _Cluster(workers)
    else:
        check_count("workers", workers, least=1)
        executor = Executor() if workers == 1 else _Threads(workers)
    try:
        # A Dask frame is reduced by whichever client is current.
        with workers.as_current() if executor.remote else nullcontext():
            yield executor
    finally:
        executor.close()
