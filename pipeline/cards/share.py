"""Plan a batch so that each colour class is computed once.

A message-passing layer gives equal states to vertices that colour refinement has not told apart.
So layer l needs one row for each class of round l, and reads the rows of round l - 1. The plan
says which, as sparse 0/1 matrices. `train.data.batch` reads it back in the order written here.
"""

from typing import Any, NamedTuple

import numpy as np

from pipeline.cards.compile import kernel
from pipeline.cards.deck import Deck, copy_run, draw_batch
from pipeline.cards.expand import Cards, expand_cards, marked_cards
from pipeline.cards.indices import accumulate, add_matrix, count_to, gather, rows_of_entries
from pipeline.cards.keys import mix, number_keys, pair
from pipeline.cards.refine import first_colours, mark_colours, refine_colours
from pipeline.graphs import Array, Graphs

# A literal 0 would make numba compile each kernel that it is passed to a second time.
ZERO: Any = np.int64(0)


class PlanOptions(NamedTuple):
    """What a model needs from a batch.

    Attributes:
        layers: rounds of refinement.
        cards: the most cards to draw for a graph.
        shared: merge the vertices of a colour class; otherwise each vertex is its own class.
        with_degree: start from colours that include the degree within the card.
        read_all_rounds: plan a readout of every round, not just the last.
        add_graph: add each graph itself as one more card, pooled apart from the others.
        mark: keep the vertices that a card leaves out, and mark them.
        backward: plan the transposed matrices too, for gradients.
    """

    layers: int
    cards: int
    shared: bool = True
    with_degree: bool = False
    read_all_rounds: bool = False
    add_graph: bool = False
    mark: bool = False
    backward: bool = True


class Plan(NamedTuple):
    """All index arrays end to end in one buffer, so that one copy moves them to a GPU.

    Attributes:
        indices: uint32, the arrays: four for each matrix, and then those with a number a class.
        lengths: int64, the length of each.
        matrices: how many matrices there are.
        vertex_rows: for each class of round 0, a vertex of the source `Graphs` with its features.
        edge_rows: for each distinct row of edge features, an edge that has it.
    """

    indices: Array
    lengths: Array
    matrices: int
    vertex_rows: Array
    edge_rows: Array


class _EdgeKinds(NamedTuple):
    """The distinct rows of edge features. They `matter` unless edges have no features at all."""

    matter: bool
    of_edge: Array
    number: int


@kernel
def plan_batch(
    source: Graphs, deck: Deck, rows: Array, salt: np.uint64, options: PlanOptions
) -> Plan:
    """Draw cards for the graphs at `rows`, expand them, refine their colours and plan the model."""
    graphs, drawn, vertex_keys, edge_keys = draw_batch(
        source, deck, rows, salt, options.cards, options.add_graph
    )
    none = np.empty(0, np.uint32)
    cards, marks = (
        marked_cards(graphs, drawn) if options.mark else (expand_cards(graphs, drawn), none)
    )
    kind_of_edge, edge_firsts = number_keys(edge_keys)
    has_edge_features = graphs.edge_codes.shape[1] + graphs.edge_values.shape[1] > 0
    edge_kinds = _EdgeKinds(has_edge_features, kind_of_edge, len(edge_firsts))
    card_of_vertex = rows_of_entries(cards.vertex_ptr)

    arrays = [none][:0]
    _add_pooling(arrays, drawn.card_ptr, options)
    colours = first_colours(cards, vertex_keys, options.with_degree)
    mark_colours(colours, marks)
    classes, members = _classes(colours, options.shared)
    first_members = gather(cards.parent_vertex, members)
    by_class = [gather(marks, members) if options.mark else none]
    for depth in range(options.layers + 1):
        if depth > 0:
            if options.shared:
                colours = refine_colours(cards, edge_keys, colours)
            previous, previous_count = classes, len(members)
            classes, members = _classes(colours, options.shared)
            _add_layer(arrays, cards, members, previous, previous_count, edge_kinds, options)
        _add_classes(by_class, cards, classes, members, options)
        if options.read_all_rounds or depth == options.layers:
            add_matrix(
                arrays, cards.vertex_ptr, card_of_vertex, classes, len(members), options.backward
            )
        else:
            add_matrix(arrays, none, none, none, ZERO, options.backward)

    matrices = len(arrays) // 4
    for array in by_class:
        arrays.append(array)
    lengths = np.empty(len(arrays), np.int64)
    for i, array in enumerate(arrays):
        lengths[i] = len(array)
    indices = np.empty(lengths.sum(), np.uint32)
    position = ZERO
    for array in arrays:
        copy_run(array, ZERO, indices, position, len(array))
        position += len(array)
    return Plan(
        indices,
        lengths,
        matrices,
        _source_rows(first_members, graphs.vertex_ptr, source.vertex_ptr, rows),
        _source_rows(edge_firsts, graphs.edge_ptr, source.edge_ptr, rows),
    )


