"""Exact isomorphism types of cards, attributes included, from nauty's canonical labelling."""

import hashlib
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from threading import Lock

import numpy as np

from pipeline.cards.deck import Deck
from pipeline.cards.expand import cards_as_graphs
from pipeline.cards.keys import feature_keys
from pipeline.errors import KdeckError
from pipeline.graphs import Array, Graphs

TYPE_BYTES = 16

_NAUTY = Lock()  # it keeps its work in static memory


def card_types(graphs: Graphs, deck: Deck) -> Iterator[bytes]:
    """For each card, a digest that it shares with exactly the cards isomorphic to it."""
    cards = cards_as_graphs(graphs, deck)
    vertex_keys = feature_keys(cards.vertex_codes, cards.vertex_values)
    edge_keys = feature_keys(cards.edge_codes, cards.edge_values)
    edges = np.hstack([cards.edges.astype(np.uint64), edge_keys])
    spans = (pairwise(ptr.tolist()) for ptr in (cards.vertex_ptr, cards.edge_ptr))
    for (a, b), (c, d) in zip(*spans, strict=True):
        yield _type_of(vertex_keys[a:b].tobytes(), edges[c:d].tobytes())


@lru_cache(maxsize=2**17)
def _type_of(vertex_bytes: bytes, edge_bytes: bytes) -> bytes:
    try:
        import pynauty
    except ImportError:
        raise KdeckError("isomorphism types need pynauty (GPL): pip install pynauty") from None
    vertices: Array = np.frombuffer(vertex_bytes, np.uint64).reshape(-1, 2)
    edges = np.frombuffer(edge_bytes, np.uint64).reshape(-1, 4).tolist()
    # nauty colours only vertices, so each edge becomes a vertex between its ends.
    colours = [(0, *key) for key in vertices.tolist()] + [(1, *edge[2:]) for edge in edges]
    cells: dict[tuple[int, ...], set[int]] = {colour: set() for colour in sorted(colours)}
    for vertex, colour in enumerate(colours):
        cells[colour].add(vertex)
    adjacency = {len(vertices) + i: list({u, v}) for i, (u, v, _, _) in enumerate(edges)}
    graph = pynauty.Graph(
        len(colours), adjacency_dict=adjacency, vertex_coloring=list(cells.values())
    )
    with _NAUTY:
        certificate = pynauty.certificate(graph)
    return hashlib.sha256(repr(sorted(colours)).encode() + certificate).digest()[:TYPE_BYTES]
