"""Find the delimiter and the header of a table as people save it."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from itertools import islice, zip_longest
from statistics import median_high

from pipeline.errors import KdeckError
from pipeline.tables.table import Table, distinct_names, fold

Row = tuple[int, list[str]]

_SAMPLE_ROWS = 60
_SMILES_LIKE = re.compile(r"(\[[^\]]*\]|Cl|Br|[BCNOPSFIbcnops0-9()=#@+/\\.%:*-])+")
_RULE = re.compile(r"[-=_*]{3,}")


def read_delimited(name: str, text: str, smiles_column: str | None) -> Table:
    delimiter = _find_delimiter(text)
    rows = list(_rows(name, text, delimiter))
    if not rows:
        raise KdeckError(f"{name} is empty")
    first, has_header = _find_header(rows[:_SAMPLE_ROWS], smiles_column)
    header = rows[first][1] if has_header else [""] * len(rows[first][1])
    return table_of_rows(name, header, rows[first + has_header :], decimal_commas=delimiter == ";")


def _find_delimiter(text: str) -> str:
    """Commas come last, because a table split by anything else can hold them on every line."""
    lines = list(islice(filter(str.strip, io.StringIO(text)), _SAMPLE_ROWS))
    unquoted = [re.sub(r'"[^"]*"', "", line).strip(" ") for line in lines]
    for delimiter in "\t;":
        if 2 * sum(delimiter in line for line in unquoted) > len(lines):
            between = sum(delimiter in line.strip() for line in unquoted)
            if between or not any("," in line for line in unquoted):
                return delimiter
    return ","


def _rows(name: str, text: str, delimiter: str) -> Iterator[Row]:
    """The rows that hold anything, each with the number of its first line."""
    lines = io.StringIO(text).readlines()
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    start = 0
    try:
        for cells in reader:
            if reader.line_num > start + 1:  # one stray quote would swallow the rows below it
                list(csv.reader(lines[start : reader.line_num], reader.dialect, strict=True))
            cells = [cell.strip() for cell in cells]
            if any(cell and not _RULE.fullmatch(cell) for cell in cells):
                yield start + 1, cells
            start = reader.line_num
    except csv.Error as error:
        raise KdeckError(f"{name}, row {start + 1}: a quote is not closed ({error})") from error


def _find_header(rows: Sequence[Row], smiles_column: str | None) -> tuple[int, bool]:
    """Where the table starts, below any title, and whether that row is a header."""
    from pipeline.sources.smiles import is_molecule

    filled = [sum(map(bool, cells)) for _, cells in rows]
    usual, wanted = median_high(filled), fold(smiles_column or "smiles")
    wide = [i for i, count in enumerate(filled) if count >= min(2, usual)]
    for matches in (str.__eq__, str.__contains__):
        for i in wide:
            if any(matches(fold(cell), wanted) for cell in rows[i][1]):
                return i, True
    first = next(i for i, count in enumerate(filled) if count >= usual)
    below = rows[first + 1 : first + 6] or [rows[first]]
    # A header such as "I" looks like SMILES too, so only such a cell above molecules is data.
    is_data = any(
        _SMILES_LIKE.fullmatch(cell)
        and any(is_molecule(c) for _, cells in below for c in cells[i : i + 1])
        for i, cell in enumerate(rows[first][1])
    )
    return first, not is_data


def table_of_rows(
    name: str, header: Sequence[str], rows: Sequence[Row], decimal_commas: bool = False
) -> Table:
    width = max((i + 1 for i, cell in enumerate(header) if cell), default=len(header))
    faults = {
        row: f"it has more cells than the header's {width}; a delimiter may need quotes"
        for row, (_, cells) in enumerate(rows)
        if any(cells[width:])
    }
    padded = zip_longest(header[:width], *(cells[:width] for _, cells in rows), fillvalue="")
    columns = {
        column: cells[1:]
        for column, cells in zip(distinct_names(header[:width]), padded, strict=True)
        if any(cells)
    }
    return Table(name, dict(columns), [n for n, _ in rows], faults, decimal_commas=decimal_commas)
