"""networkx graphs as a source."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pipeline.errors import KdeckError
from pipeline.graphs import Array
from pipeline.sources.general import RawFeatures, normalise
from pipeline.sources.options import SourceOptions
from pipeline.sources.source import Source, source_in_memory
from pipeline.sources.tasks import task_of_array


def networkx_source(
    graphs: Iterable[Any],
    options: SourceOptions,
    labels: ArrayLike | None = None,
    split: Array | None = None,
) -> Source:
    """Vertices keep the order of `graph.nodes`. Every attribute is a feature: integers, booleans
    and text are categorical, and floats continuous. Labels default to `graph.graph["y"]`."""
    vertex_counts, edge_counts, edges, own_labels = [], [], [], []
    vertex_data: list[Mapping[str, Any]] = []
    edge_data: list[Mapping[str, Any]] = []
    for graph in graphs:
        position = {vertex: i for i, vertex in enumerate(graph)}
        listed = list(graph.edges(data=True))
        vertex_counts.append(len(position))
        edge_counts.append(len(listed))
        edges += [(position[u], position[v]) for u, v, _ in listed]
        vertex_data += graph.nodes.values()
        edge_data += [data for _, _, data in listed]
        own_labels += [graph.graph["y"]] if "y" in graph.graph else []
    flat, schema = normalise(
        np.array(vertex_counts),
        np.array(edge_counts),
        np.array(edges, np.int64),
        _features(vertex_data, "vertex"),
        _features(edge_data, "edge"),
        options.features,
    )
    labels = (own_labels or None) if labels is None else labels
    task, targets = task_of_array(
        None if labels is None else np.asarray(labels), flat.size, options
    )
    return source_in_memory(flat, targets, schema, task, options, split)


def _features(items: Sequence[Mapping[str, Any]], owner: str) -> RawFeatures:
    labels, values = [], []
    for key in sorted({key for item in items for key in item}, key=str):
        try:
            column = np.array([item[key] for item in items]).reshape(len(items), -1)
        except (KeyError, ValueError):
            raise KdeckError(f"every {owner} must have '{key}', with one shape, or none") from None
        if column.dtype.kind == "f":
            values.append(column)
        else:
            labels += list(column.T.astype(np.int64 if column.dtype.kind in "biu" else str))
    return RawFeatures(labels, np.hstack(values) if values else None)
