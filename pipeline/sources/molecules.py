"""A source made of SMILES strings or mol blocks."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa

from pipeline.digest import digest_bytes
from pipeline.errors import KdeckError
from pipeline.graphs import Array, concatenate_graphs
from pipeline.schema import Task
from pipeline.sources.ogb_features import MOLECULE_SCHEMA
from pipeline.sources.options import SourceOptions
from pipeline.sources.source import Block, Rejection, Source, split_method

_MOLECULES_A_SHARD = 1024
_MOLECULES_AT_ONCE = 64  # RDKit's objects for this many stay in the CPU's cache


@dataclass(frozen=True)
class MoleculeRows:
    """Attributes:
    texts: a SMILES string or a mol block a row.
    numbers: each row's number as its user sees it, for messages.
    targets: [rows, targets].
    split: each row's split, if the input gives it.
    faults: for each row, any reason already known not to use it.
    """

    texts: Sequence[str]
    numbers: Array
    targets: Array
    split: Array | None = None
    faults: Sequence[str | None] = ()

    def __getitem__(self, rows: slice) -> "MoleculeRows":
        split = None if self.split is None else self.split[rows]
        return MoleculeRows(
            self.texts[rows], self.numbers[rows], self.targets[rows], split, self.faults[rows]
        )


def molecule_source(rows: MoleculeRows, task: Task | None, options: SourceOptions) -> Source:
    split = split_method(options, "scaffold", molecules=True) if rows.split is None else "given"
    count = len(rows.texts)

    def blocks() -> Iterator[Callable[[], Block]]:
        for start in range(0, count, _MOLECULES_A_SHARD):
            part = rows[start : start + _MOLECULES_A_SHARD]
            yield partial(_featurise_block, part, start, with_scaffolds=split == "scaffold")

    return Source(MOLECULE_SCHEMA, task, blocks(), count, split, options.split_seed, holds_gil=True)


def _featurise_block(rows: MoleculeRows, start: int, with_scaffolds: bool) -> Block:
    from pipeline.sources.featurise import featurise
    from pipeline.sources.smiles import parse_molecule, scaffold_smiles

    parts, readable, rejected = [], [], []
    scaffolds: list[str] = []
    for first in range(0, len(rows.texts), _MOLECULES_AT_ONCE):
        molecules = []
        for row, text in enumerate(rows.texts[first : first + _MOLECULES_AT_ONCE], first):
            try:
                if rows.faults and rows.faults[row]:
                    raise KdeckError(rows.faults[row])
                molecules.append(parse_molecule(text))
                readable.append(row)
            except KdeckError as error:
                rejected.append(Rejection(int(rows.numbers[row]), _title(text)[:200], str(error)))
        parts.append(featurise(molecules))
        scaffolds += map(scaffold_smiles, molecules if with_scaffolds else ())
    graphs = concatenate_graphs([part for part, _ in parts])
    kept = np.array(readable, np.int64)
    key = None if rows.split is None else rows.split[kept]
    if with_scaffolds:
        key = np.array([int(digest_bytes(text.encode())[:16], 16) for text in scaffolds], np.uint64)
    input_atoms = np.concatenate([atoms for _, atoms in parts])
    columns = {
        "id": pa.array([_title(rows.texts[row]) for row in readable], pa.string()),
        "input_atoms": pa.ListArray.from_arrays(graphs.vertex_ptr, input_atoms),
    }
    return Block(graphs, rows.targets[kept], start + kept, key, columns, rejected)


def _title(text: str) -> str:
    """A SMILES string itself, or a mol block's first line."""
    return text.partition("\n")[0]
