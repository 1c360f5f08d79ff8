"""Index arrays (uint32) and the sparse 0/1 matrices that they describe."""

import numpy as np

from pipeline.cards.compile import kernel
from pipeline.graphs import Array


@kernel
def count_to(stop: int) -> Array:
    numbers = np.empty(stop, np.uint32)
    for i in range(stop):
        numbers[i] = i
    return numbers


@kernel
def gather(values: Array, index: Array) -> Array:
    gathered = np.empty(len(index), np.uint32)
    for i, row in enumerate(index):
        gathered[i] = values[row]
    return gathered


@kernel
def accumulate(counts: Array) -> None:
    total = 0
    for i in range(len(counts)):
        total += counts[i]
        counts[i] = total


@kernel
def rows_of_entries(ptr: Array) -> Array:
    """Each entry's row, from a running count of row starts, which needs no inner loop."""
    rows = np.zeros(ptr[-1] + 1, np.uint32)
    for row in range(1, len(ptr)):
        rows[ptr[row]] += 1
    accumulate(rows)
    return rows[:-1]


@kernel
def add_matrix(
    arrays: list[Array], ptr: Array, rows: Array, index: Array, columns: int, transpose: bool
) -> None:
    """Append a matrix and its transpose. `rows` is each entry's row; if it and `ptr` are empty,
    each row has one entry."""
    arrays.append(ptr)
    arrays.append(index)
    if not transpose:
        arrays.append(ptr[:0])
        arrays.append(ptr[:0])
        return
    column_ptr = np.zeros(columns + 2, np.uint32)
    for column in index:
        column_ptr[column + 2] += 1
    accumulate(column_ptr)
    row_index = np.empty(len(index), np.uint32)
    for entry, column in enumerate(index):
        position = column_ptr[column + 1]
        row_index[position] = rows[entry] if len(rows) else entry
        column_ptr[column + 1] = position + 1
    arrays.append(column_ptr[:-1])
    arrays.append(row_index)
