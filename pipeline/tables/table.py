"""A table of text, whatever file it came from."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from pipeline.errors import KdeckError


def fold(name: str) -> str:
    """A column's name without the differences that people ignore: case, spaces, underscores."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split())


@dataclass(frozen=True)
class Table:
    """Attributes:
    name: the file, for messages.
    columns: each column's stripped cells, by its name.
    numbers: each row's line or record in the file, from 1.
    faults: why a row cannot be trusted, by its position.
    molecules: the SMILES strings or mol blocks, where the format fixes them.
    decimal_commas: whether the file is of the kind that writes 1.5 as 1,5.
    typed: the same columns with their own types, if the file had any.
    """

    name: str
    columns: dict[str, Sequence[str]]
    numbers: Sequence[int]
    faults: dict[int, str] = field(default_factory=dict)
    molecules: Sequence[str] | None = None
    decimal_commas: bool = False
    typed: Any = None

    def find(self, name: str) -> str:
        """The one column that `name` means."""
        found = [column for column in self.columns if fold(column) == fold(name)]
        if name in self.columns or len(found) == 1:
            return name if name in self.columns else found[0]
        fault = "several columns like" if found else "no column"
        raise KdeckError(f"{self.name} has {fault} '{name}'. It has: {listing(list(self.columns))}")

    def refuse(self, column: str, row: int, reason: str) -> KdeckError:
        cell = self.columns[column][row][:60]
        return KdeckError(
            f"{self.name}, row {self.numbers[row]}, column '{column}': '{cell}' {reason}"
        )


def listing(names: Sequence[str], most: int = 30) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(f"'{name[:60]}'" for name in names[:most]) + more


def distinct_names(header: Sequence[str]) -> list[str]:
    """A name for each column: empty ones get their position, and repeated ones a suffix."""
    names: dict[str, None] = {}
    for position, cell in enumerate(header, start=1):
        name = " ".join(cell.split()) or f"column{position}"
        while name in names:
            name += f".{position}"
        names[name] = None
    return list(names)
