"""The Full Reconstruction Neural Network."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from pipeline.cards.deck import take_graphs
from pipeline.cards.keys import number_keys
from pipeline.cards.size import CardSize
from pipeline.cards.subsets import subset_keys
from pipeline.errors import KdeckError
from pipeline.graphs import Array, owners, pointers
from pipeline.schema import Schema
from pipeline.store.reader import Examples
from train.config import ModelConfig
from train.data.batch import Features, Move, sparse_matrix
from train.data.loader import Deal
from train.data.sparse import SparseMatrix
from train.models.base import GraphModel
from train.models.deep_sets import DeepSets
from train.models.encoder import FeatureEncoder

MAX_VERTICES = 14


class Inputs(NamedTuple):
    """Level s has one row for each distinct subgraph on s vertices.

    Attributes:
        cards: for each level, its subgraphs' cards in the level below; for level 1, its vertex.
        spanning_edges: for levels 1 and 2, the self-loops and the edges.
        wholes: each graph's row, among those of all levels.
    """

    vertices: Features
    edges: Features
    cards: list[SparseMatrix]
    spanning_edges: list[SparseMatrix]
    wholes: Tensor


class FullReconstruction(GraphModel):
    """Cotta, Morris and Ribeiro 2021: r(G[S]) = f_|S|({r(G[S - v]) : v in S}), from single
    vertices and pairs up to the graph. Subsets with the same decks all the way down share a row."""

    def __init__(self, config: ModelConfig, k: CardSize, schema: Schema, outputs: int) -> None:
        super().__init__(config, k, schema, outputs)
        if not k.is_whole_graph:
            raise KdeckError("the full network uses every vertex subset, and no deck: pass --k n")
        width = config.width
        self.vertex_encoder = FeatureEncoder(schema.vertex, width)
        self.edge_encoder = FeatureEncoder(schema.edge, width)
        self.levels = nn.ModuleList(
            nn.Sequential(nn.Linear(width, 2 * width), nn.GELU(), nn.Linear(2 * width, width))
            for _ in range(MAX_VERTICES)
        )
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(MAX_VERTICES))
        head = config.model_copy(update={"phi_layers": 0, "join_graph": False})
        self.deep_sets = DeepSets.of(head, width, outputs)

    def check_size(self, n: int) -> None:
        if n > MAX_VERTICES:
            raise KdeckError(
                f"a graph on {n} vertices has 2^{n} subsets, each a row of the full network. "
                f"The limit is {MAX_VERTICES} vertices ({2**MAX_VERTICES:,} subsets): "
                "use model.kind=gnn"
            )

    def embed(self, inputs: Inputs) -> Tensor:
        h, edges, rows = self.vertex_encoder(inputs.vertices), self.edge_encoder(inputs.edges), []
        for level, cards in enumerate(inputs.cards):
            h = cards @ h
            if level < len(inputs.spanning_edges):
                h = h + inputs.spanning_edges[level] @ edges
            h = self.norms[level](h + self.levels[level](h))
            rows.append(h)
        return torch.cat(rows).index_select(0, inputs.wholes)

    def collate(self, examples: Examples, rows: Array, deal: Deal, move: Move) -> Inputs:
        graphs = take_graphs(examples.graphs, rows)
        n = graphs.vertex_counts
        self.check_size(int(n.max()))
        ptr, graph_of = pointers(1 << n), owners(1 << n)
        masks = np.arange(ptr[-1]) - ptr[graph_of]
        spans = np.bitwise_or.reduce(1 << graphs.edges, axis=1)
        subset_of_edge = ptr[owners(graphs.edge_counts)] + spans
        keys, sizes = subset_keys(graphs, ptr, subset_of_edge), np.bitwise_count(masks)

        row_of, counts = np.zeros(ptr[-1], np.int64), [int(n.sum())]
        cards, spanning_edges = [], []
        for size in range(1, n.max() + 1):
            subsets = np.flatnonzero(sizes == size)
            row_of[subsets], firsts = number_keys(keys[subsets])
            members = subsets[firsts]
            member, vertex = np.nonzero(masks[members, None] >> np.arange(n.max()) & 1)
            if size == 1:
                below = graphs.vertex_ptr[graph_of[members]] + vertex
            else:
                below = row_of[members[member] - (1 << vertex)]
            cards.append(sparse_matrix(member, below, len(members), counts[-1], move))
            if size <= 2:
                edges = np.flatnonzero(np.isin(subset_of_edge, members))
                spanned = row_of[subset_of_edge[edges]]
                spanning_edges.append(sparse_matrix(spanned, edges, len(members), len(spans), move))
            counts.append(len(members))
        return Inputs(
            Features(move(graphs.vertex_codes), move(graphs.vertex_values)),
            Features(move(graphs.edge_codes), move(graphs.edge_values)),
            cards,
            spanning_edges,
            wholes=move(pointers(counts[1:])[n - 1] + row_of[ptr[1:] - 1]),
        )
