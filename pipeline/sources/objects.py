"""Python objects as input: data frames, SMILES strings, PyG graphs and networkx graphs."""

from typing import Any

import numpy as np
import pyarrow as pa

from pipeline.errors import KdeckError
from pipeline.graphs import Array
from pipeline.sources.from_networkx import networkx_source
from pipeline.sources.from_pyg import pyg_source
from pipeline.sources.molecules import MoleculeRows, molecule_source
from pipeline.sources.options import SourceOptions
from pipeline.sources.source import Source
from pipeline.sources.table import table_source
from pipeline.sources.tasks import task_of_array
from pipeline.tables.files import table_of_arrow
from pipeline.tables.table import Table


def table_or_graphs(given: Any) -> Table | list[Any]:
    """A data frame or SMILES strings as a table, and anything else as a list of graphs."""
    if hasattr(given, "columns"):
        return table_of_arrow("the table", pa.table(given))
    if hasattr(given, "is_multigraph") or type(given).__name__ == "Data":
        return [given]
    items = list(given)
    if any(isinstance(item, str) for item in items) or not items:
        return smiles_table(items)
    return items


def smiles_table(smiles: list[Any]) -> Table:
    texts = [text.strip() if isinstance(text, str) else "" for text in smiles]
    return Table("the SMILES", {"smiles": texts}, range(1, len(texts) + 1), molecules=texts)


def object_source(
    given: Table | list[Any], options: SourceOptions, labels: Any = None, split: Array | None = None
) -> Source:
    if isinstance(given, list):
        if hasattr(given[0], "edge_index"):
            return pyg_source(given, options, labels, split)
        if hasattr(given[0], "is_multigraph"):
            return networkx_source(given, options, labels, split)
        found = type(given[0]).__name__
        raise KdeckError(
            f"expected SMILES, PyG Data objects or networkx graphs, and found a {found}"
        )
    if given.molecules is None:
        if labels is not None or split is not None:
            raise KdeckError(
                "a table brings its own labels and split: use targets and split_column"
            )
        return table_source(given, options)
    count = len(given.molecules)
    if split is not None and len(split) != count:
        raise KdeckError(f"there are {count} molecules, and a split for {len(split)}")
    task, targets = task_of_array(None if labels is None else np.asarray(labels), count, options)
    return molecule_source(
        MoleculeRows(given.molecules, np.array(given.numbers), targets, split), task, options
    )
