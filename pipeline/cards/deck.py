"""Cards as vertex sets, and the selection of graphs and cards from flat arrays."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pipeline.cards.compile import kernel
from pipeline.cards.keys import feature_keys, graph_seeds, random_below
from pipeline.errors import KdeckError
from pipeline.graphs import Array, Graphs, pointers


class Deck(NamedTuple):
    """The cards of G graphs. A card of a graph on n vertices is ⌈n / 8⌉ bytes, in which bit
    `v % 8` of byte `v // 8` says whether it keeps vertex v.

    Attributes:
        card_ptr: int64 [G + 1]; graph g has `card_ptr[g + 1] - card_ptr[g]` cards.
        byte_ptr: int64 [G + 1]; they lie one after another in `bits[byte_ptr[g]:byte_ptr[g + 1]]`.
        bits: uint8 [bytes].
    """

    card_ptr: Array
    byte_ptr: Array
    bits: Array

    @property
    def card_counts(self) -> Array:
        return np.diff(self.card_ptr)

    def masks(self, row: int, n: int) -> Array:
        """bool [cards, n]: which vertices each card of a graph on n vertices keeps."""
        bits = self.bits[self.byte_ptr[row] : self.byte_ptr[row + 1]].reshape(-1, (n + 7) // 8)
        return np.unpackbits(bits, axis=1, count=n, bitorder="little").astype(bool)


def make_deck(vertex_counts: Array, card_counts: Array, bits: Array) -> Deck:
    """Check that the cards fit graphs of these sizes."""
    if card_counts.shape != vertex_counts.shape or (card_counts < 1).any():
        raise KdeckError("the card counts do not match the graphs")
    byte_ptr = pointers(card_counts * ((vertex_counts + 7) // 8))
    if bits.shape != (byte_ptr[-1],):
        raise KdeckError("the cards do not match the sizes of the graphs")
    return Deck(pointers(card_counts), byte_ptr, np.ascontiguousarray(bits, np.uint8))


def concatenate_decks(parts: Sequence[Deck]) -> Deck:
    return Deck(
        pointers(np.concatenate([part.card_counts for part in parts])),
        pointers(np.concatenate([np.diff(part.byte_ptr) for part in parts])),
        np.concatenate([part.bits for part in parts]),
    )


@kernel
def _take_pointers(ptr: Array, rows: Array) -> Array:
    taken = np.zeros(len(rows) + 1, np.int64)
    for i, row in enumerate(rows):
        taken[i + 1] = taken[i] + ptr[row + 1] - ptr[row]
    return taken


@kernel
def copy_run(source: Array, start: int, target: Array, position: int, length: int) -> None:
    # numba's slice assignment is slower to run, and much slower to compile.
    origin, destination = source[start : start + length], target[position : position + length]
    for i in range(length):
        destination[i] = origin[i]


@kernel
def _take_runs(matrix: Array, ptr: Array, rows: Array, taken_ptr: Array) -> Array:
    width = matrix.shape[1]
    taken = np.empty((taken_ptr[-1], width), matrix.dtype)
    source, target = matrix.ravel(), taken.ravel()
    for i, row in enumerate(rows):
        length = (ptr[row + 1] - ptr[row]) * width
        copy_run(source, ptr[row] * width, target, taken_ptr[i] * width, length)
    return taken


@kernel
def take_graphs(graphs: Graphs, rows: Array) -> Graphs:
    """The graphs at `rows` (int64, in range), in that order."""
    vertex_ptr = _take_pointers(graphs.vertex_ptr, rows)
    edge_ptr = _take_pointers(graphs.edge_ptr, rows)
    return Graphs(
        vertex_ptr,
        edge_ptr,
        _take_runs(graphs.edges, graphs.edge_ptr, rows, edge_ptr),
        _take_runs(graphs.vertex_codes, graphs.vertex_ptr, rows, vertex_ptr),
        _take_runs(graphs.vertex_values, graphs.vertex_ptr, rows, vertex_ptr),
        _take_runs(graphs.edge_codes, graphs.edge_ptr, rows, edge_ptr),
        _take_runs(graphs.edge_values, graphs.edge_ptr, rows, edge_ptr),
    )


@kernel
def take_deck(deck: Deck, rows: Array) -> Deck:
    """The cards of the graphs at `rows`."""
    byte_ptr = _take_pointers(deck.byte_ptr, rows)
    bits = _take_runs(deck.bits.reshape(len(deck.bits), 1), deck.byte_ptr, rows, byte_ptr)
    return Deck(_take_pointers(deck.card_ptr, rows), byte_ptr, bits.ravel())


@kernel
def draw_cards(deck: Deck, rows: Array, seeds: Array, limit: int, add_graph: bool) -> Deck:
    """At most `limit` of the stored cards of each graph at `rows`, uniformly drawn.

    With `add_graph`, each graph's last card is the graph itself.
    """
    card_ptr, byte_ptr = np.zeros(len(rows) + 1, np.int64), np.zeros(len(rows) + 1, np.int64)
    for i, row in enumerate(rows):
        stored = deck.card_ptr[row + 1] - deck.card_ptr[row]
        width = (deck.byte_ptr[row + 1] - deck.byte_ptr[row]) // stored
        count = min(stored, limit) + add_graph
        card_ptr[i + 1], byte_ptr[i + 1] = card_ptr[i] + count, byte_ptr[i] + count * width
    bits = np.full(byte_ptr[-1], 255, np.uint8)
    for i, row in enumerate(rows):
        stored = deck.card_ptr[row + 1] - deck.card_ptr[row]
        width = (deck.byte_ptr[row + 1] - deck.byte_ptr[row]) // stored
        wanted, state, position = min(stored, limit), seeds[i], byte_ptr[i]
        for card in range(stored):
            # Selection sampling (Knuth's Algorithm S).
            state, draw = random_below(state, stored - card)
            if draw < wanted:
                copy_run(deck.bits, deck.byte_ptr[row] + card * width, bits, position, width)
                wanted, position = wanted - 1, position + width
    return Deck(card_ptr, byte_ptr, bits)


@kernel
def draw_batch(
    source: Graphs, deck: Deck, rows: Array, salt: np.uint64, limit: int, add_graph: bool
) -> tuple[Graphs, Deck, Array, Array]:
    """The graphs at `rows`, their cards, and the keys of their vertex and edge features.

    The draw depends on `salt` and the graph itself, never on its row or its batch.
    """
    graphs = take_graphs(source, rows)
    vertex_keys = feature_keys(graphs.vertex_codes, graphs.vertex_values)
    edge_keys = feature_keys(graphs.edge_codes, graphs.edge_values)
    seeds = graph_seeds(graphs, vertex_keys, edge_keys, salt)
    return graphs, draw_cards(deck, rows, seeds, limit, add_graph), vertex_keys, edge_keys
