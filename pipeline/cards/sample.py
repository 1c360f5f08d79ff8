"""Uniform samples of distinct cards."""

from collections.abc import Mapping
from decimal import Decimal

import numpy as np

from pipeline.cards.compile import kernel
from pipeline.cards.deck import Deck, make_deck
from pipeline.cards.keys import (
    LANE_A,
    LANE_B,
    absorb,
    feature_keys,
    graph_seeds,
    number_keys,
    random_below,
)
from pipeline.cards.size import CardSize
from pipeline.digest import digest_json
from pipeline.errors import KdeckError
from pipeline.graphs import Array, Graphs

MAX_CARDS_A_GRAPH = 1_000_000
MAX_BYTES_A_SHARD = 2**30

# A deck within this factor of the sample is walked whole: random draws would mostly repeat.
_WALK_FACTOR = 4


def sample_deck(graphs: Graphs, k: CardSize, cards: int | None, seed: int = 0) -> Deck:
    """`cards` distinct k-cards of each graph, or its whole deck if that is smaller or `cards` is
    None. A graph's cards depend on its own arrays and these arguments, never on its row."""
    vertex_counts = graphs.vertex_counts
    distinct, size_of, repeats = np.unique(vertex_counts, return_inverse=True, return_counts=True)
    sizes = distinct.tolist()
    check_deck_size(dict(zip(sizes, repeats.tolist(), strict=True)), k, cards)
    kept = np.array([k.vertices(n) for n in sizes], np.int64)[size_of]
    counts = np.array([k.cards_dealt(n, cards) for n in sizes], np.int64)[size_of]
    totals = np.array([min(k.deck_size(n), 2**62) for n in sizes], np.int64)[size_of]

    bits = np.zeros((counts * ((vertex_counts + 7) // 8)).sum(), np.uint8)
    deck = make_deck(vertex_counts, counts, bits)
    vertex_keys = feature_keys(graphs.vertex_codes, graphs.vertex_values)
    edge_keys = feature_keys(graphs.edge_codes, graphs.edge_values)
    seeds = graph_seeds(graphs, vertex_keys, edge_keys, make_salt("deck", seed, str(k)))
    _fill_deck(deck, vertex_counts, kept, totals, seeds)
    return deck


def make_salt(*words: str | int) -> np.uint64:
    return np.uint64(int(digest_json(words)[:16], 16))


def check_deck_size(
    graphs_by_size: Mapping[int, int], k: CardSize, cards: int | None, shards: int = 1
) -> None:
    """Refuse a deck past the limits, from the graphs' sizes alone."""
    dealt = {n: k.cards_dealt(n, cards) for n in graphs_by_size}
    stored_bytes = sum(dealt[n] * ((n + 7) // 8) * count for n, count in graphs_by_size.items())
    if max(dealt.values(), default=0) > MAX_CARDS_A_GRAPH or (
        stored_bytes > MAX_BYTES_A_SHARD * shards
    ):
        n = max(dealt, key=dealt.__getitem__)
        raise KdeckError(
            f"at k = {k}, a graph on {n} vertices would get {Decimal(dealt[n]):.3g} cards and the "
            f"deck would take {Decimal(stored_bytes):.3g} bytes. The limits are "
            f"{MAX_CARDS_A_GRAPH:,} cards a graph and 1 GiB a shard: ask for fewer cards"
        )


@kernel
def _fill_deck(deck: Deck, sizes: Array, kept: Array, totals: Array, seeds: Array) -> None:
    for graph, n in enumerate(sizes):
        count = deck.card_ptr[graph + 1] - deck.card_ptr[graph]
        cards = deck.bits[deck.byte_ptr[graph] : deck.byte_ptr[graph + 1]].reshape(count, -1)
        # Choose the kept vertices or the deleted ones, whichever are fewer.
        chosen = min(kept[graph], n - kept[graph])
        if totals[graph] <= _WALK_FACTOR * count:
            _walk_subsets(cards, n, chosen, totals[graph], seeds[graph])
        else:
            _draw_subsets(cards, n, chosen, seeds[graph])
        if chosen != kept[graph]:
            for card in range(count):
                for byte in range(cards.shape[1]):
                    cards[card, byte] ^= (1 << min(8, n - 8 * byte)) - 1


@kernel
def _set_bits(cards: Array, card: int, vertices: Array, count: int) -> None:
    for byte in range(cards.shape[1]):
        cards[card, byte] = 0
    for i in range(count):
        cards[card, vertices[i] >> 3] |= 1 << (vertices[i] & 7)


@kernel
def _walk_subsets(cards: Array, n: int, size: int, total: int, state: np.uint64) -> None:
    """Visit all subsets in lexicographic order, keeping a uniform selection."""
    subset = np.arange(size)
    filled = 0
    for visited in range(total):
        state, draw = random_below(state, total - visited)
        if draw < len(cards) - filled:
            _set_bits(cards, filled, subset, size)
            filled += 1
        last = size - 1
        while last >= 0 and subset[last] == n - size + last:
            last -= 1
        if last >= 0:
            subset[last] += 1
            for i in range(last + 1, size):
                subset[i] = subset[i - 1] + 1


@kernel
def _draw_subsets(cards: Array, n: int, size: int, state: np.uint64) -> None:
    """Draw subsets by partial Fisher-Yates shuffles, and draw again for those that repeat."""
    vertices = np.arange(n)
    keys = np.empty((len(cards), 2), np.uint64)
    numbers, firsts = np.zeros(len(cards), np.uint32), np.full(1, len(cards), np.uint32)
    while True:
        for card in range(len(cards)):
            if firsts[numbers[card]] == card:
                continue
            for i in range(size):
                state, step = random_below(state, n - i)
                vertices[i], vertices[i + step] = vertices[i + step], vertices[i]
            _set_bits(cards, card, vertices, size)
            a, b = LANE_A, LANE_B
            for byte in range(cards.shape[1]):
                a, b = absorb(a, b, np.uint64(cards[card, byte]))
            keys[card, 0], keys[card, 1] = a, b
        numbers, firsts = number_keys(keys)
        if len(firsts) == len(cards):
            return
