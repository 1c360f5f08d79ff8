"""A deck as a Parquet table with a row a card."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from pipeline.cards.expand import expand_cards
from pipeline.cards.size import CardSize
from pipeline.graphs import Array, budgeted_runs, owners
from pipeline.progress import progress
from pipeline.store.folder import replacing
from pipeline.store.reader import Dataset, Examples

_VERTICES_AND_EDGES_A_ROW_GROUP = 2**21


def export_deck(dataset: Dataset, k: CardSize, output: Path) -> int:
    """Write the table, and return its number of rows."""
    shards = progress(dataset.shards(k), total=len(dataset.graphs.shards), unit=" shards")
    schema = _card_table(dataset.read(k, np.arange(1)), np.arange(1)).schema
    count = 0
    with replacing(output) as file, pq.ParquetWriter(file, schema, compression="zstd") as writer:
        for index, shard in enumerate(shards):
            source_rows = dataset.read_labels(index, ["row"])["row"].to_numpy()
            sizes = shard.deck.card_counts * (shard.graphs.vertex_counts + shard.graphs.edge_counts)
            for start, stop in budgeted_runs(sizes, _VERTICES_AND_EDGES_A_ROW_GROUP):
                table = _card_table(shard.take(np.arange(start, stop)), source_rows[start:stop])
                writer.write_table(table)
                count += table.num_rows
    return count


def _card_table(examples: Examples, source_rows: Array) -> pa.Table:
    graphs, deck, _ = examples
    cards = expand_cards(graphs, deck)
    vertex_ptr, arc_ptr = cards.vertex_ptr, cards.arc_ptr[cards.vertex_ptr]
    graph_of_card = owners(deck.card_counts)
    card_of_vertex, arc_target = owners(np.diff(vertex_ptr)), owners(np.diff(cards.arc_ptr))
    first_in_card = vertex_ptr[card_of_vertex[arc_target]]
    first_in_graph = graphs.vertex_ptr[graph_of_card[card_of_vertex]]
    columns = {
        "graph": source_rows[graph_of_card],
        "card": np.arange(len(graph_of_card)) - deck.card_ptr[graph_of_card],
        "vertices": _lists(vertex_ptr, (cards.parent_vertex - first_in_graph).astype(np.int32)),
        "edge_src": _lists(arc_ptr, (cards.neighbour - first_in_card).astype(np.int32)),
        "edge_dst": _lists(arc_ptr, (arc_target - first_in_card).astype(np.int32)),
    }
    for owner, ptr, rows in (
        ("vertex", vertex_ptr, cards.parent_vertex),
        ("edge", arc_ptr, cards.parent_edge),
    ):
        for name in (f"{owner}_codes", f"{owner}_values"):
            if width := (features := getattr(graphs, name)).shape[1]:
                each_row = _lists(np.arange(len(rows) + 1) * width, features[rows].ravel())
                columns[name] = _lists(ptr, each_row)
    return pa.table(columns)


def _lists(ptr: Array, values: Array | pa.Array) -> pa.Array:
    return pa.ListArray.from_arrays(ptr.astype(np.int32), values)
