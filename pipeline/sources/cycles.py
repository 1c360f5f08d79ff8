"""Cycle detection: does a cubic graph hold a cycle of exactly this length?

Half the graphs are uniformly random ones that do. The rest are rewired until they do not. All
have the same vertices, edges and degrees, so neither counts nor 1-WL can tell them apart.
"""

import re
from pathlib import Path

import numpy as np

from pipeline.cards.compile import kernel
from pipeline.cards.keys import random_below
from pipeline.cards.sample import make_salt
from pipeline.graphs import Array, make_graphs
from pipeline.schema import Schema, Task
from pipeline.sources.options import SourceOptions
from pipeline.sources.source import Source, source_in_memory

DESCRIPTION = "cycles4, cycles6 or cycles8 (generated); cycles4-N has N training graphs"
OPTIONS = ()

_NAME = re.compile(r"cycles([468])(?:-([1-9][0-9]{1,5}))?")
_VERTICES = {4: 36, 6: 56, 8: 72}
_TRAINING_GRAPHS = 10_000


def name_of(options: SourceOptions) -> str | None:
    return options.dataset if _NAME.fullmatch(options.dataset) else None


def inputs(options: SourceOptions) -> list[Path]:
    return []


def read(options: SourceOptions) -> Source:
    length, training = (int(part or _TRAINING_GRAPHS) for part in _NAME.findall(options.dataset)[0])
    n, labels = _VERTICES[length], np.arange(training * 5 // 8 * 2) % 2
    edges = []
    for row, label in enumerate(labels):
        neighbours = _generate(n, length, bool(label), make_salt("cycles", length, row))
        arcs = np.stack([np.repeat(np.arange(n), 3), np.sort(neighbours).ravel()], axis=1)
        edges.append(arcs[arcs[:, 0] < arcs[:, 1]])
    graphs = make_graphs([n] * len(labels), [3 * n // 2] * len(labels), edges)
    task = Task(kind="binary", metric="acc", targets=("has_cycle",), classes=(("0", "1"),))
    return source_in_memory(graphs, labels[:, None].astype(np.float32), Schema(), task, options)


@kernel
def _generate(n: int, length: int, with_cycle: bool, state: np.uint64) -> Array:
    """Each vertex's three neighbours."""
    state, neighbours = _random_cubic(n, state)
    while _arc_on_cycle(neighbours, length, 0) < 0:
        state, neighbours = _random_cubic(n, state)
    while not with_cycle:
        state, start = random_below(state, 3 * n)
        arc = _arc_on_cycle(neighbours, length, start)
        if arc < 0:
            break
        state, other = random_below(state, 3 * n)
        _try_swap(neighbours, length, arc, other)
    return neighbours


@kernel
def _try_swap(neighbours: Array, length: int, arc: int, other: int) -> None:
    """Cross two edges over, unless that makes more cycles, a loop or a double edge."""
    a, b = arc // 3, neighbours[arc // 3, arc % 3]
    c, d = other // 3, neighbours[other // 3, other % 3]
    if a == c or b == d or _joined(neighbours, a, c) or _joined(neighbours, b, d):
        return
    before = _cycles_on(neighbours, a, b, length) + _cycles_on(neighbours, c, d, length)
    _swap(neighbours, a, b, c, d)
    if _cycles_on(neighbours, a, c, length) + _cycles_on(neighbours, b, d, length) > before:
        _swap(neighbours, a, c, b, d)


@kernel
def _random_cubic(n: int, state: np.uint64) -> tuple[np.uint64, Array]:
    """Pair three stubs a vertex at random, until there is no loop or double edge."""
    stubs, neighbours = np.arange(3 * n), np.empty((n, 3), np.int64)
    simple = False
    while not simple:
        for i in range(3 * n):
            state, step = random_below(state, 3 * n - i)
            stubs[i], stubs[i + step] = stubs[i + step], stubs[i]
        for i in range(3 * n):
            neighbours[stubs[i] // 3, stubs[i] % 3] = stubs[i ^ 1] // 3
        simple = True
        for vertex in range(n):
            x, y, z = neighbours[vertex]  # a loop, too, lists one neighbour twice
            simple &= x != y and y != z and x != z
    return state, neighbours


@kernel
def _joined(neighbours: Array, u: int, v: int) -> bool:
    return neighbours[u, 0] == v or neighbours[u, 1] == v or neighbours[u, 2] == v


@kernel
def _swap(neighbours: Array, a: int, b: int, c: int, d: int) -> None:
    """Replace the edges ab and cd by ac and bd."""
    for vertex, old, new in ((a, b, c), (b, a, d), (c, d, a), (d, c, b)):
        neighbours[vertex, np.argmax(neighbours[vertex] == old)] = new


@kernel
def _arc_on_cycle(neighbours: Array, length: int, start: int) -> int:
    for step in range(neighbours.size):
        arc = (start + step) % neighbours.size
        if _cycles_on(neighbours, arc // 3, neighbours[arc // 3, arc % 3], length):
            return arc
    return -1


@kernel
def _cycles_on(neighbours: Array, u: int, v: int, length: int) -> int:
    """How many cycles of this length use the edge uv, by depth-first search."""
    path, tried = np.full(length, u), np.zeros(length, np.int64)
    path[1], depth, count = v, 1, 0
    while depth > 0:
        if tried[depth] == 3:
            depth -= 1
            continue
        step = neighbours[path[depth], tried[depth]]
        tried[depth] += 1
        if depth == length - 1:
            count += step == u
            continue
        visited = False
        for i in range(depth):
            visited |= path[i] == step
        if not visited:
            depth += 1
            path[depth], tried[depth] = step, 0
    return count
