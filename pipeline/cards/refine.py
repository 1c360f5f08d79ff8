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
def mark_colours(colours: Array, marks: Array) -> None:
    for vertex, mark in enumerate(marks):
        a, b = absorb(colours[vertex, 0], colours[vertex, 1], np.uint64(mark))
        colours[vertex, 0], colours[vertex, 1] = a, b


@kernel
def refine_colours(cards: Cards, edge_keys: Array, colours: Array) -> Array:
    """One round: a vertex's new colour stands for its own colour and the multiset of
    (neighbour's colour, edge features). Summing their products makes order irrelevant."""
    # Differences of running sums need no inner loop, whose length the CPU would mispredict.
    running = np.empty((len(cards.neighbour) + 1, 2), np.uint64)
    a = b = running[0, 0] = running[0, 1] = np.uint64(0)
    for arc in range(len(cards.neighbour)):
        source, edge = cards.neighbour[arc], cards.parent_edge[arc]
        a += colours[source, 0] * (edge_keys[edge, 0] | _ODD)
        b += colours[source, 1] * (edge_keys[edge, 1] | _ODD)
        running[arc + 1, 0], running[arc + 1, 1] = a, b
    refined = np.empty_like(colours)
    for vertex in range(len(colours)):
        start, stop = cards.arc_ptr[vertex], cards.arc_ptr[vertex + 1]
        refined[vertex, 0] = mix(colours[vertex, 0] + LANE_A + running[stop, 0] - running[start, 0])
        refined[vertex, 1] = mix(colours[vertex, 1] + LANE_B + running[stop, 1] - running[start, 1])
    return refined
