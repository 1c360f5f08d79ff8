"""From vertex sets to the subgraphs that they induce."""

from typing import NamedTuple

import numpy as np

from pipeline.cards.compile import kernel
from pipeline.cards.deck import Deck
from pipeline.graphs import Array, Graphs, owners

_DELETED = np.uint32(0xFFFFFFFF)


class Cards(NamedTuple):
    """C cards as one graph with N vertices and M arcs, in compressed sparse rows (all uint32).

    An edge is two arcs, and a self-loop one.

    Attributes:
        vertex_ptr: [C + 1]; card c owns vertices `vertex_ptr[c]:vertex_ptr[c + 1]`.
        parent_vertex: [N], each vertex's row in the parent `Graphs`.
        arc_ptr: [N + 1]; arcs `arc_ptr[v]:arc_ptr[v + 1]` end at vertex v.
        neighbour: [M], the vertex that each arc comes from.
        parent_edge: [M], each arc's row in the parent `Graphs`.
    """

    vertex_ptr: Array
    parent_vertex: Array
    arc_ptr: Array
    neighbour: Array
    parent_edge: Array


@kernel
def _adjacency(graphs: Graphs) -> tuple[Array, Array, Array]:
    """The parents' own `arc_ptr`, `neighbour` (local ids) and `parent_edge`."""
    ptr = np.zeros(graphs.vertex_ptr[-1] + 2, np.uint32)
    for graph in range(len(graphs.vertex_ptr) - 1):
        first = graphs.vertex_ptr[graph]
        for edge in range(graphs.edge_ptr[graph], graphs.edge_ptr[graph + 1]):
            u, v = graphs.edges[edge, 0], graphs.edges[edge, 1]
            ptr[first + u + 2] += 1
            ptr[first + v + 2] += u != v
    for vertex in range(2, len(ptr)):
        ptr[vertex] += ptr[vertex - 1]
    neighbour, parent_edge = np.empty(ptr[-1], np.uint32), np.empty(ptr[-1], np.uint32)
    for graph in range(len(graphs.vertex_ptr) - 1):
        first = graphs.vertex_ptr[graph]
        for edge in range(graphs.edge_ptr[graph], graphs.edge_ptr[graph + 1]):
            for end in range(1 + (graphs.edges[edge, 0] != graphs.edges[edge, 1])):
                cursor = first + graphs.edges[edge, end] + 1
                neighbour[ptr[cursor]], parent_edge[ptr[cursor]] = graphs.edges[edge, 1 - end], edge
                ptr[cursor] += 1
    return ptr[:-1], neighbour, parent_edge


@kernel
def expand_cards(graphs: Graphs, deck: Deck) -> Cards:
    """Every card of `deck`, with its vertices in the parent's order."""
    whole_ptr, whole_neighbour, whole_edge = _adjacency(graphs)
    most_vertices = most_arcs = 0
    for graph in range(len(graphs.vertex_ptr) - 1):
        count = deck.card_ptr[graph + 1] - deck.card_ptr[graph]
        most_vertices += count * (graphs.vertex_ptr[graph + 1] - graphs.vertex_ptr[graph])
        most_arcs += count * 2 * (graphs.edge_ptr[graph + 1] - graphs.edge_ptr[graph])
    vertex_ptr = np.zeros(deck.card_ptr[-1] + 1, np.uint32)
    parent_vertex = np.empty(most_vertices, np.uint32)
    arc_ptr = np.empty(most_vertices + 1, np.uint32)
    neighbour, parent_edge = np.empty(most_arcs, np.uint32), np.empty(most_arcs, np.uint32)
    position = np.empty(graphs.vertex_ptr[-1], np.uint32)

    vertices = arcs = byte = arc_ptr[0] = 0
    for graph in range(len(graphs.vertex_ptr) - 1):
        first = graphs.vertex_ptr[graph]
        n = graphs.vertex_ptr[graph + 1] - first
        for card in range(deck.card_ptr[graph], deck.card_ptr[graph + 1]):
            for v in range(n):
                position[v] = _DELETED
                if (deck.bits[byte + (v >> 3)] >> (v & 7)) & 1:
                    position[v], parent_vertex[vertices] = vertices, first + v
                    vertices += 1
            byte += (n + 7) >> 3
            vertex_ptr[card + 1] = vertices
            for vertex in range(vertex_ptr[card], vertex_ptr[card + 1]):
                parent = parent_vertex[vertex]
                for arc in range(whole_ptr[parent], whole_ptr[parent + 1]):
                    source = position[whole_neighbour[arc]]
                    neighbour[arcs], parent_edge[arcs] = source, whole_edge[arc]
                    arcs += source != _DELETED
                arc_ptr[vertex + 1] = arcs
    return Cards(
        vertex_ptr,
        parent_vertex[:vertices],
        arc_ptr[: vertices + 1],
        neighbour[:arcs],
        parent_edge[:arcs],
    )


@kernel
def marked_cards(graphs: Graphs, deck: Deck) -> tuple[Cards, Array]:
    """A whole copy of its graph for each card, and a 1 for each vertex that the card leaves out."""
    everything = np.full(len(deck.bits), 255, np.uint8)
    cards = expand_cards(graphs, Deck(deck.card_ptr, deck.byte_ptr, everything))
    marks, byte = np.empty(len(cards.parent_vertex), np.uint32), 0
    for card in range(deck.card_ptr[-1]):
        first = np.int64(cards.vertex_ptr[card])
        n = np.int64(cards.vertex_ptr[card + 1]) - first
        for v in range(n):
            marks[first + v] = 1 - ((deck.bits[byte + (v >> 3)] >> (v & 7)) & 1)
        byte += int(n + 7) >> 3
    return cards, marks


def cards_as_graphs(graphs: Graphs, deck: Deck) -> Graphs:
    """Each card as a graph of its own, with its parent's features."""
    cards = expand_cards(graphs, deck)
    target = owners(np.diff(cards.arc_ptr))
    once = np.flatnonzero(cards.neighbour <= target)
    first = np.repeat(cards.vertex_ptr[:-1], np.diff(cards.vertex_ptr))[target[once], None]
    vertices, edges = cards.parent_vertex, cards.parent_edge[once]
    return Graphs(
        cards.vertex_ptr.astype(np.int64),
        np.searchsorted(target[once], cards.vertex_ptr),
        (np.stack([cards.neighbour[once], target[once]], axis=1) - first).astype(np.int32),
        graphs.vertex_codes[vertices],
        graphs.vertex_values[vertices],
        graphs.edge_codes[edges],
        graphs.edge_values[edges],
    )
