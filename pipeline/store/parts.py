"""What the shards of graphs, decks and labels hold."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pyarrow as pa

from pipeline.cards.deck import Deck, make_deck
from pipeline.errors import CacheError, KdeckError
from pipeline.graphs import Array, Graphs, check_schema, make_graphs
from pipeline.schema import Schema
from pipeline.splits import SPLIT_NAMES, UNUSED
from pipeline.store.folder import Folder
from pipeline.store.format import TARGET_PREFIX, Shard
from pipeline.store.shards import read_arrays, read_table, write_arrays, write_table

_FEATURES = ("vertex_codes", "vertex_values", "edge_codes", "edge_values")


@contextmanager
def _blame(folder: Folder, shard: Shard) -> Iterator[None]:
    try:
        yield
    except KdeckError as error:
        raise CacheError(f"{folder.path_of(shard.name)} is inconsistent: {error}") from error


def write_graphs(folder: Folder, index: int, graphs: Graphs) -> Shard:
    arrays = {
        "vertex_counts": graphs.vertex_counts.astype(np.int32),
        "edge_counts": graphs.edge_counts.astype(np.int32),
        "edges": graphs.edges,
        **{name: array for name in _FEATURES if (array := getattr(graphs, name)).shape[1]},
    }
    return write_arrays(folder, index, arrays)


def read_graphs(folder: Folder, shard: Shard, schema: Schema, count: int) -> Graphs:
    arrays: dict[str, Any] = read_arrays(folder, shard)
    with _blame(folder, shard):
        graphs = make_graphs(**arrays)
        check_schema(graphs, schema)
        if graphs.size != count:
            raise KdeckError(f"it holds {graphs.size} graphs, not {count}")
    return graphs


def write_deck(folder: Folder, index: int, deck: Deck) -> Shard:
    arrays = {"card_counts": deck.card_counts.astype(np.int32), "bits": deck.bits}
    return write_arrays(folder, index, arrays)


def read_deck(folder: Folder, shard: Shard, graphs: Graphs) -> Deck:
    arrays = read_arrays(folder, shard)
    with _blame(folder, shard):
        return make_deck(graphs.vertex_counts, arrays["card_counts"], arrays["bits"])


def write_labels(
    folder: Folder, index: int, columns: Mapping[str, Any], names: Sequence[str], targets: Array
) -> Shard:
    labelled = {
        TARGET_PREFIX + name: pa.array(values, mask=np.isnan(values))
        for name, values in zip(names, np.ascontiguousarray(targets.T, np.float32), strict=True)
    }
    return write_table(folder, index, pa.table({**columns, **labelled}))


def read_targets(folder: Folder, shard: Shard, names: Sequence[str]) -> Array:
    """float32 [graphs, targets], NaN where a label is missing."""
    table = read_table(folder, shard, [TARGET_PREFIX + name for name in names])
    if not names:
        return np.empty((table.num_rows, 0), np.float32)
    batch = table.combine_chunks().to_batches()[0]
    return np.array(batch.to_tensor(null_to_nan=True), np.float32)


def write_split(folder: Folder, split: Array) -> Shard:
    names = pa.DictionaryArray.from_arrays(pa.array(split, mask=split == UNUSED), SPLIT_NAMES)
    return write_table(folder, "split", pa.table({"split": names}))


def read_split(folder: Folder, shard: Shard) -> Array:
    """int8 [graphs], an index into `SPLIT_NAMES`, or `UNUSED`."""
    import pyarrow.compute as pc

    names = read_table(folder, shard)["split"]
    return pc.index_in(names, pa.array(SPLIT_NAMES)).fill_null(UNUSED).cast(pa.int8()).to_numpy()
