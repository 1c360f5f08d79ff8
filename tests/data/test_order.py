import threading
import time
from functools import partial

import numpy as np
import pytest

from train.data.order import epoch_windows
from train.data.prefetch import prefetch

ROWS = np.flatnonzero(np.arange(50_000) % 5)
SHARD_PTR = np.arange(0, 50_001, 250)


def order(windows=1, seed=0, epoch=0, length=None):
    return np.concatenate(epoch_windows(ROWS, SHARD_PTR, windows, 32, seed, epoch, length))


@pytest.mark.parametrize("windows", [1, 7, 200])
def test_order_is_a_permutation_fixed_by_seed_and_epoch(windows):
    first = order(windows)
    assert np.array_equal(np.sort(first), ROWS)
    assert np.array_equal(first, order(windows))
    assert not np.array_equal(first, order(windows, seed=1))
    assert not np.array_equal(first, order(windows, epoch=1))


@pytest.mark.parametrize("windows", [1, 7])
def test_batches_of_a_label_sorted_file_are_mixed(windows):
    shares = (order(windows) < 25_000).reshape(-1, 32).mean(axis=1)
    assert shares.var() == pytest.approx(0.25 / 32, rel=0.15)


def test_windows_hold_whole_batches_from_few_shards():
    windows = epoch_windows(ROWS, SHARD_PTR, 7, 32, seed=0, epoch=0)
    assert all(len(window) % 32 == 0 for window in windows[:-1])
    assert max(len(np.unique(window // 250)) for window in windows) <= 29 + 31


def test_a_long_epoch_passes_over_the_rows_again():
    assert set(np.bincount(order(length=100_000))[ROWS]) == {2, 3}


def test_prefetch_keeps_order_and_stays_a_bounded_way_ahead():
    started = []

    def job(number):
        started.append(number)
        time.sleep(0.002 * (number % 3))
        return number

    for expected, number in enumerate(prefetch((partial(job, n) for n in range(30)), 3, ahead=4)):
        assert number == expected
        assert len(started) <= number + 5


def test_an_error_in_a_prefetch_thread_reaches_the_consumer_and_ends_the_threads():
    before = set(threading.enumerate())
    with pytest.raises(ZeroDivisionError):
        list(prefetch((partial(divmod, 1, n - 5) for n in range(10**9)), 2, ahead=4))
    assert set(threading.enumerate()) <= before
