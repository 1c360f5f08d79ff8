"""A user's table of molecules."""

import re
from pathlib import Path

import numpy as np

from pipeline.errors import KdeckError
from pipeline.sources.molecules import MoleculeRows, molecule_source
from pipeline.sources.options import SourceOptions
from pipeline.sources.source import Source
from pipeline.tables import columns
from pipeline.tables.files import is_table, read_table, without_gz
from pipeline.tables.table import Table

DESCRIPTION = "a table of molecules: .csv, .tsv, .smi, .sdf or .parquet, or any of them with .gz"
OPTIONS = ("smiles_column", "targets", "task", "censored", "split_column")


def name_of(options: SourceOptions) -> str | None:
    if not is_table(path := Path(options.dataset)):
        return None
    return re.sub(r"[^\w.+-]+", "-", without_gz(path).stem).strip(".+-")[:100] or "table"


def inputs(options: SourceOptions) -> list[Path]:
    return [Path(options.dataset)]


def read(options: SourceOptions) -> Source:
    return table_source(read_table(Path(options.dataset), options.smiles_column), options)


def table_source(table: Table, options: SourceOptions) -> Source:
    if not table.numbers:
        raise KdeckError(f"{table.name} has a header and no rows")
    if len(table.faults) == len(table.numbers):
        raise KdeckError(f"{table.name}, row {table.numbers[0]} and all others: {table.faults[0]}")
    if options.split_column and options.split != "default":
        raise KdeckError("--split and --split-column both choose the split: give one")
    smiles, texts = columns.find_molecules(table, options.smiles_column)
    split_column = options.split_column and table.find(options.split_column)
    names = list(dict.fromkeys(options.targets)) or columns.find_targets(
        table, [smiles, split_column]
    )
    task, targets = columns.read_task(table, names, options)
    split = columns.read_split(table, split_column) if split_column else None
    faults = [table.faults.get(row) for row in range(len(texts))]
    rows = MoleculeRows(texts, np.array(table.numbers), targets, split, faults)
    return molecule_source(rows, task, options)
