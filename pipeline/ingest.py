"""Write a source's graphs, labels and split as shards."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, reduce
from operator import or_

import numpy as np

from pipeline.errors import KdeckError
from pipeline.graphs import Array, check_schema
from pipeline.progress import log, progress
from pipeline.schema import Schema, Task
from pipeline.sources.options import SourceOptions
from pipeline.sources.source import Block, Rejection, Source
from pipeline.splits import SPLIT_NAMES, TEST, VALID, fold_split, scaffold_split, strata_of
from pipeline.spreadsheet import csv_bytes
from pipeline.store import parts
from pipeline.store.folder import Folder
from pipeline.store.format import GraphsManifest, LabelsManifest, Shard
from pipeline.store.shards import load_libraries, write_shard
from pipeline.workers import Workers


@dataclass(frozen=True)
class _Written:
    """What the manifests and the split need to know of one block."""

    graphs: Shard
    labels: Shard
    graphs_by_size: Counter[int]
    most_edges_by_size: Counter[int]
    edges: int
    split_key: Array


def ingest(
    source: Source,
    options: SourceOptions | None,
    fingerprint: str,
    dataset: Folder,
    workers: Workers,
) -> tuple[GraphsManifest, LabelsManifest]:
    """Write the shards. Nothing changes for readers until the manifests are committed."""
    tasks = (
        partial(_write_block, dataset.absolute(), index, load, source.schema, source.task)
        for index, load in enumerate(source.blocks)
    )
    load_libraries()
    written: list[_Written] = []
    rejections: list[Rejection] = []
    with progress(total=source.rows, desc="Ingesting", unit=" graphs") as bar:
        for block, rejected in workers.run(tasks, source.holds_gil):
            written += [block] if block else []
            rejections += rejected
            bar.update(len(rejected) + (len(block.split_key) if block else 0))
    if not written:
        reason = f" (row {rejections[0].row}: {rejections[0].reason})" if rejections else ""
        raise KdeckError(f"the source holds no readable graph{reason}")

    graphs = GraphsManifest(
        features=source.schema,
        shards=tuple(block.graphs for block in written),
        graphs_by_shard=tuple(len(block.split_key) for block in written),
        graphs_by_size=dict(sorted(sum((b.graphs_by_size for b in written), Counter()).items())),
        most_edges_by_size=dict(
            sorted(reduce(or_, (b.most_edges_by_size for b in written)).items())
        ),
        edges=sum(block.edges for block in written),
    )
    split = _make_split(source, np.concatenate([block.split_key for block in written]))
    if source.task and not ((split == VALID).any() and (split == TEST).any()):
        log.warning("The validation or test split is empty. To train, ingest with another --split")
    labels = LabelsManifest(
        graphs=graphs.fingerprint,
        fingerprint=fingerprint,
        shards=tuple(block.labels for block in written),
        source=options,
        task=source.task,
        split=parts.write_split(dataset / "labels", split),
        split_sizes={name: int((split == i).sum()) for i, name in enumerate(SPLIT_NAMES)},
        rejected=_write_rejections(dataset / "labels", rejections),
        rejected_rows=len(rejections),
    )
    return graphs, labels


def _write_block(
    dataset: Folder,
    index: int,
    load: Callable[[], Block],
    schema: Schema,
    task: Task | None,
) -> tuple[_Written | None, list[Rejection]]:
    block = load()
    if not block.graphs.size:
        return None, block.rejected
    check_schema(block.graphs, schema)
    block.check_targets(task)
    columns = {"row": block.rows, **block.columns}
    names = task.targets if task else ()
    sizes = block.graphs.vertex_counts.tolist()
    written = _Written(
        graphs=parts.write_graphs(dataset / "graphs", index, block.graphs),
        labels=parts.write_labels(dataset / "labels", index, columns, names, block.targets),
        graphs_by_size=Counter(sizes),
        most_edges_by_size=Counter(
            dict(sorted(zip(sizes, block.graphs.edge_counts.tolist(), strict=True)))
        ),
        edges=len(block.graphs.edges),
        split_key=strata_of(block.targets, task) if block.split_key is None else block.split_key,
    )
    return written, block.rejected


def _make_split(source: Source, keys: Array) -> Array:
    if source.split == "given":
        return keys.astype(np.int8)
    if source.split == "scaffold":
        return scaffold_split(keys)
    strata = keys if source.split == "stratified" else np.zeros(len(keys), np.int8)
    return fold_split(strata, source.split_parts, test_fold=0, seed=source.split_seed)


def _write_rejections(folder: Folder, rejections: list[Rejection]) -> Shard | None:
    if not rejections:
        return None
    shard = write_shard(folder, "rejected", "csv", {"": csv_bytes(Rejection._fields, rejections)})
    log.warning(
        "Unreadable rows are left out: %d, listed in %s",
        len(rejections),
        folder.path_of(shard.name),
    )
    return shard
