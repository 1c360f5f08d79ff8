"""Results as tables, and tables as files."""

import gzip
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from pipeline.errors import KdeckError
from pipeline.graphs import Array
from pipeline.spreadsheet import csv_bytes
from pipeline.store.folder import replacing
from pipeline.tables.files import without_gz

_DELIMITERS = {".csv": ",", ".tsv": "\t"}


def scattered(columns: Mapping[str, Any], rows: Array, errors: Sequence[str | None]) -> pa.Table:
    """Put results at their input `rows`, leave the other rows empty, and add `error`."""
    position = np.full(len(errors), -1)
    position[rows] = np.arange(len(rows))
    table = pa.table(columns).take(pa.array(position, mask=position < 0))
    return table.append_column("error", pa.array(errors, pa.string()))


def beside(inputs: pa.Table, results: pa.Table) -> pa.Table:
    """The input's columns, renamed where a result has the same name, and then the results."""
    names = list(inputs.column_names)
    for i, name in enumerate(names):
        while name in results.column_names or name in names[:i] + names[i + 1 :]:
            name = f"input_{name}"
        names[i] = name
    return pa.table([*inputs.columns, *results.columns], names=names + results.column_names)


def check_output(output: Path, source: Path, suffixes: Sequence[str]) -> None:
    """Refuse before the work is done, not after."""
    kind = without_gz(output).suffix.lower()
    if kind not in suffixes or (output != without_gz(output) and kind not in _DELIMITERS):
        raise KdeckError(f"{output} should end in {' or '.join(suffixes)}")
    if output.exists() and source.exists() and output.samefile(source):
        raise KdeckError(f"{output} is the input. Choose another --output")


def write_table(table: pa.Table, path: Path) -> None:
    with replacing(path) as file:
        if delimiter := _DELIMITERS.get(without_gz(path).suffix.lower()):
            rows = zip(*(column.to_pylist() for column in table.columns), strict=True)
            content = csv_bytes(table.column_names, rows, delimiter)
            file.write(content if path == without_gz(path) else gzip.compress(content))
        else:
            import pyarrow.parquet as pq

            pq.write_table(table, file, compression="zstd")
