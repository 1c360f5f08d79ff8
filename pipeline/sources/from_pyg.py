"""Any PyG dataset as a source, and through that ZINC and ALCHEMY by name."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pipeline.errors import KdeckError
from pipeline.graphs import Array
from pipeline.progress import log
from pipeline.sources.general import RawFeatures, normalise
from pipeline.sources.options import SourceOptions
from pipeline.sources.source import Source, source_in_memory
from pipeline.sources.tasks import task_of_array
from pipeline.splits import TEST, TRAIN, VALID

DESCRIPTION = "zinc, alchemy, or pyg:CLASS[:NAME] for a class of torch_geometric.datasets"
OPTIONS = ("features", "task")

_ALCHEMY_GRAPHS = 12_000


def pyg_source(
    dataset: Iterable[Any],
    options: SourceOptions,
    labels: ArrayLike | None = None,
    split: Array | None = None,
) -> Source:
    """Integer features are categorical, and floats continuous. Labels default to `y`."""
    items = list(dataset)
    if not items:
        raise KdeckError("the dataset is empty")
    if "pos" in items[0]:
        log.warning("`pos` is not used. To make it a feature, join it to `x`")
    edges = [
        np.empty((0, 2), np.int64) if d.edge_index is None else d.edge_index.numpy().T
        for d in items
    ]
    vertex_counts, edge_counts = [d.num_nodes or 0 for d in items], list(map(len, edges))
    graphs, schema = normalise(
        np.array(vertex_counts),
        np.array(edge_counts),
        np.concatenate(edges),
        _features(items, vertex_counts, ("x", "vertex_values")),
        _features(items, edge_counts, ("edge_attr", "edge_values", "edge_weight")),
        options.features,
    )
    if labels is None and options.labelled and any(data.y is not None for data in items):
        labels = _stack(items, [1] * len(items), "y")
    task, targets = task_of_array(
        None if labels is None else np.asarray(labels), len(items), options
    )
    return source_in_memory(graphs, targets, schema, task, options, split)


def _stack(items: Sequence[Any], counts: Sequence[int], key: str) -> Array:
    try:
        pairs = zip(items, counts, strict=True)
        return np.concatenate([np.asarray(data[key]).reshape(n, -1) for data, n in pairs if n])
    except (KeyError, ValueError):
        raise KdeckError(f"every graph must have '{key}', with the same columns, or none") from None


def _features(items: Sequence[Any], counts: Sequence[int], keys: Sequence[str]) -> RawFeatures:
    present = [key for key in keys if sum(counts) and any(key in data for data in items)]
    matrices = [_stack(items, counts, key) for key in present]
    values = [matrix for matrix in matrices if matrix.dtype.kind == "f"]
    labels = [
        c.astype(np.int64) for matrix in matrices if matrix.dtype.kind != "f" for c in matrix.T
    ]
    return RawFeatures(labels, np.hstack(values) if values else None)


def name_of(options: SourceOptions) -> str | None:
    if options.dataset.lower() in ("zinc", "alchemy"):
        return options.dataset.lower()
    return options.dataset.split(":")[-1] if options.dataset.startswith("pyg:") else None


def _root(options: SourceOptions) -> Path:
    return Path(options.data_root).expanduser() / (name_of(options) or "")


def inputs(options: SourceOptions) -> list[Path]:
    if not _root(options).is_dir():
        raise KdeckError(f"{_root(options)} does not exist")
    return sorted(path for path in _root(options).rglob("*") if path.is_file())


def read(options: SourceOptions) -> Source:
    from torch_geometric import datasets

    root, name = str(_root(options)), options.dataset.lower()
    if name == "zinc":
        parts = [_open(datasets.ZINC, root, subset=True, split=s) for s in ("train", "val", "test")]
        split = np.repeat([TRAIN, VALID, TEST], [len(part) for part in parts])
        return _scored_by_mae([data for part in parts for data in part], options, split)
    if name == "alchemy":
        # The paper's 10,000 training graphs are not published with it, so these are drawn here.
        full = _open(datasets.TUDataset, root, "alchemy_full", use_node_attr=False)
        rows = np.random.RandomState(0).permutation(len(full))[:_ALCHEMY_GRAPHS]
        split = np.resize([VALID, TEST] + [TRAIN] * 10, len(rows))
        return _scored_by_mae(full[rows.tolist()], options, split)
    _, class_name, *arguments = options.dataset.split(":")
    if not isinstance(kind := getattr(datasets, class_name, None), type):
        raise KdeckError(f"torch_geometric.datasets has no class '{class_name}'")
    return pyg_source(_open(kind, root, *arguments), options)


def _open(kind: Any, root: str, *arguments: str, **settings: Any) -> Any:
    try:
        return kind(root, *arguments, **settings)
    except Exception as error:  # PyG's datasets download, unpack and parse in many ways
        raise KdeckError(f"PyG could not load {kind.__name__} in {root}: {error}") from error


def _scored_by_mae(items: Iterable[Any], options: SourceOptions, split: Array) -> Source:
    source = pyg_source(items, options.model_copy(update={"task": "regression"}), split=split)
    return replace(source, task=source.task and source.task.model_copy(update={"metric": "mae"}))
