"""A whole source in memory, for the commands that need no cache."""

from typing import NamedTuple

import numpy as np

from pipeline.errors import KdeckError
from pipeline.graphs import Array, Graphs, concatenate_graphs
from pipeline.progress import log
from pipeline.sources.source import Source
from pipeline.store.reader import Dataset
from pipeline.workers import Workers


class Loaded(NamedTuple):
    """`rows` are the graphs' rows in their source."""

    graphs: Graphs
    targets: Array
    rows: Array


def _join(parts: list[Loaded]) -> Loaded:
    if not sum(part.graphs.size for part in parts):
        raise KdeckError("the source holds no readable graph")
    graphs, targets, rows = zip(*parts, strict=True)
    return Loaded(concatenate_graphs(graphs), np.concatenate(targets), np.concatenate(rows))


def load_source(source: Source) -> Loaded:
    blocks = list(Workers().run(source.blocks, source.holds_gil))
    for block in blocks:
        for row, _, reason in block.rejected:
            log.warning("Row %d is left out: %s", row, reason)
    return _join([Loaded(block.graphs, block.targets, block.rows) for block in blocks])


def load_dataset(dataset: Dataset) -> Loaded:
    return _join(
        [
            Loaded(
                dataset.read_graphs(shard),
                dataset.read_targets(shard),
                dataset.read_labels(shard, ["row"])["row"].to_numpy(),
            )
            for shard in range(len(dataset.graphs.shards))
        ]
    )
