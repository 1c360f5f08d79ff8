"""128-bit keys for features and graphs, and the numbering of equal keys.

A key is a row of two uint64 lanes, hashed independently. Two different things among a billion
share a key with a probability near 10^-20.
"""

import numpy as np

from pipeline.cards.compile import kernel
from pipeline.graphs import Array, Graphs

LANE_A = np.uint64(0x9E3779B97F4A7C15)
LANE_B = np.uint64(0xD1B54A32D192ED03)
_FREE = np.uint32(0xFFFFFFFF)


@kernel
def mix(x: np.uint64) -> np.uint64:
    """SplitMix64's output function: a bijection in which every bit affects every other."""
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> np.uint64(31))


@kernel
def absorb(a: np.uint64, b: np.uint64, word: np.uint64) -> tuple[np.uint64, np.uint64]:
    """The key (a, b), extended by one word."""
    return mix(a + LANE_A + word), mix(b + LANE_B + word)


@kernel
def feature_keys(codes: Array, values: Array) -> Array:
    """A key for each row of features."""
    keys = np.empty((len(codes), 2), np.uint64)
    for row in range(len(codes)):
        a, b = LANE_A, LANE_B
        for column in range(codes.shape[1]):
            a, b = absorb(a, b, np.uint64(codes[row, column]))
        for column in range(values.shape[1]):
            a, b = absorb(a, b, np.uint64(np.float32(values[row, column]).view(np.uint32)))
        keys[row, 0], keys[row, 1] = a, b
    return keys


@kernel
def graph_seeds(graphs: Graphs, vertex_keys: Array, edge_keys: Array, salt: np.uint64) -> Array:
    """A random seed for each graph that depends on its own arrays and `salt` alone."""
    seeds = np.empty(len(graphs.vertex_ptr) - 1, np.uint64)
    for graph in range(len(seeds)):
        seed = mix(salt + LANE_A)
        for vertex in range(graphs.vertex_ptr[graph], graphs.vertex_ptr[graph + 1]):
            seed = mix(seed + vertex_keys[vertex, 0])
        for edge in range(graphs.edge_ptr[graph], graphs.edge_ptr[graph + 1]):
            ends = pair(graphs.edges[edge, 0], graphs.edges[edge, 1])
            seed = mix(seed + edge_keys[edge, 0] + ends)
        seeds[graph] = seed
    return seeds


@kernel
def pair(high: int, low: int) -> np.uint64:
    """Two 32-bit numbers as one word."""
    return (np.uint64(high) << np.uint64(32)) | np.uint64(low)


@kernel
def random_below(state: np.uint64, bound: int) -> tuple[np.uint64, int]:
    """One step of SplitMix64: the next state, and a uniform integer in [0, bound)."""
    state += LANE_A
    return state, np.int64(mix(state) % np.uint64(bound))  # type: ignore[return-value]


@kernel
def number_keys(keys: Array) -> tuple[Array, Array]:
    """Number the distinct keys in order of appearance.

    Returns each row's number, and each number's first row.
    """
    slots = 16
    while slots < 3 * len(keys):
        slots *= 2
    mask = np.uint64(slots - 1)
    table = np.full(slots, _FREE, np.uint32)
    numbers = np.empty(len(keys), np.uint32)
    firsts = np.empty(len(keys), np.uint32)
    count = 0
    for row in range(len(keys)):
        a, b = keys[row, 0], keys[row, 1]
        slot = a & mask
        # Whether a key is new cannot be predicted, so nothing branches on it: a free slot,
        # which is above every row, reads as this row.
        first = min(table[slot], np.uint32(row))
        while (keys[first, 0] ^ a) | (keys[first, 1] ^ b):
            slot = (slot + np.uint64(1)) & mask
            first = min(table[slot], np.uint32(row))
        table[slot], firsts[np.uint32(count)], numbers[row] = first, row, count
        numbers[row] = numbers[first]
        count += first == row
    return numbers, firsts[:count]
