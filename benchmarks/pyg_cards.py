"""Cards made the usual way: `subgraph` for each, then `Batch`."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch_geometric.data import Batch, Data
from torch_geometric.utils import subgraph

from benchmarks.pyg_model import Cards
from pipeline.cards.deck import Deck
from pipeline.cards.sample import sample_deck
from pipeline.cards.size import CardSize
from pipeline.graphs import Graphs
from pipeline.pyg import cards_as_batch


def whole_graphs(graphs: Graphs) -> list[Any]:
    """Each graph as a `Data` with nothing that a PyG dataset would not hold."""
    items = cards_as_batch(graphs, sample_deck(graphs, CardSize.parse("n"), 1)).to_data_list()
    for data in items:
        del data.vertex, data.graph
        if "x" in data:
            del data.num_nodes
    return items


def vertex_masks(deck: Deck, row: int, n: int) -> Tensor:
    """bool [cards, n]: the very cards that kdeck uses, so that PyG need not even sample."""
    return torch.from_numpy(deck.masks(row, n))


def cut_cards(graph: Any, masks: Tensor) -> list[Any]:
    cards = []
    for mask in masks:
        edge_index, edge_attr = subgraph(
            mask, graph.edge_index, graph.edge_attr, relabel_nodes=True, num_nodes=len(mask)
        )
        vertices = {key: graph[key][mask] for key in ("x", "vertex_values") if key in graph}
        size = {} if vertices else {"num_nodes": int(mask.sum())}
        cards.append(Data(edge_index=edge_index, edge_attr=edge_attr, **vertices, **size))
    return cards


def batch_on_the_fly(graphs: Sequence[Any], masks: Sequence[Tensor]) -> Cards:
    cards = [card for pair in zip(graphs, masks, strict=True) for card in cut_cards(*pair)]
    owner = torch.repeat_interleave(torch.tensor([len(m) for m in masks]))
    return Cards.of(Batch.from_data_list(cards), owner)
