"""From windows of graphs to the tensors of each step, ahead of the model."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from pipeline.errors import KdeckError
from pipeline.graphs import Array, budgeted_runs
from pipeline.store.reader import Examples
from train.data.batch import Move
from train.data.prefetch import prefetch
from train.data.stream import Window

_EDGES_A_VERTEX = 4
_CORES_A_THREAD = 4
# The plan's indices are int32, and a round has up to two arcs an edge.
_MAX_BATCH_COST = 2**26
_ALL_CARDS = 2**62


class Deal(NamedTuple):
    """Which cards a batch gets: up to `cards` a graph, drawn with `salt`."""

    cards: int
    salt: np.uint64
    training: bool

    @classmethod
    def of(cls, cards: int | None, salt: np.uint64, training: bool) -> "Deal":
        return cls(cards or _ALL_CARDS, salt, training)


class Step(NamedTuple):
    """One batch of graphs, in as many pieces as the vertex budget calls for.

    Attributes:
        pieces: each one's model inputs and targets.
        labels: how many targets are not missing.
    """

    pieces: list[tuple[Any, Tensor]]
    labels: int


Collate = Callable[[Examples, Array, Deal, Move], Any]


@dataclass(frozen=True)
class Loader:
    collate: Collate
    device: torch.device
    vertex_budget: int | None
    threads: int | None = None

    def steps(self, windows: Iterable[Window], batch_size: int, deal: Deal) -> Iterator[Step]:
        threads = self.threads or max(1, (os.cpu_count() or 1) // _CORES_A_THREAD)
        jobs = (
            partial(self.step, examples, rows[start : start + batch_size], deal)
            for examples, rows in windows
            for start in range(0, len(rows), batch_size)
        )
        return prefetch(jobs, threads, ahead=2 * threads)

    def step(self, examples: Examples, rows: Array, deal: Deal) -> Step:
        targets = examples.targets[rows]
        pieces = [
            (
                self.collate(examples, rows[start:stop], deal, self._move),
                self._move(targets[start:stop]),
            )
            for start, stop in self._pieces(examples, rows, deal)
        ]
        return Step(pieces, labels=int(targets.size - np.isnan(targets).sum()))

    def _pieces(self, examples: Examples, rows: Array, deal: Deal) -> Iterable[tuple[int, int]]:
        graphs, deck, _ = examples
        vertices, edges, stored = (
            ptr[rows + 1] - ptr[rows] for ptr in (graphs.vertex_ptr, graphs.edge_ptr, deck.card_ptr)
        )
        cards = np.minimum(stored, deal.cards)
        costs = cards * (vertices + edges // _EDGES_A_VERTEX)
        budget = min(self.vertex_budget or _MAX_BATCH_COST, _MAX_BATCH_COST)
        if costs.sum() <= budget:
            return [(0, len(rows))]
        if costs[worst := costs.argmax()] > _MAX_BATCH_COST:
            raise KdeckError(
                f"{cards[worst]:,} cards of a graph with {vertices[worst]:,} vertices and "
                f"{edges[worst]:,} edges are too many for one batch (the limit is "
                f"{_MAX_BATCH_COST:,} vertices). Lower train.cards and train.eval_cards"
            )
        return budgeted_runs(costs, budget)

    def _move(self, array: Array) -> Tensor:
        tensor = torch.from_numpy(array)
        if self.device.type == "cpu":
            return tensor
        if self.device.type == "cuda":
            return tensor.pin_memory().to(self.device, non_blocking=True)
        return tensor.to(self.device)
