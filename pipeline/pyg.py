"""Graphs and cards as PyG objects."""

from typing import Any

import numpy as np
import torch
from torch_geometric.data import Batch, Data

from pipeline.cards.deck import Deck
from pipeline.cards.expand import expand_cards
from pipeline.graphs import Array, Graphs, owners
from pipeline.schema import Features, Schema


def _features(
    codes: Array, values: Array, features: Features, names: tuple[str, str]
) -> dict[str, torch.Tensor]:
    labels = codes.astype(np.int64)
    for column, words in enumerate(features.vocabulary):
        if words and isinstance(words[0], int):
            labels[:, column] = np.array(words)[codes[:, column]]
    present = [torch.from_numpy(array) for array in (labels, values) if array.shape[1]]
    return dict(zip(names, present, strict=False))


def cards_as_batch(graphs: Graphs, deck: Deck, schema: Schema | None = None) -> Any:
    """Every card of `deck` as one graph of an ordinary PyG `Batch`, with edges in both directions.

    `x` and `edge_attr` hold the categorical features (int64) or else the continuous ones
    (float32). Where there are both, the continuous ones are `vertex_values` and `edge_values`.
    `vertex` is each vertex's id in its parent, and `graph` each card's parent. Given the
    `schema`, integer categories are the source's own numbers again.
    """
    schema = schema or Schema()
    cards = expand_cards(graphs, deck)
    vertices, arcs = cards.parent_vertex, cards.parent_edge
    vertex_ptr = torch.from_numpy(cards.vertex_ptr.astype(np.int64))
    arc_ptr = torch.from_numpy(cards.arc_ptr[cards.vertex_ptr].astype(np.int64))
    card_of_vertex, graph = owners(np.diff(cards.vertex_ptr)), owners(deck.card_counts)
    by_vertex = {
        **_features(
            graphs.vertex_codes[vertices],
            graphs.vertex_values[vertices],
            schema.vertex,
            ("x", "vertex_values"),
        ),
        "vertex": torch.from_numpy(vertices - graphs.vertex_ptr[graph[card_of_vertex]]),
    }
    by_arc = {
        **_features(
            graphs.edge_codes[arcs],
            graphs.edge_values[arcs],
            schema.edge,
            ("edge_attr", "edge_values"),
        ),
        "edge_index": torch.from_numpy(np.stack([cards.neighbour, owners(np.diff(cards.arc_ptr))])),
    }
    batch = Batch(_base_cls=Data, **by_vertex, **by_arc, graph=torch.from_numpy(graph))
    batch.batch, batch.ptr = torch.from_numpy(card_of_vertex), vertex_ptr
    batch.num_nodes = len(vertices)

    # What `Batch.from_data_list` records, so that indexing and `to_data_list` work.
    slices = dict.fromkeys(by_vertex, vertex_ptr) | dict.fromkeys(by_arc, arc_ptr)
    batch._slice_dict = slices | {"graph": torch.arange(len(graph) + 1)}
    batch._inc_dict = dict.fromkeys(batch._slice_dict) | {"edge_index": vertex_ptr[:-1]}
    batch._num_graphs = len(graph)
    batch._store._num_nodes = vertex_ptr.diff().tolist()
    return batch
