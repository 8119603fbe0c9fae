"""One ordered parallel map, on local cores or a Dask cluster, that outlives a crashed worker."""

import os
import signal
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial
from multiprocessing.connection import Connection, Pipe, wait
from pathlib import Path
from typing import Any, TypeVar

from afinn_features.errors import InputError, import_extra

Item = TypeVar("Item")
Result = TypeVar("Result")

# Tasks for each worker in the first round and in later ones. Rounds bound the results that wait in memory, and long
# ones waste little at their ends.
_FIRST_ROUND, _LATER_ROUNDS = 8, 128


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

    When a worker dies, the next items are tried again one at a time. One that kills its worker again gets
    `on_crash(item)` as its result, or stops the run if there is no such function.
    """
    from rich import progress  # imported here, as joblib is, so that workers never pay for it
    from rich.console import Console

    batches = [items[start : start + batch_size] for start in range(0, len(items), batch_size)]
    console = Console(stderr=True)
    columns = (*progress.Progress.get_default_columns(), progress.MofNCompleteColumn())
    bar = progress.Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal, refresh_per_second=4
    )
    with _pool(workers, len(batches)) as pool, bar:
        task = bar.add_task(description, total=len(items))
        for results in _in_order(pool, function, batches, on_crash) if pool else map(function, batches):
            bar.advance(task, len(results))
            yield from results


def _map_each(function: Callable[[Item], Result], batch: Sequence[Item]) -> list[Result]:
    return [function(item) for item in batch]


@dataclass(frozen=True)
class _Pool:
    jobs: int
    run: Callable[[Callable[[Any], Any], Sequence[Any]], Iterator[Any]]  # a function's result for each batch, in order
    crash: type[BaseException]  # what `run` raises when a worker has died


def _in_order(
    pool: _Pool,
    function: Callable[[Sequence[Item]], list[Result]],
    batches: Sequence[Sequence[Item]],
    on_crash: Callable[[Item], Result] | None,
) -> Iterator[list[Result]]:
    def alone(item: Item) -> Result:
        try:
            results: list[list[Result]] = list(pool.run(function, [[item]]))
        except pool.crash as error:
            if on_crash is None:
                raise InputError("a worker died twice on one task; if memory ran out, try fewer --jobs") from error
            return on_crash(item)
        return results[0][0]

    done = 0
    while done < len(batches):
        count = pool.jobs * (_LATER_ROUNDS if done else _FIRST_ROUND)
        try:
            for results in pool.run(function, batches[done : done + count]):
                done += 1
                yield results
        except pool.crash:
            done += 1
            yield [alone(item) for item in batches[done - 1]]


@contextmanager
def _pool(workers: Workers, tasks: int) -> Iterator[_Pool | None]:
    """None where this process is to do the work."""
    from concurrent.futures.process import BrokenProcessPool

    from joblib import cpu_count

    if workers.scheduler:
        distributed = import_extra("distributed", "dask")
        try:
            client = distributed.Client(workers.scheduler, timeout=10, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"cannot reach a Dask scheduler at {workers.scheduler}: {error}") from error
        with client:
            yield _Pool(max(sum(client.nthreads().values()), 1), partial(_on_cluster, client), distributed.KilledWorker)
    elif (jobs := min(workers.jobs or cpu_count(), tasks)) > 1:
        yield _Pool(jobs, partial(_on_cores, jobs), BrokenProcessPool)
    else:
        yield None


def _on_cluster(client: Any, function: Callable[[Any], Any], batches: Sequence[Any]) -> Iterator[Any]:
    """Not by joblib's Dask backend, which keeps the work here if the cluster has one thread."""
    # The partial keeps Dask from searching the batch for tasks of its own.
    for future in [client.submit(partial(function, batch), pure=False) for batch in batches]:
        yield future.result()


def _on_cores(jobs: int, function: Callable[[Any], Any], batches: Sequence[Any]) -> Iterator[Any]:
    from joblib import Parallel, delayed, parallel_config

    warnings.filterwarnings("ignore", ".*adjusting the input task iterator")  # when an error ends a round
    start = {"initializer": _follow_parent, "initargs": (_lifeline()[0], Path.cwd())}
    with parallel_config("loky", inner_max_num_threads=1, **start):
        parallel = Parallel(jobs, return_as="generator", batch_size=1, max_nbytes=None)
    yield from parallel(delayed(function)(batch) for batch in batches)


@cache
def _lifeline() -> tuple[Connection, Connection]:
    """A pipe that closes when this process ends, however it ends."""
    return Pipe(duplex=False)


def _follow_parent(lifeline: Connection, folder: Path) -> None:
    """joblib keeps its workers for the next call, and starts new ones if `folder` has changed."""

    def watch() -> None:
        wait([lifeline])
        os._exit(0)

    os.chdir(folder)
    os.environ["OPENCV_FOR_THREADS_NUM"] = "1"
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    threading.Thread(target=watch, daemon=True).start()
