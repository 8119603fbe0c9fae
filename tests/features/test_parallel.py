import os
import signal
import time

import pytest

from afinn_features.errors import InputError
from afinn_features.parallel import Workers, map_batches, parallel_map
from platforms import needs_posix

pytestmark = pytest.mark.filterwarnings("error::pytest.PytestUnhandledThreadExceptionWarning")


def square_or_die(marker=None):
    """A batch function that kills its process at 13: every time, or only until `marker` exists."""

    def square(batch):
        if 13 in batch and not (marker and marker.exists()):
            if marker:
                marker.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return [item * item for item in batch]

    return square


@pytest.mark.parametrize("jobs", [1, 2])
def test_results_keep_their_order(jobs):
    def slow_at_first(item):
        time.sleep(0.1 * (item == 0))
        return item, os.getpid()

    items, processes = zip(*parallel_map(slow_at_first, range(40), Workers(jobs)), strict=True)
    assert items == tuple(range(40))
    assert (os.getpid() in processes) == (jobs == 1)


def test_work_runs_only_a_bounded_way_ahead(tmp_path):
    results = parallel_map(lambda item: (tmp_path / str(item)).touch(), range(1000), Workers(2))
    next(results)
    time.sleep(0.2)
    results.close()
    assert len(list(tmp_path.iterdir())) <= 16


def test_a_workers_error_reaches_the_caller_and_ends_the_waiting_work():
    with pytest.raises(ValueError, match="non-negative"):
        list(parallel_map(time.sleep, [-1] + [3600] * 30, Workers(2)))


@needs_posix
def test_a_worker_killed_once_loses_nothing(tmp_path):
    results = map_batches(square_or_die(tmp_path / "died"), range(30), Workers(2), batch_size=4)
    assert list(results) == [item * item for item in range(30)]
    assert (tmp_path / "died").exists()


@needs_posix
def test_an_item_that_always_kills_costs_only_its_own_result():
    results = map_batches(square_or_die(), range(10, 20), Workers(2), batch_size=4, on_crash=lambda _: "crashed")
    assert list(results) == ["crashed" if item == 13 else item * item for item in range(10, 20)]
    with pytest.raises(InputError, match="died twice"):
        list(map_batches(square_or_die(), [13, 14], Workers(2), batch_size=1))


def test_bad_workers_are_refused():
    with pytest.raises(InputError, match="at least 1"):
        Workers(0)
    with pytest.raises(InputError, match="cannot reach a Dask scheduler"):
        list(parallel_map(abs, [1], Workers(scheduler="no-such-protocol://127.0.0.1")))
