"""The baseline for `build-deck`: cut out every card in a `pre_transform`, and save them.

Run as `python -m benchmarks.peers.build SOURCE_FOLDER CACHE K OUTPUT_FOLDER`.
"""

import sys
from pathlib import Path
from typing import Any

import torch
from torch_geometric.data import Batch, Data, InMemoryDataset

from benchmarks.peers.read import read_tu
from benchmarks.pyg_cards import cut_cards
from pipeline.cards.deck import Deck, concatenate_decks
from pipeline.cards.size import CardSize
from pipeline.store.reader import Cache


def with_cards(deck: Deck, row: int, graph: Any) -> Any:
    """With the very cards that kdeck drew, so that PyG need not even sample."""
    masks = torch.from_numpy(deck.masks(row, graph.num_nodes))
    cards = Batch.from_data_list(cut_cards(graph, masks))
    return Data(cards.x, cards.edge_index, cards.edge_attr, card=cards.batch)


def read_graphs(folder: Path) -> Any:
    if (folder / "raw/edge.csv.gz").exists():
        from ogb.io.read_graph_pyg import read_graph_pyg

        return read_graph_pyg(str(folder / "raw"), add_inverse_edge=True)
    dataset = InMemoryDataset()
    dataset.data, dataset.slices, _ = read_tu(folder)
    return dataset


def main(source: str, cache: str, k: str, output: str) -> None:
    """What `process` does in a PyG dataset, with `with_cards` as its `pre_transform`."""
    shards = Cache(cache).dataset().shards(CardSize.parse(k))
    deck = concatenate_decks([shard.deck for shard in shards])
    graphs = [with_cards(deck, *item) for item in enumerate(read_graphs(Path(source)))]
    Path(output).mkdir()
    InMemoryDataset.save(graphs, f"{output}/cards.pt")


if __name__ == "__main__":
    main(*sys.argv[1:])
