"""Running independent tasks on this machine's cores or on a Dask cluster. Results come back in order."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack
from functools import cache
from typing import Any

from . import checks, progress
from .errors import UnfoldError

_MOST_WORKERS = 4096
_CONNECT_SECONDS = 10
_QUEUED_PER_THREAD, _LEAST_THREADS = 16, 4
"""So many tasks wait for each of a cluster's threads, which keeps them busy and the scheduler's memory bounded."""


def cores() -> int:
    """The number of cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


def one_blas_thread() -> AbstractContextManager[Any]:
    """Our matrices are small, and idle BLAS threads spin on the cores that the work needs."""
    return _blas().limit(limits=1)


def _quietly[T](function: Callable[[Any], T], task: Any) -> T:
    with progress.silenced():
        return function(task)


def run[T](
    function: Callable[[Any], T], tasks: Iterable[Any], workers: int | None, *, processes: bool, client: Any = None
) -> Iterator[T]:
    """Map `function` over `tasks`, on threads or `processes`, or on `client`: a Dask client or scheduler address."""
    workers = cores() if workers is None else checks.whole(workers, "workers", 1, _MOST_WORKERS)
    if client is not None:
        yield from _on_dask(function, tasks, client)
        return
    from joblib import Parallel, delayed

    with one_blas_thread():
        pool = Parallel(workers, backend="loky" if processes else "threading", return_as="generator", max_nbytes=None)
        yield from pool(delayed(_quietly)(function, task) for task in tasks)


def gather[T](
    function: Callable[[Any], T],
    tasks: Sequence[Any],
    title: str,
    unit: str,
    workers: int | None = None,
    client: Any = None,
) -> list[T]:
    """All results of `run` on threads, behind a progress bar."""
    results = []
    with progress.bar(title, len(tasks), unit) as advance:
        for result in run(function, tasks, workers, processes=False, client=client):
            results.append(result)
            advance(1)
    return results


def _on_dask[T](function: Callable[[Any], T], tasks: Iterable[Any], client: Any) -> Iterator[T]:
    try:
        from distributed import Client
    except ImportError:
        raise UnfoldError("a Dask cluster needs the optional extra: pip install '.[dask]'") from None
    with ExitStack() as stack:
        if isinstance(client, str):
            try:
                client = stack.enter_context(Client(client, timeout=_CONNECT_SECONDS, set_as_default=False))
            except (OSError, ValueError) as error:
                raise UnfoldError(f"cannot reach the Dask scheduler at {client}: {error}") from None
        pending: deque[Any] = deque()
        stack.callback(lambda: client.cancel(list(pending)))
        window = _QUEUED_PER_THREAD * max(sum(client.nthreads().values()), _LEAST_THREADS)
        for task in tasks:
            pending.append(client.submit(_quietly, function, task, pure=False))
            if len(pending) > window:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
