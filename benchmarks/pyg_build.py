"""The baseline for `build-deck`: a PyG dataset whose `pre_transform` cuts out every card.

Run as `python -m benchmarks.pyg_build RAW_FOLDER CACHE OUTPUT_FOLDER`.
"""

import sys
from typing import Any

from torch_geometric.data import Batch, Data, InMemoryDataset

from benchmarks.pyg_cards import cut_cards, vertex_masks
from pipeline.cards.deck import concatenate_decks
from pipeline.cards.size import CardSize
from pipeline.sources import ogb_features  # noqa: F401  (keeps ogb's import offline)
from pipeline.store.reader import Cache


class CardDataset(InMemoryDataset):
    def __init__(self, raw: str, cache: str, root: str) -> None:
        shards = Cache(cache).dataset().shards(CardSize.parse("n-1"))
        self.raw, self.deck = raw, concatenate_decks([shard.deck for shard in shards])
        super().__init__(root, pre_transform=self.with_cards, log=False)

    @property
    def processed_file_names(self) -> list[str]:
        return ["cards.pt"]

    def with_cards(self, row: int, graph: Any) -> Any:
        cards = Batch.from_data_list(
            cut_cards(graph, vertex_masks(self.deck, row, graph.num_nodes))
        )
        return Data(cards.x, cards.edge_index, cards.edge_attr, card=cards.batch)

    def process(self) -> None:
        from ogb.io.read_graph_pyg import read_graph_pyg

        graphs = read_graph_pyg(self.raw, add_inverse_edge=True)
        self.save(
            [self.pre_transform(*item) for item in enumerate(graphs)], self.processed_paths[0]
        )


if __name__ == "__main__":
    CardDataset(*sys.argv[1:])
