"""Keys for all the induced subgraphs of small graphs, by reconstruction from the bottom up."""

import numpy as np

from pipeline.cards.compile import kernel
from pipeline.cards.keys import feature_keys, mix
from pipeline.graphs import Array, Graphs


@kernel
def subset_keys(graphs: Graphs, subset_ptr: Array, subset_of_edge: Array) -> Array:
    """Row `subset_ptr[g] + mask` is the key of the vertices of graph g that are set in `mask`.

    A subset's key stands for the multiset of its cards' keys. One or two vertices have too few
    cards for that, so they also take in the vertex's features and the edges that span them.
    """
    vertex_keys = feature_keys(graphs.vertex_codes, graphs.vertex_values)
    edge_keys = feature_keys(graphs.edge_codes, graphs.edge_values)
    keys = np.zeros((subset_ptr[-1], 2), np.uint64)
    for lane in range(2):
        for edge, subset in enumerate(subset_of_edge):
            keys[subset, lane] += mix(edge_keys[edge, lane])
        for graph in range(len(subset_ptr) - 1):
            first, n = subset_ptr[graph], graphs.vertex_ptr[graph + 1] - graphs.vertex_ptr[graph]
            for v in range(n):
                keys[first + (1 << v), lane] += vertex_keys[graphs.vertex_ptr[graph] + v, lane]
            for mask in range(1, 1 << n):
                total = keys[first + mask, lane]
                for v in range(n):
                    if mask >> v & 1:
                        total += keys[first + (mask ^ (1 << v)), lane]
                keys[first + mask, lane] = mix(total)
    return keys
