"""The TU format (Morris et al. 2020): text files NAME_A.txt, NAME_graph_indicator.txt and so on."""

import os
from pathlib import Path

import numpy as np

from pipeline.errors import KdeckError
from pipeline.graphs import Array, pointers
from pipeline.sources.download import fetch_and_unpack
from pipeline.sources.general import RawFeatures, normalise
from pipeline.sources.number_file import NumberFile
from pipeline.sources.options import SourceOptions
from pipeline.sources.source import Source, source_in_memory
from pipeline.sources.tasks import task_of_array

DESCRIPTION = "a TU set, such as MUTAG, tu:NAME for any other, or its folder"
OPTIONS = ("features", "task")

_URL = "https://www.chrsmrrs.com/graphkerneldatasets"
# Known without the prefix, so that a typing mistake starts no download.
_NAMES = (
    *("MUTAG", "PTC_MR", "PROTEINS", "NCI1", "NCI109", "ENZYMES", "DD", "COLLAB"),
    *("IMDB-BINARY", "IMDB-MULTI", "REDDIT-BINARY", "REDDIT-MULTI-5K"),
)
_PARTS = [
    f"{owner}_{kind}" for owner in ("node", "edge", "graph") for kind in ("labels", "attributes")
]


def _folder(options: SourceOptions) -> Path:
    if (path := Path(options.dataset)).is_dir():
        return path
    return Path(options.data_root).expanduser() / options.dataset.removeprefix("tu:")


def _edge_files(folder: Path) -> list[Path]:
    return sorted([*folder.glob("[!.]*_A.txt"), *folder.glob("raw/[!.]*_A.txt")])


def _is_named(dataset: str) -> bool:
    return dataset in _NAMES or dataset.startswith("tu:")


def name_of(options: SourceOptions) -> str | None:
    if found := _edge_files(_folder(options)):
        return found[0].name.removesuffix("_A.txt")
    return options.dataset.removeprefix("tu:") if _is_named(options.dataset) else None


def _files(options: SourceOptions) -> dict[str, Path]:
    found = _edge_files(folder := _folder(options))
    if len(found) != 1:
        raise KdeckError(f"{folder} should hold one NAME_A.txt file, and holds {len(found)}")
    stem = str(found[0]).removesuffix("A.txt")
    optional = {part: path for part in _PARTS if (path := Path(f"{stem}{part}.txt")).exists()}
    return {"A": found[0], "graph_indicator": Path(f"{stem}graph_indicator.txt"), **optional}


def inputs(options: SourceOptions) -> list[Path]:
    return list(_files(options).values())


def read(options: SourceOptions) -> Source:
    if not (folder := _folder(options)).exists():
        fetch_and_unpack(
            f"{os.environ.get('KDECK_TU_URL', _URL).rstrip('/')}/{folder.name}.zip", folder
        )
    files = _files(options)

    def table(part: str, dtype: type, rows: int) -> Array | None:
        if part not in files:
            return None
        if len(numbers := NumberFile(files[part], dtype).rest()) != rows:
            raise KdeckError(f"{files[part]} has {len(numbers)} rows; it should have {rows}")
        return numbers

    def features(owner: str, order: Array) -> RawFeatures:
        labels = table(f"{owner}_labels", np.int64, len(order))
        values = table(f"{owner}_attributes", np.float32, len(order))
        columns = [] if labels is None else list(labels[order].T)
        return RawFeatures(columns, None if values is None else values[order])

    indicator = NumberFile(files["graph_indicator"], np.int64, 1).rest()[:, 0]
    _, graph_of, vertex_counts = np.unique(indicator, return_inverse=True, return_counts=True)
    edges = NumberFile(files["A"], np.int64, 2).rest() - 1
    _check_edges(edges, graph_of, files["A"])

    # Neither vertices nor edges need be listed graph by graph.
    vertex_order = np.argsort(graph_of, kind="stable")
    local_id = np.argsort(vertex_order) - pointers(vertex_counts)[graph_of]
    edge_order = np.argsort(graph_of[edges[:, 0]], kind="stable")
    graphs, schema = normalise(
        vertex_counts,
        np.bincount(graph_of[edges[:, 0]], minlength=len(vertex_counts)),
        local_id[edges[edge_order]],
        features("node", vertex_order),
        features("edge", edge_order),
        options.features,
    )
    labels, kind = table("graph_labels", np.float64, graphs.size), options.task
    if labels is None or (kind == "regression" and "graph_attributes" in files):
        labels, kind = table("graph_attributes", np.float64, graphs.size), kind or "regression"
    elif (labels == labels.round()).all():
        labels = labels.astype(np.int64)
    task, targets = task_of_array(labels, graphs.size, options.model_copy(update={"task": kind}))
    return source_in_memory(graphs, targets, schema, task, options)


def _check_edges(edges: Array, graph_of: Array, path: Path) -> None:
    if (outside := ((edges < 0) | (edges >= len(graph_of))).any(axis=1)).any():
        raise KdeckError(f"{path}, row {outside.argmax() + 1}: vertices are 1 to {len(graph_of)}")
    if (across := graph_of[edges[:, 0]] != graph_of[edges[:, 1]]).any():
        raise KdeckError(f"{path}, row {across.argmax() + 1}: the edge joins two different graphs")
