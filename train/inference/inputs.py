"""Anything that can be predicted on, as blocks of graphs beside the input's own columns."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from pipeline import sources
from pipeline.progress import progress
from pipeline.schema import Schema
from pipeline.sources.molecules import MoleculeRows, molecule_source
from pipeline.sources.objects import object_source, smiles_table, table_or_graphs
from pipeline.sources.options import FeatureChoice, SourceOptions
from pipeline.sources.source import Block, Source
from pipeline.tables.columns import find_molecules
from pipeline.tables.files import is_table, read_table
from pipeline.tables.table import Table
from pipeline.workers import Workers

Input = str | Path | Iterable[Any]


@dataclass(frozen=True)
class Inputs:
    """`columns` has a row for each input row, readable or not."""

    columns: pa.Table
    source: Source

    def blocks(self, show_progress: bool = True) -> Iterator[Block]:
        with progress(
            total=self.source.rows, unit=" rows", delay=1 if show_progress else np.inf
        ) as bar:
            for block in Workers().run(self.source.blocks, self.source.holds_gil):
                yield block
                bar.update(block.graphs.size + len(block.rejected))


def open_inputs(given: Input, trained_on: Schema, smiles_column: str | None = None) -> Inputs:
    """A path, a dataset's name, or any object that `build_cache` takes."""
    features: FeatureChoice = (
        "all" if trained_on.vertex.values or trained_on.edge.values else "labels"
    )
    options = SourceOptions(
        dataset=str(given) if isinstance(given, str | Path) else "input",
        split="random",
        features="degree" if trained_on.encoding == "degree" else features,
        labelled=False,
    )
    if isinstance(given, str | Path) and is_table(Path(given)):
        return _molecules(read_table(Path(given), smiles_column), smiles_column, options)
    if isinstance(given, str | Path):
        source = sources.read(options)
    elif isinstance(items := table_or_graphs(given), Table):
        return _molecules(items, smiles_column, options)
    elif trained_on.encoding == "ogb" and all(hasattr(item, "smiles") for item in items):
        # PyG's own molecules have OGB's columns, but other codes in them.
        return _molecules(smiles_table([item.smiles for item in items]), None, options)
    else:
        source = object_source(items, options)
    return Inputs(pa.table({"graph": np.arange(source.rows or 0)}), source)


def _molecules(table: Table, smiles_column: str | None, options: SourceOptions) -> Inputs:
    _, texts = find_molecules(table, smiles_column)
    faults = [table.faults.get(row) for row in range(len(texts))]
    # Numbered by position, so that a rejection says which output row it belongs to.
    rows = MoleculeRows(texts, np.arange(len(texts)), np.empty((len(texts), 0)), None, faults)
    text = {name: pa.array(cells, pa.string()) for name, cells in table.columns.items()}
    return Inputs(
        pa.table(text) if table.typed is None else table.typed, molecule_source(rows, None, options)
    )
