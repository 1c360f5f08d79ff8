"""Cards made the usual way: `subgraph` for each, then `Batch`."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch_geometric.data import Batch, Data
from torch_geometric.utils import subgraph

from benchmarks.pyg_model import Cards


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
