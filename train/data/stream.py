"""A dataset's splits, streamed from the cache under a memory budget."""

from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np

from pipeline.digest import digest_json
from pipeline.errors import KdeckError
from pipeline.graphs import Array, rows_by_run
from pipeline.schema import Task
from pipeline.splits import SPLIT_NAMES, fold_split, strata_of
from pipeline.store.reader import Dataset, Examples, concatenate_examples
from train.config import Config
from train.data.order import epoch_windows
from train.data.prefetch import prefetch

# Joining shards takes twice their size for a moment, and streaming holds one more window.
_COPIES_WHEN_RESIDENT, _COPIES_WHEN_STREAMED = 2, 3
# Enough shards to mix well, and few enough that training starts within seconds.
_LARGEST_WINDOW_BYTES = 2**28
_SHARDS_A_SAMPLE = 8

Window = tuple[Examples, Array]


class Stream:
    """Yields windows: graphs in memory, with the order in which to visit them.

    A cache within half of `train.memory_gb` is one window, read once. A larger one is read again
    in each epoch, a window ahead of training.
    """

    def __init__(self, dataset: Dataset, config: Config) -> None:
        if dataset.labels.task is None:
            raise KdeckError(f"{dataset.name} has no labels to train on")
        self.dataset, self.config, self.k = dataset, config, config.card_size
        self.task: Task = dataset.labels.task
        self.deck = None if self.k.is_whole_graph else dataset.deck(self.k)
        split = self._split()
        self.rows = {name: np.flatnonzero(split == i) for i, name in enumerate(SPLIT_NAMES)}
        self.window_count = self._count_windows()
        self._resident: Examples | None = None
        if self.window_count == 1:
            self._resident = concatenate_examples(list(dataset.shards(self.k)))

    def _split(self) -> Array:
        if self.config.folds is None:
            return self.dataset.read_split()
        shards = range(len(self.dataset.graphs.shards))
        strata = [strata_of(self.dataset.read_targets(shard), self.task) for shard in shards]
        return fold_split(np.concatenate(strata), self.config.folds, self.config.fold, seed=0)

    def _count_windows(self) -> int:
        size, budget = self._bytes_in_memory(), self.config.train.memory_gb * 1e9
        if _COPIES_WHEN_RESIDENT * size <= budget:
            return 1
        window = min(budget / _COPIES_WHEN_STREAMED, _LARGEST_WINDOW_BYTES)
        return min(int(np.ceil(size / window)), len(self.dataset.graphs.shards))

    def _bytes_in_memory(self) -> int:
        graphs = self.dataset.graphs
        vertex, edge = graphs.features.vertex, graphs.features.edge
        return (
            graphs.vertices * (2 * len(vertex.categories) + 4 * vertex.values)
            + graphs.edges * (8 + 2 * len(edge.categories) + 4 * edge.values)
            + graphs.graph_count * (32 + 4 * len(self.task.targets))
            + sum(
                count * self.most_cards(n, None) * ((n + 7) // 8)
                for n, count in graphs.graphs_by_size.items()
            )
        )

    def most_cards(self, n: int, limit: int | None) -> int:
        """How many cards a graph on n vertices gets, when up to `limit` are drawn."""
        stored = self.k.cards_dealt(n, self.deck.cards if self.deck else 1)
        return min(stored, limit or stored)

    @property
    def fingerprint(self) -> str:
        """Changes with the graphs, labels, split or cards."""
        shards = [*self.dataset.labels.all_shards, *(self.deck.shards if self.deck else ())]
        names = [shard.name for shard in shards]
        return digest_json([self.dataset.graphs.fingerprint, self.task.model_dump(), names])

    @property
    def steps_per_epoch(self) -> int:
        train = self.config.train
        return train.steps_per_epoch or -(-len(self.rows["train"]) // train.batch_size)

    def targets(self, split: str) -> Iterator[Array]:
        """The split's targets, a shard at a time."""
        rows, ptr = self.rows[split], self.dataset.shard_ptr
        for shard, own in enumerate(rows_by_run(rows, ptr)):
            if len(own) and self._resident:
                yield self._resident.targets[own]
            elif len(own):
                yield self.dataset.read_targets(shard)[own - ptr[shard]]

    def epoch(self, epoch: int, skip_steps: int = 0) -> Iterator[Window]:
        train = self.config.train
        windows = epoch_windows(
            self.rows["train"],
            self.dataset.shard_ptr,
            self.window_count,
            train.batch_size,
            self.config.seed,
            epoch,
            train.steps_per_epoch and train.steps_per_epoch * train.batch_size,
        )
        skipped = skip_steps * train.batch_size - np.cumsum([0, *map(len, windows[:-1])])
        return self._load(w[max(0, skip) :] for w, skip in zip(windows, skipped, strict=True))

    def in_order(self, split: str) -> Iterator[Window]:
        rows = self.rows[split]
        longest = -(-len(self.dataset) // self.window_count)
        return self._load(rows[start : start + longest] for start in range(0, len(rows), longest))

    def sample(self, count: int) -> Window:
        """Up to `count` training graphs, the same ones in each call."""
        rows, ptr = self.rows["train"], self.dataset.shard_ptr
        length = min(count, len(rows))
        # A streamed cache reads few shards for it, so as not to hold up the first step.
        narrow = max(self.window_count, len(ptr) // _SHARDS_A_SAMPLE)
        window_count = 1 if self._resident else narrow
        windows = epoch_windows(rows, ptr, window_count, 1, self.config.seed, 0, length)
        return self._read(windows[0])

    def _load(self, windows: Iterable[Array]) -> Iterator[Window]:
        reads = (partial(self._read, rows) for rows in windows if len(rows))
        return (read() for read in reads) if self._resident else prefetch(reads, 1, ahead=1)

    def _read(self, rows: Array) -> Window:
        if self._resident:
            return self._resident, rows
        ascending, order = np.unique(rows, return_inverse=True)
        return self.dataset.read(self.k, ascending), order
