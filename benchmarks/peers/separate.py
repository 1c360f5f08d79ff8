"""The baseline for `separate` at n-1: networkx's WL hash of every card.

Run as `python -m benchmarks.peers.separate GRAPH6_FILE`.
"""

import sys

import networkx as nx


def deck_hash(graph: nx.Graph) -> tuple[str, ...]:
    hashes = []
    for vertex in graph:
        card = graph.copy()  # a view would be slower to walk
        card.remove_node(vertex)
        hashes.append(nx.weisfeiler_lehman_graph_hash(card))
    return tuple(sorted(hashes))


if __name__ == "__main__":
    print(len(set(map(deck_hash, nx.read_graph6(sys.argv[1])))), file=sys.stderr)
