"""What every format yields."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np

from pipeline.errors import KdeckError
from pipeline.graphs import Array, Graphs, budgeted_runs
from pipeline.schema import Schema, Task
from pipeline.sources.options import SourceOptions

SplitMethod = Literal["given", "scaffold", "random", "stratified"]

GRAPHS_A_SHARD = 4096
_VERTICES_AND_EDGES_A_SHARD = 2**20


class Rejection(NamedTuple):
    """A row that could not be read. `row` is its number as an editor shows it, from 1."""

    row: int
    text: str
    reason: str


@dataclass(frozen=True)
class Block:
    """The G graphs of one shard.

    Attributes:
        targets: [G, targets], NaN where a label is missing.
        rows: int64 [G], each graph's row in the source, from 0.
        split_key: [G], the split itself if it is given, or a hash of the scaffold.
        columns: more columns for the labels table, such as `id`.
    """

    graphs: Graphs
    targets: Array
    rows: Array
    split_key: Array | None = None
    columns: dict[str, Any] = field(default_factory=dict)
    rejected: list[Rejection] = field(default_factory=list)

    def check_targets(self, task: Task | None) -> None:
        expected = (self.graphs.size, len(task.targets) if task else 0)
        if self.targets.shape != expected:
            raise KdeckError(f"expected labels of shape {expected}, found {self.targets.shape}")
        if task is None:
            return
        if task.kind == "regression":
            bad = np.abs(self.targets) > np.finfo(np.float32).max
        else:
            bad = (self.targets < 0) | (self.targets >= len(task.classes[0]))
            bad |= np.floor(self.targets) < self.targets
        if bad.any():
            graph, column = np.argwhere(bad)[0]
            raise KdeckError(
                f"graph {self.rows[graph]} has the label {self.targets[graph, column]} for "
                f"'{task.targets[column]}', which does not fit a {task.kind} task"
            )


@dataclass(frozen=True)
class Source:
    """An open source.

    Attributes:
        blocks: one call a shard, to be run by a worker. Iterating reads the input, once.
        rows: how many rows the input has, if that is known.
        split_parts: a random or stratified split tests on one part in this many, and validates
            on another.
        holds_gil: the calls run Python code, so they need processes, not threads.
    """

    schema: Schema
    task: Task | None
    blocks: Iterable[Callable[[], Block]]
    rows: int | None
    split: SplitMethod
    split_seed: int = 0
    split_parts: int = 10
    holds_gil: bool = False


def split_method(options: SourceOptions, default: SplitMethod, molecules: bool) -> SplitMethod:
    if options.split == "scaffold" and not molecules:
        raise KdeckError(f"{options.dataset} has no scaffolds: use --split random or stratified")
    return default if options.split == "default" else options.split


def shard_bounds(vertex_counts: Array, edge_counts: Array) -> Iterator[tuple[int, int]]:
    """Cut the graphs into runs of bounded size. The cuts depend on nothing but the graphs."""
    return budgeted_runs(vertex_counts + edge_counts, _VERTICES_AND_EDGES_A_SHARD, GRAPHS_A_SHARD)


def source_in_memory(
    graphs: Graphs,
    targets: Array,
    schema: Schema,
    task: Task | None,
    options: SourceOptions,
    given_split: Array | None = None,
    split_parts: int = 10,
) -> Source:
    """A source for graphs that are already loaded. Unless one is given, it splits by stratum."""
    from pipeline.cards.deck import take_graphs

    if given_split is not None and len(given_split) != graphs.size:
        raise KdeckError(f"there are {graphs.size} graphs, and a split for {len(given_split)}")
    split = split_method(options, "stratified" if given_split is None else "given", molecules=False)

    def blocks() -> Iterator[Callable[[], Block]]:
        for start, stop in shard_bounds(graphs.vertex_counts, graphs.edge_counts):
            rows = np.arange(start, stop)
            key = given_split[rows] if split == "given" and given_split is not None else None
            yield partial(Block, take_graphs(graphs, rows), targets[rows], rows, key)

    return Source(schema, task, blocks(), graphs.size, split, options.split_seed, split_parts)
