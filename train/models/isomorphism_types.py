"""The k-Reconstruction Neural Network."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from pipeline.canonical import TYPE_BYTES, card_types
from pipeline.cards.deck import draw_batch
from pipeline.cards.size import CardSize
from pipeline.errors import KdeckError
from pipeline.graphs import Array, owners
from pipeline.progress import progress
from pipeline.schema import Schema
from pipeline.store.reader import Examples
from train.config import ModelConfig
from train.data.batch import Move, sparse_matrix
from train.data.loader import Deal
from train.data.sparse import SparseMatrix
from train.data.stream import Stream
from train.models.base import GraphModel
from train.models.deep_sets import DeepSets

MAX_CARD_VERTICES = 64
MAX_CARDS = 500_000
_GRAPHS_AT_ONCE = 64


class Inputs(NamedTuple):
    """The batch's distinct `types`, and the matrix from those to its graphs."""

    types: Tensor
    pooling: SparseMatrix


class IsomorphismTypes(GraphModel):
    """Cotta, Morris and Ribeiro 2021: rho(mean over cards of phi(h(card))), where h is a learned
    vector for each isomorphism type among the training cards, and zero for any other."""

    types: Tensor

    def __init__(self, config: ModelConfig, k: CardSize, schema: Schema, outputs: int) -> None:
        super().__init__(config, k, schema, outputs)
        if config.join_graph or config.pooling != "mean":
            raise KdeckError("model.kind=types takes neither join_graph nor the scaled sum")
        self.deep_sets = DeepSets.of(config, config.width, outputs)
        self._set_types(torch.empty(0, TYPE_BYTES, dtype=torch.uint8))

    def _set_types(self, types: Tensor) -> None:
        self.register_buffer("types", types)
        self.embedding = nn.Embedding(1 + len(types), self.config.width, padding_idx=0)
        self._rows = {key.tobytes(): row for row, key in enumerate(types.numpy(), start=1)}

    def _load_from_state_dict(self, state: dict[str, Tensor], prefix: str, *rest: Any) -> None:
        if not len(self.types):
            self._set_types(state[f"{prefix}types"])
        super()._load_from_state_dict(state, prefix, *rest)

    def check_size(self, n: int) -> None:
        if (k := self.k.vertices(n)) > MAX_CARD_VERTICES:
            raise KdeckError(
                f"a graph on {n} vertices has cards of {k}, and labelling one canonically compares "
                f"{k * (k - 1) // 2:,} pairs at each step of a search that can be exponential. The "
                f"limit is {MAX_CARD_VERTICES} vertices a card: use a fixed k, or model.kind=gnn"
            )

    def prepare(self, stream: Stream) -> None:
        if (cards := stream.deck.card_count if stream.deck else len(stream.dataset)) > MAX_CARDS:
            raise KdeckError(
                f"{cards:,} cards would each be labelled canonically, and could each need a vector "
                f"({cards * self.config.width:,} weights). The limit is {MAX_CARDS:,} cards"
            )
        types: set[bytes] = set()
        for examples, rows in stream.in_order("train"):
            for start in progress(range(0, len(rows), _GRAPHS_AT_ONCE), desc="Labelling cards"):
                graphs, deck, _ = examples.take(rows[start : start + _GRAPHS_AT_ONCE])
                types.update(card_types(graphs, deck))
        packed = torch.frombuffer(bytearray(b"".join(sorted(types))), dtype=torch.uint8)
        self._set_types(packed.view(-1, TYPE_BYTES))

    def embed(self, inputs: Inputs) -> Tensor:
        return self.deep_sets.pool(self.embedding(inputs.types), inputs.pooling)

    def collate(self, examples: Examples, rows: Array, deal: Deal, move: Move) -> Inputs:
        graphs, deck, _, _ = draw_batch(
            examples.graphs, examples.deck, rows, deal.salt, deal.cards, False
        )
        found = [self._rows.get(key, 0) for key in card_types(graphs, deck)]
        types, columns = np.unique(found, return_inverse=True)
        pooling = sparse_matrix(owners(deck.card_counts), columns, len(rows), len(types), move)
        return Inputs(move(types), pooling)
