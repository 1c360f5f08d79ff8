"""From windows of graphs to tensors, ahead of the model."""

import os
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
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
_MAX_COST = 2**26
# Handing work between threads costs about 0.1 ms, so small pieces go a few to a job.
_COST_A_JOB, _PIECES_A_JOB = 50_000, 8


class Deal(NamedTuple):
    """Which cards a batch gets: up to `cards` a graph, drawn with `salt`."""

    cards: int
    salt: np.uint64
    training: bool

    @classmethod
    def of(cls, cards: int | None, salt: np.uint64, training: bool) -> "Deal":
        return cls(cards or 2**62, salt, training)


class Piece(NamedTuple):
    """A batch of graphs, or as much of one as the vertex budget allows.

    Attributes:
        batch_labels: how many of the whole batch's targets are not missing.
    """

    inputs: Any
    targets: Tensor
    batch_labels: int
    ends_batch: bool


class _Cut(NamedTuple):
    batch: Array
    start: int
    stop: int
    cost: int


Collate = Callable[[Examples, Array, Deal, Move], Any]


@dataclass(frozen=True)
class Loader:
    collate: Collate
    device: torch.device
    vertex_budget: int | None
    threads: int | None = None

    def pieces(
        self, windows: Iterable[Window], batch_size: int, deal: Deal
    ) -> Generator[Piece, None, None]:
        threads = self.threads or max(1, (os.cpu_count() or 1) // _CORES_A_THREAD)
        jobs = (
            partial(self._assemble, examples, cuts, deal)
            for examples, rows in windows
            for cuts in _group(self._cuts(examples, rows, batch_size, deal))
        )
        for assembled in prefetch(jobs, threads, ahead=2 * threads):
            while assembled:
                yield assembled.pop(0)  # so that each piece is freed once it is used

    def _cuts(self, examples: Examples, rows: Array, batch_size: int, deal: Deal) -> Iterator[_Cut]:
        costs = _costs(examples, rows, deal)
        budget = min(self.vertex_budget or _MAX_COST, _MAX_COST)
        firsts = range(0, len(rows), batch_size)
        for first, total in zip(firsts, np.add.reduceat(costs, firsts).tolist(), strict=True):
            batch = slice(first, first + batch_size)
            if total <= budget:
                yield _Cut(rows[batch], 0, len(rows[batch]), total)
            else:
                runs = budgeted_runs(costs[batch], budget)
                yield from (_Cut(rows[batch], start, stop, budget) for start, stop in runs)

    def _assemble(self, examples: Examples, cuts: Sequence[_Cut], deal: Deal) -> list[Piece]:
        pieces = []
        for batch, start, stop, _ in cuts:
            targets = examples.targets[batch]
            inputs = self.collate(examples, batch[start:stop], deal, self._move)
            labels = targets.size - np.count_nonzero(np.isnan(targets))
            pieces.append(
                Piece(inputs, self._move(targets[start:stop]), int(labels), stop == len(batch))
            )
        return pieces

    def _move(self, array: Array) -> Tensor:
        tensor = torch.from_numpy(array)
        if self.device.type == "cpu":
            return tensor
        if self.device.type == "cuda":
            return tensor.pin_memory().to(self.device, non_blocking=True)
        return tensor.to(self.device)


def _costs(examples: Examples, rows: Array, deal: Deal) -> Array:
    """The vertices in each graph's cards, with the edges counted in."""
    graphs, deck, _ = examples
    vertices, edges, stored = (
        ptr[rows + 1] - ptr[rows] for ptr in (graphs.vertex_ptr, graphs.edge_ptr, deck.card_ptr)
    )
    cards = np.minimum(stored, deal.cards)
    costs = cards * (vertices + edges // _EDGES_A_VERTEX)
    if costs[worst := costs.argmax()] > _MAX_COST:
        raise KdeckError(
            f"{cards[worst]:,} cards of a graph with {vertices[worst]:,} vertices and "
            f"{edges[worst]:,} edges are too many for one batch (the limit is "
            f"{_MAX_COST:,} vertices). Lower train.cards and train.eval_cards"
        )
    return costs


def _group(cuts: Iterator[_Cut]) -> Iterator[list[_Cut]]:
    yield [next(cuts)]  # alone, so that the model starts at once
    group: list[_Cut] = []
    for cut in cuts:
        group.append(cut)
        if len(group) == _PIECES_A_JOB or sum(member.cost for member in group) >= _COST_A_JOB:
            yield group
            group = []
    if group:
        yield group
