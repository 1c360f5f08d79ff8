"""What colour refinement can see of a graph's deck, as one key."""

import numpy as np

from pipeline.cards.compile import kernel
from pipeline.cards.deck import Deck
from pipeline.cards.expand import expand_cards
from pipeline.cards.keys import feature_keys, mix, number_keys
from pipeline.cards.refine import first_colours, refine_colours
from pipeline.graphs import Array, Graphs


@kernel
def deck_signatures(graphs: Graphs, deck: Deck, rounds: int) -> Array:
    """Equal keys for graphs whose cards have the same multiset of colour histograms.

    Each card stops after `rounds`, or one round after its colours are stable. That round's
    colours fix all later ones, and cards that refinement confuses stop together.
    """
    cards = expand_cards(graphs, deck)
    edge_keys = feature_keys(graphs.edge_codes, graphs.edge_values)
    colours = first_colours(cards, feature_keys(graphs.vertex_codes, graphs.vertex_values), False)
    signatures = np.zeros((len(deck.card_ptr) - 1, 2), np.uint64)
    class_counts = np.zeros(deck.card_ptr[-1], np.int64)  # -1 once a card has stopped
    for depth in range(rounds + 1):
        for graph in range(len(signatures)):
            for card in range(deck.card_ptr[graph], deck.card_ptr[graph + 1]):
                if class_counts[card] < 0:
                    continue
                own = colours[cards.vertex_ptr[card] : cards.vertex_ptr[card + 1]]
                count = len(number_keys(own)[1])
                if count == class_counts[card] or depth == rounds:
                    signatures[graph, 0] += mix(own[:, 0].sum())
                    signatures[graph, 1] += mix(own[:, 1].sum())
                    count = -1
                class_counts[card] = count
        if class_counts.max() < 0:
            break
        colours = refine_colours(cards, edge_keys, colours)
    return signatures
