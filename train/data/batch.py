"""A batch of cards, as the colour classes of each round and the maps between them."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from pipeline.cards.share import Plan
from pipeline.graphs import Array, Graphs, pointers
from train.data.sparse import SparseMatrix

Move = Callable[[Array], Tensor]


class Features(NamedTuple):
    """Distinct rows of features: int16 [rows, categorical] and float32 [rows, continuous]."""

    codes: Tensor
    values: Tensor


class Census(NamedTuple):
    """How much each class counts in the statistics of a batch.

    Attributes:
        shares: [C], the fraction of the cards' vertices that are in each class.
        real: [C, 1], zero for the rows of padding; None if the batch has none.
        varies: 1 if the cards have more than one vertex, else 0.
        unbias: the factor from the vertices' variance to its unbiased estimate.
    """

    shares: Tensor
    real: Tensor | None
    varies: Tensor
    unbias: Tensor


class Classes(NamedTuple):
    """The C colour classes of one round.

    Attributes:
        degrees: [C], their degree within their card; planned only for models that read it.
        readout: [cards, C], each card's vertices; planned only for the rounds that are read.
    """

    census: Census
    degrees: Tensor
    readout: SparseMatrix


class Layer(NamedTuple):
    """The bipartite graph from the P classes of one round to the C of the next.

    Its U distinct messages are pairs of a source class and edge features. With no edge features,
    the messages are the P classes themselves, and `source` and `edge` are empty.

    Attributes:
        own: [C, P], the class that each class came from.
        source: [U, P], each message's sender.
        edge: [U, distinct edge features].
        incoming: [C, U], the messages that one member of each class receives.
    """

    own: SparseMatrix
    source: SparseMatrix
    edge: SparseMatrix
    incoming: SparseMatrix
    before: Classes
    after: Classes


class CardBatch(NamedTuple):
    """Attributes:
    vertices: the features of each class of round 0.
    marks: 1 for those of them that are marked; planned only for models that mark.
    edges: the distinct edge features.
    pooling: [graphs, cards], or [2 * graphs, cards] where each graph follows its deck.
    """

    vertices: Features
    marks: Tensor
    edges: Features
    first: Classes
    layers: list[Layer]
    pooling: SparseMatrix


class PackedBatch(NamedTuple):
    """A `CardBatch` in five tensors, which are few to copy. See `pipeline.cards.share.Plan`."""

    indices: Tensor
    vertices: Features
    edges: Features
    lengths: bytes
    matrices: int
    padded: bool

    @classmethod
    def of(cls, plan: Plan, graphs: Graphs, padded: bool, move: Move) -> "PackedBatch":
        def features(codes: Array, values: Array, rows: Array) -> Features:
            if not len(codes):  # no edge anywhere, so these rows are all padding
                codes, values = (np.zeros((1, a.shape[1]), a.dtype) for a in (codes, values))
            return Features(move(codes[rows]), move(values[rows]))

        return cls(
            move(plan.indices.view(np.int32)),
            features(graphs.vertex_codes, graphs.vertex_values, plan.vertex_rows),
            features(graphs.edge_codes, graphs.edge_values, plan.edge_rows),
            plan.lengths.tobytes(),
            plan.matrices,
            padded,
        )

    def unpack(self, dtype: torch.dtype) -> CardBatch:
        arrays = self.indices.split_with_sizes(np.frombuffer(self.lengths, np.int64).tolist())
        matrices = (SparseMatrix(*arrays[4 * i : 4 * i + 4]) for i in range(self.matrices))
        marks, *by_class = arrays[4 * self.matrices :]
        count = by_class[0].sum().to(dtype)
        varies, unbias = (count > 1).to(dtype), count / (count - 1).clamp(min=1)

        def classes(sizes: Tensor, degrees: Tensor) -> Classes:
            real = (sizes > 0).unsqueeze(1) if self.padded else None
            return Classes(Census(sizes / count, real, varies, unbias), degrees, next(matrices))

        pooling = next(matrices)
        first = before = classes(*by_class[:2])
        layers = []
        for sizes, degrees in zip(by_class[2::2], by_class[3::2], strict=True):
            own, source, edge, incoming = islice(matrices, 4)
            layers.append(Layer(own, source, edge, incoming, before, classes(sizes, degrees)))
            before = layers[-1].after
        return CardBatch(self.vertices, marks, self.edges, first, layers, pooling)


def sparse_matrix(rows: Array, columns: Array, height: int, width: int, move: Move) -> SparseMatrix:
    """The matrix with a 1 at each (row, column), for models that plan their batches in numpy."""

    def compress(major: Array, minor: Array, length: int) -> Iterator[Tensor]:
        yield move(pointers(np.bincount(major, minlength=length)))
        yield move(minor[np.argsort(major, kind="stable")].astype(np.int64))

    return SparseMatrix(*compress(rows, columns, height), *compress(columns, rows, width))
