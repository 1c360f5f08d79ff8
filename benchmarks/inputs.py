"""The graphs that are timed, by name."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from benchmarks.measure import Bench
from pipeline import build_cache
from pipeline.store.reader import Dataset

FILES = {
    "molhiv": "ogb/ogbg_molhiv",
    "molesol": "ogb/ogbg_molesol",
    "PROTEINS": "tu/PROTEINS",
    "IMDB-BINARY": "tu/IMDB-BINARY",
}
CONTINUOUS = "continuous"


def _continuous_graphs(count: int = 640) -> Iterator[Any]:
    """20 to 40 vertices and a third of all edges, each with features of its own. A deleted vertex
    changes every other's state within two layers, so there is almost nothing to share."""
    import torch
    from torch_geometric.data import Data

    random = np.random.default_rng(0)
    for n in random.integers(20, 41, count):
        edges = torch.from_numpy(np.argwhere(np.triu(random.random((n, n)) < 1 / 3, 1))).T
        x, edge_attr, y = (
            torch.from_numpy(random.standard_normal(shape, np.float32))
            for shape in ((n, 8), (edges.shape[1], 4), (1, 1))
        )
        yield Data(x, torch.cat([edges, edges.flip(0)], dim=1), edge_attr.repeat(2, 1), y)


def stored(bench: Bench, name: str, k: str, cards: int) -> Dataset:
    source = _continuous_graphs() if name == CONTINUOUS else bench.data / FILES[name]
    return build_cache(source, bench.scratch / f"cards-{cards}", name=name, k=k, cards=cards)