@kernel
def _source_rows(ascending: Array, ptr: Array, source_ptr: Array, rows: Array) -> Array:
    """Rows of the taken graphs, in ascending order of graph, as rows of the source."""
    found = np.empty(len(ascending), np.int64)
    graph = 0
    for i, row in enumerate(ascending):
        while row >= ptr[graph + 1]:
            graph += 1
        found[i] = source_ptr[rows[graph]] + row - ptr[graph]
    return found


@kernel
def _classes(colours: Array, shared: bool) -> tuple[Array, Array]:
    """Each vertex's class, and one member of each class."""
    if shared:
        return number_keys(colours)
    vertices = count_to(len(colours))
    return vertices, vertices


@kernel
def _add_pooling(arrays: list[Array], card_ptr: Array, options: PlanOptions) -> None:
    """Append the matrix from cards to graphs; with `add_graph`, to two rows a graph."""
    step = 1 + options.add_graph
    ptr = np.zeros((len(card_ptr) - 1) * step + 1, np.uint32)
    for graph in range(1, len(card_ptr)):
        ptr[graph * step - options.add_graph] = card_ptr[graph] - options.add_graph
        ptr[graph * step] = card_ptr[graph]
    add_matrix(
        arrays, ptr, rows_of_entries(ptr), count_to(card_ptr[-1]), card_ptr[-1], options.backward
    )


@kernel
def _add_classes(
    arrays: list[Array], cards: Cards, classes: Array, members: Array, options: PlanOptions
) -> None:
    """Append each class's size and, if the model reads it, its degree."""
    sizes = np.zeros(len(members), np.uint32)
    for number in classes:
        sizes[number] += 1
    degrees = np.empty(len(members) * options.with_degree, np.uint32)
    for number in range(len(degrees)):
        degrees[number] = cards.arc_ptr[members[number] + 1] - cards.arc_ptr[members[number]]
    arrays.append(sizes)
    arrays.append(degrees)


@kernel
def _add_layer(
    arrays: list[Array],
    cards: Cards,
    members: Array,
    previous: Array,
    previous_count: int,
    edge_kinds: _EdgeKinds,
    options: PlanOptions,
) -> None:
    """Append the bipartite graph from the previous classes to those of `members`."""
    ptr = np.zeros(len(members) + 1, np.uint32)
    for number, member in enumerate(members):
        ptr[number + 1] = cards.arc_ptr[member + 1] - cards.arc_ptr[member]
    accumulate(ptr)
    receivers = rows_of_entries(ptr)
    arc_ptr, neighbour, parent_edge = cards.arc_ptr, cards.neighbour, cards.parent_edge
    keys = np.empty((len(receivers), 2), np.uint64)
    for entry, number in enumerate(receivers):
        arc = np.uint32(arc_ptr[members[number]] + entry - ptr[number])
        message = pair(edge_kinds.of_edge[parent_edge[arc]], previous[neighbour[arc]])
        keys[entry, 0], keys[entry, 1] = mix(message), message

    none = ptr[:0]
    if edge_kinds.matter:
        messages, firsts = number_keys(keys)
        sources, kinds = _unpair(keys, firsts)
        message_count = len(firsts)
    else:  # With no edge features, a message is its source class.
        messages, _ = _unpair(keys, count_to(len(keys)))
        sources, kinds, message_count = none, none, previous_count
    add_matrix(arrays, none, none, gather(previous, members), previous_count, options.backward)
    add_matrix(arrays, none, none, sources, previous_count, options.backward)
    add_matrix(arrays, none, none, kinds, edge_kinds.number, options.backward)
    add_matrix(arrays, ptr, receivers, messages, message_count, options.backward)


@kernel
def _unpair(keys: Array, rows: Array) -> tuple[Array, Array]:
    """The low and the high half of the second lane of these keys."""
    low, high = np.empty(len(rows), np.uint32), np.empty(len(rows), np.uint32)
    for i, row in enumerate(rows):
        low[i], high[i] = keys[row, 1], keys[row, 1] >> np.uint64(32)
    return low, high
