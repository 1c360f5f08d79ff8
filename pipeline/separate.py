"""Which graphs a GNN can tell apart, on the graph itself or on a whole deck.

A message-passing GNN of R layers separates at most what R rounds of colour refinement do, and GIN
can separate exactly that (Xu et al. 2019). At k = n this is the Weisfeiler-Leman test.
"""

from dataclasses import dataclass
from decimal import Decimal
from functools import partial

import numpy as np

from pipeline.cards.deck import take_graphs
from pipeline.cards.keys import number_keys
from pipeline.cards.sample import sample_deck
from pipeline.cards.signature import deck_signatures
from pipeline.cards.size import CardSize
from pipeline.errors import KdeckError
from pipeline.graphs import Array, Graphs, budgeted_runs
from pipeline.progress import progress
from pipeline.workers import Workers

MAX_WORK_A_GRAPH, MAX_WORK = 10**8, 10**10
_WORK_A_TASK = 2**17
_EXAMPLES = 10


@dataclass(frozen=True)
class Separation:
    """Attributes:
    classes: groups of graphs that cannot be told apart, lone graphs included.
    conflicting_pairs: unseparated pairs whose labels differ, which no model of this kind can fit.
    conflicts: a few such pairs, as rows of the source.
    """

    k: str
    rounds: int | None
    graphs: int
    classes: int
    unseparated_pairs: int
    conflicting_pairs: int
    conflicts: list[tuple[int, int]]


def equivalence_classes(graphs: Graphs, k: CardSize, rounds: int | None = None) -> Array:
    """The same number for graphs that refinement of their whole k-decks cannot tell apart."""
    sizes = graphs.vertex_counts.tolist()
    deck_sizes = {n: k.deck_size(n) for n in set(sizes)}
    work = [
        deck_sizes[n] * (n + m) for n, m in zip(sizes, graphs.edge_counts.tolist(), strict=True)
    ]
    if max(work) > MAX_WORK_A_GRAPH or sum(work) > MAX_WORK:
        raise KdeckError(
            f"the whole decks at k = {k} hold {Decimal(sum(work)):.3g} vertices and edges, up to "
            f"{Decimal(max(work)):.3g} in one graph's. The limits are {MAX_WORK:.0e} and "
            f"{MAX_WORK_A_GRAPH:.0e}: choose a k nearer to n"
        )

    def signatures(start: int, stop: int) -> Array:
        part = take_graphs(graphs, np.arange(start, stop))
        stable = max(sizes) + 1
        return deck_signatures(
            part, sample_deck(part, k, None), stable if rounds is None else min(rounds, stable)
        )

    tasks = [partial(signatures, *run) for run in budgeted_runs(np.array(work), _WORK_A_TASK)]
    keys = progress(Workers().run(tasks), total=len(tasks), desc=f"Refining at k = {k}")
    return number_keys(np.concatenate(list(keys)))[0]


def separate(
    graphs: Graphs, targets: Array, rows: Array, k: CardSize, rounds: int | None = None
) -> Separation:
    classes = equivalence_classes(graphs, k, rounds)
    sizes = np.bincount(classes)
    order = np.argsort(classes, kind="stable")
    ends = np.cumsum(sizes)
    conflicting, examples = 0, []
    for number in np.flatnonzero(sizes > 1) if targets.shape[1] else ():
        members = order[ends[number] - sizes[number] : ends[number]]
        count, pair = _conflicts(targets[members])
        conflicting += count
        examples += [(int(rows[members[pair[0]]]), int(rows[members[pair[1]]]))] if count else []
    pairs = int((sizes * (sizes - 1) // 2).sum())
    return Separation(
        str(k), rounds, graphs.size, len(sizes), pairs, conflicting, examples[:_EXAMPLES]
    )


def _conflicts(targets: Array) -> tuple[int, tuple[int, int]]:
    """How many pairs of rows differ in a label that both have, and one such pair."""
    filled = np.nan_to_num(targets, nan=np.inf)
    _, firsts, counts = np.unique(filled, axis=0, return_index=True, return_counts=True)
    total, pair = 0, (0, 0)
    for i, first in enumerate(firsts):
        differ = np.flatnonzero((np.abs(targets[firsts[:i]] - targets[first]) > 0).any(axis=1))
        if len(differ):
            total, pair = total + int(counts[i] * counts[differ].sum()), (firsts[differ[0]], first)
    return total, pair
