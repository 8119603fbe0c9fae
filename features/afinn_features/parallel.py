"""One ordered parallel map, on local cores or a Dask cluster, that outlives a crashed worker."""

import os
import signal
import threading
import uuid
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from multiprocessing.connection import Connection, Pipe, wait
from typing import Any, Protocol, TypeVar

from afinn_features.errors import InputError, import_extra

Item = TypeVar("Item")
Result = TypeVar("Result")

_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OPENCV_FOR_THREADS_NUM")
_TASKS_AHEAD = 8  # for each worker; bounds the results that wait in memory


@dataclass(frozen=True)
class Workers:
    """Where work runs: `jobs` local processes (every core if None), or the Dask cluster at `scheduler`."""

    jobs: int | None = None
    scheduler: str | None = None

    def __post_init__(self) -> None:
        if self.jobs is not None and self.jobs < 1:
            raise InputError(f"jobs must be at least 1, not {self.jobs}")


ALL_CORES = Workers()


def parallel_map(
    function: Callable[[Item], Result], items: Sequence[Item], workers: Workers = ALL_CORES, description: str = ""
) -> Iterator[Result]:
    """Yield `function(item)` for each item in order, with a progress bar on a terminal."""
    return map_batches(partial(_map_each, function), items, workers, description, batch_size=1)


def map_batches(
    function: Callable[[Sequence[Item]], list[Result]],
    items: Sequence[Item],
    workers: Workers = ALL_CORES,
    description: str = "",
    batch_size: int = 8,
    on_crash: Callable[[Item], Result] | None = None,
) -> Iterator[Result]:
    """Like `parallel_map`, for a function from a batch of items to a result for each.

    When a worker dies, its items are tried again one at a time. One that kills its worker again gets
    `on_crash(item)` as its result, or stops the run if there is no such function.
    """
    from rich import progress  # imported here, as the pools' libraries are, so that workers never pay for it
    from rich.console import Console

    batches = [items[start : start + batch_size] for start in range(0, len(items), batch_size)]
    console = Console(stderr=True)
    columns = (*progress.Progress.get_default_columns(), progress.MofNCompleteColumn())
    bar = progress.Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal, refresh_per_second=4
    )
    with closing(_pool(workers, len(batches))) as pool, bar:
        task = bar.add_task(description, total=len(items))
        for results in _in_order(pool, function, batches, on_crash):
            bar.advance(task, len(results))
            yield from results


def _map_each(function: Callable[[Item], Result], batch: Sequence[Item]) -> list[Result]:
    return [function(item) for item in batch]


class _Pool(Protocol):
    crash: type[BaseException] | tuple[()]  # what a future raises when its worker died

    def tasks_ahead(self) -> int: ...
    def submit(self, function: Callable[[Any], Any], batch: Any) -> "Future[Any]": ...
    def close(self) -> None: ...


def _in_order(
    pool: _Pool,
    function: Callable[[Sequence[Item]], list[Result]],
    batches: Sequence[Sequence[Item]],
    on_crash: Callable[[Item], Result] | None,
) -> Iterator[list[Result]]:
    def alone(item: Item) -> Result:
        try:
            result: Result = pool.submit(function, [item]).result()[0]
        except pool.crash as error:
            if on_crash is None:
                raise InputError("a worker died twice on one task; if memory ran out, try fewer --jobs") from error
            return on_crash(item)
        return result

    running: deque[Future[list[Result]]] = deque()
    for position, batch in enumerate(batches):
        for ahead in batches[position + len(running) : position + pool.tasks_ahead()]:
            running.append(pool.submit(function, ahead))
        try:
            results = running.popleft().result()
        except pool.crash:
            running.clear()  # they may have died with it, and must not run beside a suspect
            results = [alone(item) for item in batch]
        yield results


def _pool(workers: Workers, tasks: int) -> _Pool:
    from joblib import cpu_count

    if workers.scheduler:
        return _Cluster(workers.scheduler)
    jobs = min(workers.jobs or cpu_count(), tasks)
    return _Processes(jobs) if jobs > 1 else _ThisProcess()


class _ThisProcess:
    crash: type[BaseException] | tuple[()] = ()

    def tasks_ahead(self) -> int:
        return 1

    def submit(self, function: Callable[[Any], Any], batch: Any) -> "Future[Any]":
        future: Future[Any] = Future()
        future.set_result(function(batch))
        return future

    def close(self) -> None:
        pass


class _Processes:
    """joblib's process pool, which unlike the standard library's does not run the caller's script again.

    Workers end as soon as the lifeline closes, whether this process closed it or was killed.
    """

    def __init__(self, jobs: int) -> None:
        from joblib.externals import loky

        self.crash: type[BaseException] | tuple[()] = loky.BrokenProcessPool
        self._jobs = jobs
        workers_end, self._lifeline = Pipe(duplex=False)
        self._start = partial(
            loky.ProcessPoolExecutor,
            jobs,
            initializer=_follow_parent,
            initargs=(workers_end,),
            env=dict.fromkeys(_THREAD_VARIABLES, "1"),
        )
        self._executor = self._start()

    def tasks_ahead(self) -> int:
        return _TASKS_AHEAD * self._jobs

    def submit(self, function: Callable[[Any], Any], batch: Any) -> "Future[Any]":
        try:
            future: Future[Any] = self._executor.submit(function, batch)
        except self.crash:
            self._executor.shutdown()
            self._executor = self._start()
            future = self._executor.submit(function, batch)
        return future

    def close(self) -> None:
        self._lifeline.close()
        self._executor.shutdown()


def _follow_parent(lifeline: Connection) -> None:
    def watch() -> None:
        wait([lifeline])
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    threading.Thread(target=watch, daemon=True).start()


class _Cluster:
    """Dask itself moves a lost worker's tasks to the others, and gives up on a task that kills several."""

    def __init__(self, address: str) -> None:
        distributed = import_extra("distributed", "dask")
        self.crash: type[BaseException] | tuple[()] = distributed.KilledWorker
        try:
            self._client = distributed.Client(address, timeout=10, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from error

    def tasks_ahead(self) -> int:
        return _TASKS_AHEAD * max(sum(self._client.nthreads().values()), 1)

    def submit(self, function: Callable[[Any], Any], batch: Any) -> "Future[Any]":
        # The partial keeps Dask from searching the batch for tasks of its own.
        future: Future[Any] = self._client.submit(partial(function, batch), key=f"afinn-{uuid.uuid4().hex}")
        return future

    def close(self) -> None:
        self._client.close()
