"""Many graphs as a few flat arrays: the form in which every source yields them."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pipeline.errors import KdeckError
from pipeline.schema import Schema

Array = NDArray[Any]

MAX_CATEGORIES = 2**15 - 1


class Graphs(NamedTuple):
    """G undirected graphs with V vertices and E edges in all.

    The kernels index these arrays unchecked, so build them with `make_graphs`.

    Attributes:
        vertex_ptr: int64 [G + 1]; graph g owns vertex rows `vertex_ptr[g]:vertex_ptr[g + 1]`.
        edge_ptr: int64 [G + 1], likewise.
        edges: int32 [E, 2], each edge once, with vertex ids local to its graph.
        vertex_codes: int16 [V, categorical columns]; -1 is a category that training never saw.
        vertex_values: float32 [V, continuous columns].
        edge_codes: int16 [E, categorical columns].
        edge_values: float32 [E, continuous columns].
    """

    vertex_ptr: Array
    edge_ptr: Array
    edges: Array
    vertex_codes: Array
    vertex_values: Array
    edge_codes: Array
    edge_values: Array

    @property
    def size(self) -> int:
        return len(self.vertex_ptr) - 1

    @property
    def vertex_counts(self) -> Array:
        return np.diff(self.vertex_ptr)

    @property
    def edge_counts(self) -> Array:
        return np.diff(self.edge_ptr)


def pointers(counts: ArrayLike) -> Array:
    """Where each of consecutive runs of these lengths starts, and where the last one ends."""
    return np.concatenate([np.zeros(1, np.int64), np.cumsum(counts, dtype=np.int64)])


def owners(counts: Array) -> Array:
    """For each row of consecutive runs of these lengths, the run that holds it."""
    return np.repeat(np.arange(len(counts)), counts)


def rows_by_run(rows: Array, ptr: Array) -> list[Array]:
    """The ascending `rows` that fall in each of the runs that `ptr` bounds."""
    return np.split(rows, np.searchsorted(rows, ptr[1:-1]))


def budgeted_runs(costs: Array, budget: int, longest: int = 2**62) -> Iterator[tuple[int, int]]:
    """Cut items into the longest runs that keep to `budget`. A costlier item goes alone."""
    cumulative = pointers(costs)
    start = 0
    while start < len(costs):
        fitting = int(np.searchsorted(cumulative, cumulative[start] + budget, side="right")) - 1
        stop = max(start + 1, min(fitting, start + longest))
        yield start, stop
        start = stop


def make_graphs(
    vertex_counts: ArrayLike,
    edge_counts: ArrayLike,
    edges: ArrayLike,
    vertex_codes: ArrayLike | None = None,
    vertex_values: ArrayLike | None = None,
    edge_codes: ArrayLike | None = None,
    edge_values: ArrayLike | None = None,
    first_row: int = 0,
) -> Graphs:
    """Check the arrays against each other and cast them. Errors count graphs from `first_row`."""
    sizes, edge_counts = np.asarray(vertex_counts, np.int64), np.asarray(edge_counts, np.int64)
    edges = np.asarray(edges).reshape(-1, 2)
    if sizes.shape != edge_counts.shape or (edge_counts < 0).any():
        raise KdeckError("the edge counts do not match the graphs")
    if edge_counts.sum() != len(edges):
        raise KdeckError(f"the graphs list {edge_counts.sum()} edges, but there are {len(edges)}")
    if (sizes < 1).any():
        raise KdeckError(f"graph {first_row + np.argmax(sizes < 1)} has no vertices")
    outside = (edges < 0) | (edges >= np.repeat(sizes, edge_counts)[:, None])
    if outside.any():
        edge = np.argmax(outside.any(axis=1))
        graph = owners(edge_counts)[edge]
        raise KdeckError(
            f"graph {first_row + graph} has {sizes[graph]} vertices, "
            f"but an edge joins {edges[edge, 0]} and {edges[edge, 1]}"
        )
    return Graphs(
        pointers(sizes),
        pointers(edge_counts),
        np.array(edges, np.int32, order="C"),
        _codes(vertex_codes, int(sizes.sum()), "vertex"),
        _values(vertex_values, int(sizes.sum()), "vertex"),
        _codes(edge_codes, len(edges), "edge"),
        _values(edge_values, len(edges), "edge"),
    )


def _matrix(features: ArrayLike | None, rows: int, owner: str) -> Array:
    matrix = np.empty((rows, 0)) if features is None else np.asarray(features)
    if matrix.ndim != 2 or len(matrix) != rows:
        raise KdeckError(f"expected {rows} rows of {owner} features, found shape {matrix.shape}")
    return matrix


def _codes(features: ArrayLike | None, rows: int, owner: str) -> Array:
    codes = _matrix(features, rows, owner)
    if codes.size and not (codes.min() >= -1 and codes.max() < MAX_CATEGORIES):
        raise KdeckError(f"a categorical {owner} feature is outside 0 to {MAX_CATEGORIES - 1}")
    return np.array(codes, np.int16, order="C")


def _values(features: ArrayLike | None, rows: int, owner: str) -> Array:
    # Adding zero turns -0.0 into 0.0, so that equal values have equal bits.
    values = np.ascontiguousarray(_matrix(features, rows, owner), np.float32) + np.float32(0)
    if not np.isfinite(values).all():
        raise KdeckError(f"a continuous {owner} feature is NaN or infinite")
    return values


def check_schema(graphs: Graphs, schema: Schema) -> None:
    """Refuse features that a model built for `schema` could not embed."""
    for owner, codes, values, features in (
        ("vertex", graphs.vertex_codes, graphs.vertex_values, schema.vertex),
        ("edge", graphs.edge_codes, graphs.edge_values, schema.edge),
    ):
        if (codes.shape[1], values.shape[1]) != (len(features.categories), features.values):
            raise KdeckError(
                f"expected {len(features.categories)} categorical and {features.values} continuous "
                f"{owner} features, found {codes.shape[1]} and {values.shape[1]}"
            )
        outside = codes.view(np.uint16) >= np.array(features.categories, np.uint16)
        if outside.any():
            row, column = np.argwhere(outside)[0]
            raise KdeckError(
                f"{owner} feature {column} has the code {codes[row, column]}, "
                f"outside 0 to {features.categories[column] - 1}"
            )


def concatenate_graphs(parts: Sequence[Graphs]) -> Graphs:
    return Graphs(
        pointers(np.concatenate([part.vertex_counts for part in parts])),
        pointers(np.concatenate([part.edge_counts for part in parts])),
        *(np.concatenate(arrays) for arrays in zip(*(part[2:] for part in parts), strict=True)),
    )
