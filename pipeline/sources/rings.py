"""Ring counts of real molecules, from their elements and bond orders alone.

The molecules are the first 5,000 of the NCI's open database, as shipped inside the rdkit wheel.
Bonds are kekulised, since an aromatic bond would give its ring away.
"""

from pathlib import Path
from typing import Any

import numpy as np

from pipeline.graphs import make_graphs
from pipeline.schema import Features, Schema, Task
from pipeline.sources.chembl import shipped_with_rdkit
from pipeline.sources.options import SourceOptions
from pipeline.sources.source import Source, source_in_memory

DESCRIPTION = "rings (ring counts of molecules inside the rdkit wheel)"
OPTIONS = ()

_TARGETS = ("rings_of_3", "rings_of_4", "rings_of_5", "rings_of_6", "larger_rings")
_SCHEMA = Schema(vertex=Features(categories=(119,)), edge=Features(categories=(4,)))


def name_of(options: SourceOptions) -> str | None:
    return "rings" if options.dataset.lower() == "rings" else None


def inputs(options: SourceOptions) -> list[Path]:
    return [shipped_with_rdkit("Data/NCI/first_5K.smi")]


def read(options: SourceOptions) -> Source:
    molecules = _distinct_molecules(*inputs(options))
    bonds = [bond for molecule in molecules for bond in molecule.GetBonds()]
    graphs = make_graphs(
        [molecule.GetNumAtoms() for molecule in molecules],
        [molecule.GetNumBonds() for molecule in molecules],
        [(bond.GetBeginAtomIdx(), bond.GetEndAtomIdx()) for bond in bonds],
        vertex_codes=np.array([[a.GetAtomicNum()] for m in molecules for a in m.GetAtoms()]),
        edge_codes=np.array([[int(bond.GetBondTypeAsDouble())] for bond in bonds]),
    )
    targets = np.array([_ring_counts(molecule) for molecule in molecules], np.float32)
    task = Task(kind="regression", metric="mae", targets=_TARGETS)
    return source_in_memory(graphs, targets, _SCHEMA, task, options)


def _distinct_molecules(file: Path) -> list[Any]:
    from rdkit import Chem, rdBase

    with rdBase.BlockLogs():
        parsed = [Chem.MolFromSmiles(line.split()[0]) for line in file.read_text().splitlines()]
    distinct = {Chem.MolToSmiles(molecule): molecule for molecule in parsed if molecule}
    for molecule in distinct.values():
        Chem.Kekulize(molecule, clearAromaticFlags=True)
    # RDKit leaves dative bonds out of rings.
    return [
        molecule for text, molecule in distinct.items() if "->" not in text and "<-" not in text
    ]


def _ring_counts(molecule: Any) -> list[int]:
    """In the smallest set of smallest rings, whose sizes do not depend on the order of atoms."""
    from rdkit import Chem

    sizes = [min(len(ring), 7) for ring in Chem.GetSSSR(molecule)]
    return [sizes.count(size) for size in range(3, 8)]
