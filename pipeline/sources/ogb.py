"""OGB's molecule sets, read from their raw layout.

ogb's own dataset classes load pickles, prompt on standard input and hold everything in memory.
"""

import csv
import gzip
import os
import re
from collections.abc import Callable, Iterator
from functools import cache, partial
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np

from pipeline.errors import KdeckError
from pipeline.graphs import Array, check_schema, make_graphs
from pipeline.schema import Task
from pipeline.sources.download import fetch_and_unpack
from pipeline.sources.number_file import NumberFile
from pipeline.sources.ogb_features import MOLECULE_SCHEMA
from pipeline.sources.options import SourceOptions
from pipeline.sources.source import Block, Source, shard_bounds
from pipeline.splits import SPLIT_NAMES, UNUSED

DESCRIPTION = "an OGB molecule set, such as ogbg-molhiv, or its folder"
OPTIONS = ()

_RAW_FILES = ("num-node-list", "num-edge-list", "edge", "node-feat", "edge-feat", "graph-label")


@cache
def _catalogue() -> dict[str, dict[str, str]]:
    """Each set's URL, task type and metric, from the table that ships with ogb."""
    header, *rows = csv.reader((files("ogb") / "graphproppred/master.csv").read_text().splitlines())
    return {
        name: {row[0]: row[column] for row in rows}
        for column, name in enumerate(header)
        if name.startswith("ogbg-mol")
    }


def name_of(options: SourceOptions) -> str | None:
    dataset = options.dataset
    name = Path(dataset).name.replace("_", "-")
    if re.fullmatch(r"ogbg-\w+", dataset) and name not in _catalogue():
        raise KdeckError(f"'{dataset}' is none of OGB's molecule sets: {', '.join(_catalogue())}")
    return name if name in _catalogue() else None


def _folder(options: SourceOptions) -> Path:
    path = Path(options.dataset)
    if path.name != options.dataset or (path / "raw").is_dir():
        return path
    return Path(options.data_root).expanduser() / options.dataset.replace("-", "_")


def inputs(options: SourceOptions) -> list[Path]:
    folder = _folder(options)
    return [
        *(folder / f"raw/{name}.csv.gz" for name in _RAW_FILES),
        *(folder / f"split/scaffold/{name}.csv.gz" for name in SPLIT_NAMES),
        *folder.glob("mapping/mol.csv.gz"),
    ]


def read(options: SourceOptions) -> Source:
    entry, folder = _catalogue()[name_of(options) or ""], _folder(options)
    if not folder.exists():
        if Path(options.dataset).name != options.dataset:
            raise KdeckError(f"{folder} does not exist")
        base, archive = entry["url"].rsplit("/", 1)
        fetch_and_unpack(f"{os.environ.get('KDECK_OGB_URL', base).rstrip('/')}/{archive}", folder)
    paths = inputs(options)
    vertex_counts, edge_counts = (NumberFile(path, np.int32, 1).rest()[:, 0] for path in paths[:2])
    if len(vertex_counts) != len(edge_counts):
        raise KdeckError(f"{paths[0]} and {paths[1]} differ in length")
    for path, counts in zip(paths, (vertex_counts, edge_counts), strict=False):
        if (counts < 0).any():
            raise KdeckError(f"{path} has a negative count in row {np.argmax(counts < 0) + 1}")
    edges = NumberFile(paths[2], np.int32, 2)
    atoms = NumberFile(paths[3], np.int16, MOLECULE_SCHEMA.vertex.columns)
    bonds = NumberFile(paths[4], np.int16, MOLECULE_SCHEMA.edge.columns)
    labels = NumberFile(paths[5], np.float32, gaps=True)
    own_split = options.split in ("default", "scaffold")
    split = _read_split(paths[6:9], len(vertex_counts)) if own_split else None

    def blocks() -> Iterator[Callable[[], Block]]:
        for start, stop in shard_bounds(vertex_counts, edge_counts):
            sizes, bond_counts = vertex_counts[start:stop], edge_counts[start:stop]
            yield partial(
                _block,
                folder,
                np.arange(start, stop),
                labels.take(stop - start),
                None if split is None else split[start:stop],
                vertex_counts=sizes,
                edge_counts=bond_counts,
                edges=edges.take(bond_counts.sum()),
                vertex_codes=atoms.take(sizes.sum()),
                edge_codes=bonds.take(bond_counts.sum()),
            )
        for file in (edges, atoms, bonds, labels):
            file.check_finished()

    return Source(
        MOLECULE_SCHEMA,
        _task(entry, folder, labels.columns),
        blocks(),
        rows=len(vertex_counts),
        split=options.split if options.split in ("random", "stratified") else "given",
        split_seed=options.split_seed,
    )


def _block(folder: Path, rows: Array, targets: Array, split: Array | None, **arrays: Any) -> Block:
    try:
        graphs = make_graphs(**arrays, first_row=rows[0])
        check_schema(graphs, MOLECULE_SCHEMA)
    except KdeckError as error:
        raise KdeckError(f"{folder / 'raw'}: {error}") from error
    return Block(graphs, targets, rows, split)


def _read_split(paths: list[Path], count: int) -> Array:
    split = np.full(count, UNUSED, np.int8)
    for number, path in enumerate(paths):
        rows = NumberFile(path, np.int64, 1).rest()[:, 0]
        if ((rows < 0) | (rows >= count)).any():
            raise KdeckError(f"{path} lists a graph outside 0 to {count - 1}")
        if (split[rows] != UNUSED).any():
            raise KdeckError(f"{path} lists a graph that is in another split too")
        split[rows] = number
    return split


def _task(entry: dict[str, str], folder: Path, count: int) -> Task:
    names = _target_names(folder / "mapping/mol.csv.gz")
    if len(set(names)) != count or len(names) != count:
        names = [f"task{column}" for column in range(count)]
    binary = entry["task type"] == "binary classification"
    return Task.model_validate(
        {
            "kind": "binary" if binary else "regression",
            "metric": entry["eval metric"],
            "targets": names,
            "classes": [("0", "1")] * count if binary else [],
        }
    )


def _target_names(mapping: Path) -> list[str]:
    if not mapping.exists():
        return []
    with gzip.open(mapping, "rt", encoding="utf-8", newline="") as file:
        return [name for name in next(csv.reader(file), []) if name not in ("smiles", "mol_id")]
