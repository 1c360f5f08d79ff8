"""Graphs with any labels and any list of edges, brought into the stored form."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pipeline.errors import KdeckError
from pipeline.graphs import MAX_CATEGORIES, Array, Graphs, make_graphs, owners, pointers
from pipeline.progress import log
from pipeline.schema import Features, Schema
from pipeline.sources.options import FeatureChoice


@dataclass(frozen=True)
class RawFeatures:
    """Columns of integer or text `labels`, and a matrix of continuous `values`."""

    labels: list[Array]
    values: Array | None = None


def normalise(
    vertex_counts: Array,
    edge_counts: Array,
    edges: Array,
    vertex: RawFeatures,
    edge: RawFeatures,
    choice: FeatureChoice = "all",
) -> tuple[Graphs, Schema]:
    """Number the labels from 0 in sorted order, and make the graphs undirected.

    An edge in either direction joins both ends. Edges with the same ends and the same features
    are one edge; with different features they stay parallel. A self-loop stays, and makes its
    vertex its own neighbour once.
    """
    if choice == "degree":
        vertex = edge = RawFeatures([])
    elif choice == "labels":
        vertex, edge = RawFeatures(vertex.labels), RawFeatures(edge.labels)
    vertex_codes, vertex_features = _encode(vertex, "vertex")
    edge_codes, edge_features = _encode(edge, "edge")
    graphs = _merge_edges(
        make_graphs(
            vertex_counts, edge_counts, edges, vertex_codes, vertex.values, edge_codes, edge.values
        )
    )
    if choice != "degree":
        return graphs, Schema(vertex=vertex_features, edge=edge_features)
    ends = graphs.edges + np.repeat(graphs.vertex_ptr[:-1], graphs.edge_counts)[:, None]
    arcs = np.concatenate([ends[:, 0], ends[ends[:, 0] != ends[:, 1], 1]])
    degrees = np.bincount(arcs, minlength=graphs.vertex_ptr[-1])
    codes, features = _encode(RawFeatures([degrees]), "vertex")
    graphs = graphs._replace(vertex_codes=np.array(codes, np.int16))
    return graphs, Schema(encoding="degree", vertex=features)


def _encode(raw: RawFeatures, owner: str) -> tuple[Array | None, Features]:
    numbered = [np.unique(column, return_inverse=True) for column in raw.labels]
    if any(len(words) > MAX_CATEGORIES for words, _ in numbered):
        raise KdeckError(
            f"a categorical {owner} feature has over {MAX_CATEGORIES:,} values. "
            "Leave it out, or give it as floating-point numbers"
        )
    features = Features(
        categories=tuple(max(1, len(words)) for words, _ in numbered),
        values=0 if raw.values is None else raw.values.shape[1],
        vocabulary=tuple(tuple(words.tolist()) for words, _ in numbered),
    )
    return np.stack([codes for _, codes in numbered], axis=1) if numbered else None, features


def _merge_edges(graphs: Graphs) -> Graphs:
    owner, ends = owners(graphs.edge_counts), np.sort(graphs.edges, axis=1)
    columns = [owner, *ends.T, *graphs.edge_codes.T, *graphs.edge_values.T]
    order = np.lexsort(columns[::-1])
    repeats = np.logical_and.reduce([column[order[1:]] == column[order[:-1]] for column in columns])
    kept = np.delete(order, np.flatnonzero(repeats) + 1)
    return graphs._replace(
        edge_ptr=pointers(np.bincount(owner[kept], minlength=graphs.size)),
        edges=ends[kept],
        edge_codes=graphs.edge_codes[kept],
        edge_values=graphs.edge_values[kept],
    )


def recode(graphs: Graphs, own: Schema, wanted: Schema) -> Graphs:
    """Give graphs the codes of another dataset. A label that it never had becomes -1."""
    if own == wanted:
        return graphs
    if own.encoding == "ogb" != wanted.encoding:
        raise KdeckError("the model was not trained on molecules, so it cannot take them")
    recoded: dict[str, Any] = {}
    for owner, have, want in (
        ("vertex", own.vertex, wanted.vertex),
        ("edge", own.edge, wanted.edge),
    ):
        layouts = [(len(features.categories), features.values) for features in (have, want)]
        if owner == "edge" and not len(graphs.edges):
            recoded["edge_codes"] = np.empty((0, layouts[1][0]), np.int16)
            recoded["edge_values"] = np.empty((0, layouts[1][1]), np.float32)
            continue
        if layouts[0] != layouts[1]:
            raise KdeckError(
                "the model was trained on {} categorical and {} continuous {} features, but this "
                "input has {} and {}".format(*layouts[1], owner, *layouts[0])
            )
        codes = recoded[f"{owner}_codes"] = getattr(graphs, f"{owner}_codes").copy()
        for column in range(codes.shape[1]):
            code_of = {word: code for code, word in enumerate(want.words(column))}
            table = np.array([code_of.get(word, -1) for word in have.words(column)], np.int16)
            codes[:, column] = table[codes[:, column]]
        if (unseen := (codes < 0).any(axis=1)).any() and wanted.encoding == "ogb":
            raise KdeckError(f"these {owner} features are not OGB's. Give the molecules as SMILES")
        if unseen.any():
            log.warning(
                "%d of %d %s rows have a category that is new to the model",
                unseen.sum(),
                len(codes),
                owner,
            )
    return graphs._replace(**recoded)
