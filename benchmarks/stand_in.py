"""A stand-in for ogbg-molpcba: its size, its 128 sparse tasks and its layout, but not its data.

The graphs are drawn, with repeats, from a real OGB set. The labels are random.
Run as `python -m benchmarks.stand_in OGB_FOLDER DATA_ROOT [TIMES]`.
"""

import gzip
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

from pipeline import sources
from pipeline.cards.deck import take_graphs
from pipeline.graphs import Array
from pipeline.sources.load import load_source
from pipeline.sources.options import SourceOptions
from pipeline.splits import SPLIT_NAMES

GRAPHS, TASKS = 437_929, 128
_MISSING_SHARE, _ACTIVE_SHARE = 0.39, 0.014


def _gzipped_csv(matrix: Array) -> bytes:
    columns = [pa.array(column, from_pandas=True) for column in matrix.reshape(len(matrix), -1).T]
    text = pa.BufferOutputStream()
    table = pa.table(columns, names=[str(i) for i in range(len(columns))])
    csv.write_csv(table, text, csv.WriteOptions(include_header=False))
    return gzip.compress(text.getvalue(), compresslevel=3, mtime=0)


def write_stand_in(molecules: Path, data_root: Path, times: int = 1, count: int = GRAPHS) -> Path:
    """`count` graphs, written `times` over."""
    pool, random = (
        load_source(sources.read(SourceOptions(dataset=str(molecules)))).graphs,
        np.random.default_rng(0),
    )
    graphs = take_graphs(pool, random.integers(pool.size, size=count))
    labels = (random.random((count, TASKS), np.float32) < _ACTIVE_SHARE).astype(np.float32)
    labels[random.random((count, TASKS), np.float32) < _MISSING_SHARE] = np.nan
    folder = data_root / "ogbg_molpcba"
    for subfolder in ("raw", "split/scaffold"):
        (folder / subfolder).mkdir(parents=True)  # never over real data
    for name, matrix in {
        "num-node-list": graphs.vertex_counts,
        "num-edge-list": graphs.edge_counts,
        "edge": graphs.edges,
        "node-feat": graphs.vertex_codes,
        "edge-feat": graphs.edge_codes,
        "graph-label": labels,
    }.items():
        (folder / f"raw/{name}.csv.gz").write_bytes(_gzipped_csv(matrix) * times)
    split = random.choice(3, size=count * times, p=[0.8, 0.1, 0.1])
    for number, name in enumerate(SPLIT_NAMES):
        rows = np.flatnonzero(split == number)
        (folder / f"split/scaffold/{name}.csv.gz").write_bytes(_gzipped_csv(rows))
    return folder


if __name__ == "__main__":
    print(write_stand_in(Path(sys.argv[1]), Path(sys.argv[2]), *map(int, sys.argv[3:])))
