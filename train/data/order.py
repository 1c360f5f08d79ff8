"""The order of the training graphs: a pure function of the seed and the epoch."""

import numpy as np

from pipeline.graphs import Array, rows_by_run


def epoch_windows(
    rows: Array,
    shard_ptr: Array,
    window_count: int,
    batch_size: int,
    seed: int,
    epoch: int,
    length: int | None = None,
) -> list[Array]:
    """An epoch's rows in order, cut into windows that are in memory one at a time.

    One window is a full shuffle. Otherwise each window takes one shard from every stretch of the
    file, so that even a file sorted by label is well mixed, and is shuffled in full.

    Args:
        length: how many rows to return, passing over them again if need be. By default, all.
    """
    generator = np.random.default_rng([seed, epoch])
    shard_count = len(shard_ptr) - 1
    length = length or len(rows)
    by_shard = rows_by_run(rows, shard_ptr)
    windows: list[Array] = []
    while sum(map(len, windows)) < length:
        stretches = np.tile(np.arange(window_count), (-(-shard_count // window_count), 1))
        window_of_shard = generator.permuted(stretches, axis=1).ravel()
        for window in range(window_count):
            shards = np.flatnonzero(window_of_shard[:shard_count] == window)
            windows.append(generator.permutation(np.concatenate([by_shard[s] for s in shards])))
    # Cut at whole batches, so that none needs two windows.
    cuts = np.cumsum([len(window) for window in windows[:-1]], dtype=np.int64)
    pieces = np.split(np.concatenate(windows)[:length], cuts // batch_size * batch_size)
    return [piece for piece in pieces if len(piece)]
