"""Read CSV, TSV, .smi, SDF and Parquet files, gzipped or not, as tables."""

import gzip
import re
import zlib
from pathlib import Path
from typing import Any

from pipeline.errors import KdeckError
from pipeline.tables.delimited import read_delimited, table_of_rows
from pipeline.tables.table import Table, distinct_names, fold

MAX_BYTES = 2**30
_KINDS = {".csv": "delimited", ".tsv": "delimited", ".tab": "delimited", ".txt": "delimited"}
_KINDS |= {".smi": "smi", ".smiles": "smi", ".sdf": "sdf", ".sd": "sdf", ".mol": "sdf"}
_KINDS |= {".parquet": "parquet", ".pq": "parquet", ".xlsx": "workbook", ".xls": "workbook"}

_SDF_END = re.compile(r"^\$\$\$\$.*\n?", re.MULTILINE)
_SDF_FIELD = re.compile(r"^>[^<\n]*<(.*)>.*\n((?:.*\S.*\n?)*)", re.MULTILINE)


def without_gz(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() == ".gz" else path


def is_table(path: Path) -> bool:
    return without_gz(path).suffix.lower() in _KINDS


def read_table(path: Path, smiles_column: str | None = None) -> Table:
    kind = _KINDS[without_gz(path).suffix.lower()]
    if kind == "workbook":
        raise KdeckError(f"{path} is a workbook. Save the sheet as CSV")
    content = _read_bytes(path)
    if kind == "parquet":
        return _read_parquet(str(path), content)
    from bs4 import UnicodeDammit

    # UTF-8, UTF-16 with a byte-order mark, or Excel's Western code page.
    text = UnicodeDammit(content or b" ", user_encodings=["utf-8", "cp1252"]).unicode_markup or ""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if not text.strip():
        raise KdeckError(f"{path} is empty")
    if kind == "delimited":
        return read_delimited(str(path), text, smiles_column)
    return _read_smi(str(path), text) if kind == "smi" else _read_sdf(str(path), text)


def _read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") if path == without_gz(path) else gzip.open(path) as file:
            too_large = (
                path.stat().st_size > MAX_BYTES
                or len(content := file.read(MAX_BYTES + 1)) > MAX_BYTES
            )
    except FileNotFoundError:
        raise KdeckError(f"{path} does not exist") from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise KdeckError(f"{path} is not a whole gzip file: {error}") from error
    if too_large:
        raise KdeckError(f"{path} holds more than the limit of 1 GiB for a table. Split it")
    return content


def _read_parquet(name: str, content: bytes) -> Table:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        typed = pq.ParquetFile(pa.BufferReader(content), page_checksum_verification=True).read()
    except (pa.ArrowException, OSError) as error:
        raise KdeckError(f"{name} is not a readable Parquet file: {error}") from error
    return table_of_arrow(name, typed)


def table_of_arrow(name: str, typed: Any) -> Table:
    typed = typed.rename_columns(distinct_names(typed.column_names))
    columns = {
        column: ["" if cell is None else str(cell).strip() for cell in typed[column].to_pylist()]
        for column in typed.column_names
    }
    return Table(name, dict(columns), range(1, typed.num_rows + 1), typed=typed)


def _read_smi(name: str, text: str) -> Table:
    """A SMILES and an optional name on each line, or any columns under a header."""
    lines = [(n, line.strip()) for n, line in enumerate(text.split("\n"), start=1)]
    lines = [(n, line) for n, line in lines if line and not line.startswith("#")]
    if not lines or "smiles" not in fold(lines[0][1].split()[0]):
        lines.insert(
            0, (0, "smiles name" if any(len(line.split()) > 1 for _, line in lines) else "smiles")
        )
    separator = "\t" if "\t" in lines[0][1] else None
    header = lines[0][1].split(separator)
    rows = [
        (n, [c.strip() for c in line.split(separator, len(header) - 1)]) for n, line in lines[1:]
    ]
    return table_of_rows(name, header, rows)


def _read_sdf(name: str, text: str) -> Table:
    """Only the records and their fields. RDKit parses the mol blocks later, in parallel."""
    blocks, records = [], []
    for record in filter(str.strip, _SDF_END.split(text)):
        block, end, fields = record.partition("M  END")
        blocks.append(f"{block}{end}\n")
        title = {"name": block.partition("\n")[0].strip()}
        records.append(title | {key.strip(): v.strip() for key, v in _SDF_FIELD.findall(fields)})
    keys = dict.fromkeys(key for record in records for key in record)
    faults = {
        row: "the record has no M  END line" for row, b in enumerate(blocks) if "M  END" not in b
    }
    columns = {key: [record.get(key, "") for record in records] for key in keys}
    return Table(name, dict(columns), range(1, len(records) + 1), faults, molecules=blocks)
