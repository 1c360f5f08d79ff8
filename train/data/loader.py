"""From windows of graphs to tensors, ahead of the model."""

import os
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from pipeline.cards.sample import make_salt
from pipeline.errors import KdeckError
from pipeline.graphs import Array, budgeted_runs
from pipeline.store.reader import Examples
from train.data.batch import Move
from train.data.prefetch import prefetch
from train.data.shapes import Shapes
from train.data.stream import Window
from train.data.transfer import Transfer
from train.ranks import Ranks

_EDGES_A_VERTEX = 4
_CORES_A_THREAD = 4
_ALL_CARDS = 2**62
# One graph's cards are never split, so this bounds the memory of a piece.
_MAX_COST = 2**22
_COST_TO_SCORE = 32_000
# Handing work between threads costs about 0.1 ms, so small pieces go a few to a job.
_COST_A_JOB, _PIECES_A_JOB = 50_000, 8


class Deal(NamedTuple):
    """Which cards a batch gets: up to `cards` a graph, drawn with `salt`.

    A batch that comes in one piece is padded to one of `shapes`, if they are given.
    """

    cards: int
    salt: np.uint64
    training: bool
    shapes: Shapes | None = None

    @classmethod
    def for_training(
        cls, cards: int | None, seed: int, epoch: int, shapes: Shapes | None = None
    ) -> "Deal":
        return cls(cards or _ALL_CARDS, make_salt("train", seed, epoch), True, shapes)

    @classmethod
    def for_evaluation(cls, cards: int | None) -> "Deal":
        return cls(cards or _ALL_CARDS, make_salt("evaluate"), False)


class Piece(NamedTuple):
    """A batch of graphs, or as much of one as the vertex budget allows.

    Attributes:
        inputs: None if this rank has none of the batch's graphs.
        batch_labels: how many of the whole batch's targets are not missing.
    """

    inputs: Any
    targets: Tensor
    batch_labels: Tensor
    ends_batch: bool


class _Cut(NamedTuple):
    batch: Array
    rows: Array
    ends_batch: bool
    cost: int
    whole: bool = False


Collate = Callable[[Examples, Array, Deal, Move], Any]


@dataclass(frozen=True)
class Loader:
    collate: Collate
    device: torch.device
    vertex_budget: int | None
    threads: int | None = None
    ranks: Ranks = field(default_factory=Ranks)
    overlap: bool = False

    def for_scoring(self) -> "Loader":
        """Where the cuts change no result, a CPU is faster with pieces small enough to reuse
        their memory."""
        if self.device.type != "cpu":
            return self
        return replace(self, vertex_budget=min(self.vertex_budget or _MAX_COST, _COST_TO_SCORE))

    def pieces(
        self, windows: Iterable[Window], batch_size: int, deal: Deal
    ) -> Generator[Piece, None, None]:
        threads = self.threads or max(
            1, (os.cpu_count() or 1) // _CORES_A_THREAD // self.ranks.count
        )
        jobs = (
            partial(self._assemble, examples, cuts, deal, Transfer(self.device, self.overlap))
            for examples, rows in windows
            for cuts in _group(self._cuts(examples, rows, batch_size, deal))
        )
        for assembled, transfer in prefetch(jobs, threads, ahead=2 * threads):
            transfer.hand_over()
            while assembled:
                yield assembled.pop(0)  # so that each piece is freed once it is used

    def whole_batches(
        self, examples: Examples, rows: Array, batch_size: int, deal: Deal
    ) -> list[Array]:
        """This rank's rows of each batch that it gets in one piece."""
        cuts = self._cuts(examples, rows, batch_size, deal)
        return [cut.rows for cut in cuts if cut.whole and len(cut.rows)]

    def _cuts(self, examples: Examples, rows: Array, batch_size: int, deal: Deal) -> Iterator[_Cut]:
        costs = _costs(examples, rows, deal)
        budget = min(self.vertex_budget or _MAX_COST, _MAX_COST)
        firsts = range(0, len(rows), batch_size)
        for first, total in zip(firsts, np.add.reduceat(costs, firsts).tolist(), strict=True):
            batch = rows[first : first + batch_size]
            share = slice(first + self.ranks.rank, first + batch_size, self.ranks.count)
            own = rows[share]
            if total <= budget or not len(own):
                yield _Cut(batch, own, True, total // self.ranks.count, whole=True)
            else:
                for start, stop in budgeted_runs(costs[share], budget):
                    yield _Cut(batch, own[start:stop], stop == len(own), budget)

    def _assemble(
        self, examples: Examples, cuts: Sequence[_Cut], deal: Deal, transfer: Transfer
    ) -> tuple[list[Piece], Transfer]:
        def piece(batch: Array, rows: Array, ends_batch: bool, _: int, whole: bool) -> Piece:
            dealt = deal if whole else deal._replace(shapes=None)
            return Piece(
                self.collate(examples, rows, dealt, transfer.move) if len(rows) else None,
                transfer.move(examples.targets[rows]),
                transfer.move(np.array(np.count_nonzero(~np.isnan(examples.targets[batch])))),
                ends_batch,
            )

        with transfer.sending():
            return [piece(*cut) for cut in cuts], transfer


def _costs(examples: Examples, rows: Array, deal: Deal) -> Array:
    """The vertices in each graph's cards, with the edges counted in."""
    graphs, deck, _ = examples
    vertices, edges, stored = (
        ptr[rows + 1] - ptr[rows] for ptr in (graphs.vertex_ptr, graphs.edge_ptr, deck.card_ptr)
    )
    return checked_costs(np.minimum(stored, deal.cards), vertices, edges)


def checked_costs(cards: Array, vertices: Array, edges: Array) -> Array:
    costs = cards * (vertices + edges // _EDGES_A_VERTEX)
    if costs[worst := costs.argmax()] > _MAX_COST:
        raise KdeckError(
            f"{cards[worst]:,} cards of a graph on {vertices[worst]:,} vertices hold "
            f"{costs[worst]:,} vertices, with {_EDGES_A_VERTEX} edges counted as one. The limit "
            f"for one graph is {_MAX_COST:,}: lower train.cards and train.eval_cards"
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
