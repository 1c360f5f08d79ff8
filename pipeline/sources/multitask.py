"""The graph-level tasks of Corso et al. 2020: connectedness, diameter and spectral radius."""

import math
import random
import re
from pathlib import Path
from typing import Any

import numpy as np

from pipeline.graphs import Array, make_graphs
from pipeline.schema import Schema, Task
from pipeline.sources.options import SourceOptions
from pipeline.sources.source import Source, source_in_memory
from pipeline.splits import TEST, TRAIN, VALID

DESCRIPTION = "multitask (generated); multitask-N has N training graphs"
OPTIONS = ()

_NAME = re.compile(r"multitask(?:-([1-9][0-9]{1,5}))?")
_TRAINING_GRAPHS = 5120
_SHARES = {"random": 4, "preferential": 4, "tree": 3, "caterpillar": 2, "lobster": 2}
_SHARES |= dict.fromkeys(("grid", "caveman", "ladder", "path", "star"), 1)
_MOVED_SHARE = 0.1


def name_of(options: SourceOptions) -> str | None:
    return options.dataset if _NAME.fullmatch(options.dataset) else None


def inputs(options: SourceOptions) -> list[Path]:
    return []


def read(options: SourceOptions) -> Source:
    training = int(_NAME.findall(options.dataset)[0] or _TRAINING_GRAPHS)
    split = np.repeat([TRAIN, VALID, TEST], [training, training // 8, training // 8])
    generator = random.Random(0)
    matrices = [_adjacency(generator) for _ in split]
    edges = [np.argwhere(np.triu(matrix)) for matrix in matrices]
    graphs = make_graphs(list(map(len, matrices)), list(map(len, edges)), np.concatenate(edges))
    targets = np.array([_properties(matrix) for matrix in matrices])
    targets /= targets[:training].max(axis=0)
    names = ("connected", "diameter", "spectral_radius")
    task = Task(kind="regression", metric="logmse", targets=names)
    return source_in_memory(graphs, targets, Schema(), task, options, split)


def _adjacency(generator: random.Random) -> Array:
    import networkx as nx

    (family,) = generator.choices(list(_SHARES), list(_SHARES.values()))
    matrix = np.triu(nx.to_numpy_array(_family(family, generator.randint(15, 24), generator)))
    present, absent = np.argwhere(matrix), np.argwhere(np.triu(1 - matrix, 1))
    moved = min(sum(generator.random() < _MOVED_SHARE for _ in present), len(absent))
    for pairs, value in ((present, 0), (absent, 1)):
        matrix[*pairs[generator.sample(range(len(pairs)), moved)].T] = value
    order = generator.sample(range(len(matrix)), len(matrix))
    return (matrix + matrix.T)[np.ix_(order, order)]


def _family(name: str, n: int, generator: random.Random) -> Any:
    import networkx as nx

    rows = max(d for d in range(1, math.isqrt(n) + 1) if n % d == 0)
    if name in ("caterpillar", "lobster"):
        # A spine with leaves; a lobster's leaves have leaves of their own.
        spine = generator.randint(2, n - 2)
        legs = n if name == "caterpillar" else generator.randint(spine + 1, n - 1)
        graph = nx.path_graph(spine)
        graph.add_edges_from((v, generator.randrange(spine)) for v in range(spine, legs))
        graph.add_edges_from((v, generator.randrange(spine, legs)) for v in range(legs, n))
        return graph
    return {
        "random": lambda: nx.gnp_random_graph(n, generator.random(), generator),
        "preferential": lambda: nx.barabasi_albert_graph(n, generator.randint(1, n - 1), generator),
        "tree": lambda: nx.random_labeled_tree(n, seed=generator),
        "grid": lambda: nx.grid_2d_graph(rows, n // rows),
        "caveman": lambda: nx.caveman_graph(rows, n // rows),
        "ladder": lambda: nx.grid_2d_graph(n, 2).subgraph([divmod(v, 2) for v in range(n)]),
        "path": lambda: nx.path_graph(n),
        "star": lambda: nx.star_graph(n - 1),
    }[name]()


def _properties(matrix: Array) -> tuple[float, float, float]:
    """The diameter of a disconnected graph is its longest finite distance."""
    from scipy.sparse.csgraph import shortest_path

    distances = shortest_path(matrix, unweighted=True)
    finite = np.isfinite(distances)
    return finite.all(), distances[finite].max(), np.linalg.eigvalsh(matrix)[-1]
