"""Headerless CSV files of numbers, read a few rows at a time."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

from pipeline.errors import KdeckError
from pipeline.graphs import Array

_BLOCK_BYTES = 2**20


class NumberFile:
    """Rows of `dtype` from a plain or gzipped file.

    With `gaps`, an empty field is NaN and an empty line is a row: skipping it, as CSV readers
    do, would shift every later label of a one-column file.
    """

    def __init__(
        self, path: Path, dtype: type, columns: int | None = None, gaps: bool = False
    ) -> None:
        self.path, self._dtype, self._gaps = path, dtype, gaps
        try:
            with pa.input_stream(path) as stream:
                head = stream.read(_BLOCK_BYTES)
        except FileNotFoundError:
            raise KdeckError(f"{path} is missing") from None
        except (OSError, pa.ArrowException) as error:
            raise KdeckError(f"{path} cannot be read: {error}") from error
        self.columns = columns or head.split(b"\n", 1)[0].count(b",") + 1
        self._spare = np.empty((0, self.columns), dtype)
        self._blocks = self._read_blocks() if head.strip() or (gaps and head) else iter(())

    def _read_blocks(self) -> Iterator[Array]:
        names = [str(column) for column in range(self.columns)]
        types = dict.fromkeys(names, pa.from_numpy_dtype(self._dtype))
        try:
            for batch in csv.open_csv(
                self.path,
                csv.ReadOptions(column_names=names, block_size=_BLOCK_BYTES, use_threads=False),
                csv.ParseOptions(ignore_empty_lines=not self._gaps),
                csv.ConvertOptions(
                    column_types=types, null_values=["", "nan", "NaN"] if self._gaps else []
                ),
            ):
                if batch.num_rows:
                    yield np.asarray(batch.to_tensor(null_to_nan=self._gaps), self._dtype)
        except (OSError, pa.ArrowException) as error:
            raise KdeckError(f"{self.path} cannot be read: {error}") from error

    def take(self, count: int) -> Array:
        """The next `count` rows."""
        pieces, have = [self._spare], len(self._spare)
        while have < count:
            if (block := next(self._blocks, None)) is None:
                raise KdeckError(f"{self.path} has fewer rows than the other files call for")
            pieces.append(block)
            have += len(block)
        rows = np.concatenate(pieces) if len(pieces) > 1 else self._spare
        self._spare = rows[count:]
        return rows[:count]

    def rest(self) -> Array:
        rows = np.concatenate([self._spare, *self._blocks])
        self._spare = rows[:0]
        return rows

    def check_finished(self) -> None:
        rest = self.rest()
        if len(rest) and not (self._gaps and np.isnan(rest).all()):
            raise KdeckError(f"{self.path} has more rows than the other files call for")
