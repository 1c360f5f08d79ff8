"""A batch of cards, as the colour classes of each round and the maps between them."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
from torch import Tensor

from pipeline.cards.share import PlanOptions, plan_batch
from pipeline.graphs import Array, pointers
from pipeline.store.reader import Examples
from train.data.sparse import SparseMatrix

Move = Callable[[Array], Tensor]


class Features(NamedTuple):
    """Distinct rows of features: int16 [rows, categorical] and float32 [rows, continuous]."""

    codes: Tensor
    values: Tensor


class Classes(NamedTuple):
    """The C colour classes of one round.

    Attributes:
        sizes: [C], how many of the cards' vertices are in each class.
        degrees: [C], their degree within their card; planned only for models that read it.
        readout: [cards, C], each card's vertices; planned only for the rounds that are read.
    """

    sizes: Tensor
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
    edges: the distinct edge features.
    pooling: [graphs, cards], or [2 * graphs, cards] where each graph follows its deck.
    vertex_count: of all cards together.
    """

    vertices: Features
    edges: Features
    first: Classes
    layers: list[Layer]
    pooling: SparseMatrix
    vertex_count: int


def assemble(
    examples: Examples, rows: Array, salt: np.uint64, options: PlanOptions, move: Move
) -> CardBatch:
    graphs = examples.graphs
    plan = plan_batch(graphs, examples.deck, rows, salt, options)
    arrays = _split(move(plan.indices.view(np.int32)), plan.lengths.tolist())
    pooling = _matrix(arrays)
    first = before = _classes(arrays)
    layers = []
    for _ in range(options.layers):
        own, source, edge, incoming = (_matrix(arrays) for _ in range(4))
        after = _classes(arrays)
        layers.append(Layer(own, source, edge, incoming, before, after))
        before = after
    vertices, edges = plan.vertex_rows, plan.edge_rows
    return CardBatch(
        Features(move(graphs.vertex_codes[vertices]), move(graphs.vertex_values[vertices])),
        Features(move(graphs.edge_codes[edges]), move(graphs.edge_values[edges])),
        first,
        layers,
        pooling,
        vertex_count=before.readout.index.shape[0],
    )


def sparse_matrix(rows: Array, columns: Array, height: int, width: int, move: Move) -> SparseMatrix:
    """The matrix with a 1 at each (row, column), for models that plan their batches in numpy."""

    def compress(major: Array, minor: Array, length: int) -> Iterator[Tensor]:
        yield move(pointers(np.bincount(major, minlength=length)))
        yield move(minor[np.argsort(major, kind="stable")].astype(np.int64))

    return SparseMatrix(*compress(rows, columns, height), *compress(columns, rows, width))


def _split(indices: Tensor, lengths: list[int]) -> Iterator[Tensor]:
    """Views of the buffer. A third of them are empty, and those can all be the same one."""
    views, empty = iter(indices.split_with_sizes([n for n in lengths if n])), indices[:0]
    return iter([next(views) if length else empty for length in lengths])


def _matrix(arrays: Iterator[Tensor]) -> SparseMatrix:
    return SparseMatrix(*islice(arrays, 4))


def _classes(arrays: Iterator[Tensor]) -> Classes:
    return Classes(next(arrays), next(arrays), _matrix(arrays))
