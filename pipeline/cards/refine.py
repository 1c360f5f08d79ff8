"""Colour refinement (1-WL). A colour is a key, so colours from different calls compare."""

import numpy as np

from pipeline.cards.compile import kernel
from pipeline.cards.expand import Cards
from pipeline.cards.keys import LANE_A, LANE_B, absorb, mix
from pipeline.graphs import Array

_ODD = np.uint64(1)


@kernel
def first_colours(cards: Cards, vertex_keys: Array, with_degree: bool) -> Array:
    """Each vertex's features, and optionally its degree within its card."""
    colours = np.empty((len(cards.parent_vertex), 2), np.uint64)
    for vertex, parent in enumerate(cards.parent_vertex):
        a, b = vertex_keys[parent, 0], vertex_keys[parent, 1]
        if with_degree:
            a, b = absorb(a, b, np.uint64(cards.arc_ptr[vertex + 1] - cards.arc_ptr[vertex]))
        colours[vertex, 0], colours[vertex, 1] = a, b
    return colours


@kernel
def refine_colours(
    cards: Cards, edge_keys: Array, colours: Array, refined: Array, start: int, stop: int
) -> None:
    """One round for vertices `start:stop`: a vertex's `refined` colour stands for its own colour
    and the multiset of (neighbour's colour, edge features). Summing makes order irrelevant."""
    arc_ptr, neighbour, parent_edge = cards.arc_ptr, cards.neighbour, cards.parent_edge
    for vertex in range(np.uint32(start), np.uint32(stop)):
        a, b = mix(colours[vertex, 0] + LANE_A), mix(colours[vertex, 1] + LANE_B)
        for arc in range(arc_ptr[vertex], arc_ptr[vertex + 1]):
            source, edge = neighbour[arc], parent_edge[arc]
            a += colours[source, 0] * (edge_keys[edge, 0] | _ODD)
            b += colours[source, 1] * (edge_keys[edge, 1] | _ODD)
        refined[vertex, 0], refined[vertex, 1] = mix(a), mix(b)
