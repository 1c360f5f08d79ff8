"""The baseline for `build-deck`: cut out every card in a `pre_transform`, and save them.

Run as `python -m benchmarks.pyg_build RAW_FOLDER CACHE OUTPUT_FOLDER`.
"""

import sys
from pathlib import Path
from typing import Any

from torch_geometric.data import Batch, Data, InMemoryDataset

from benchmarks.pyg_cards import cut_cards, vertex_masks
from pipeline.cards.deck import Deck, concatenate_decks
from pipeline.cards.size import CardSize
from pipeline.sources import ogb_features  # noqa: F401  (keeps ogb's import offline)
from pipeline.store.reader import Cache


def with_cards(deck: Deck, row: int, graph: Any) -> Any:
    cards = Batch.from_data_list(cut_cards(graph, vertex_masks(deck, row, graph.num_nodes)))
    return Data(cards.x, cards.edge_index, cards.edge_attr, card=cards.batch)


def main(raw: str, cache: str, output: str) -> None:
    """What `process` does in OGB's own PyG dataset, with `with_cards` as its `pre_transform`."""
    from ogb.io.read_graph_pyg import read_graph_pyg

    shards = Cache(cache).dataset().shards(CardSize.parse("n-1"))
    deck = concatenate_decks([shard.deck for shard in shards])
    graphs = read_graph_pyg(raw, add_inverse_edge=True)
    Path(output).mkdir()
    InMemoryDataset.save(
        [with_cards(deck, *item) for item in enumerate(graphs)], f"{output}/cards.pt"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
