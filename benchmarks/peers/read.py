"""The baselines for `ingest`, which only read: they neither split nor write.

Run as `python -m benchmarks.peers.read FORMAT PATH`.
"""

import csv
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

sys.modules["outdated"] = None  # type: ignore[assignment]  # keeps ogb's import offline


def read_ogb(folder: Path) -> list[Any]:
    from ogb.io.read_graph_raw import read_csv_graph_raw

    return read_csv_graph_raw(str(folder / "raw"), add_inverse_edge=True)


def read_tu(folder: Path) -> Any:
    from torch_geometric.io import read_tu_data

    return read_tu_data(str(folder / "raw"), folder.name)


def read_graph6(file: Path) -> list[Any]:
    import networkx as nx
    import torch
    from torch_geometric.data import Data

    # `from_networkx` is several times slower.
    edges = [(torch.tensor(list(g.edges)).T, len(g)) for g in nx.read_graph6(file)]
    return [Data(edge_index=torch.cat([e, e.flip(0)], dim=1), num_nodes=n) for e, n in edges]


def read_csv(file: Path) -> list[Any]:
    from ogb.utils import smiles2graph

    graphs = []
    for row in csv.DictReader(file.read_text().splitlines()):
        with suppress(AttributeError):  # RDKit rejected it
            graphs.append(smiles2graph(row["smiles"]))
    return graphs


def read_sdf(file: Path) -> list[Any]:
    import numpy as np
    from ogb.utils.features import atom_to_feature_vector, bond_to_feature_vector
    from rdkit import Chem

    def arrays(molecule: Any) -> tuple[Any, ...]:
        bonds = list(molecule.GetBonds())
        return (
            np.array([atom_to_feature_vector(atom) for atom in molecule.GetAtoms()]),
            np.array([bond_to_feature_vector(bond) for bond in bonds]),
            np.array([(bond.GetBeginAtomIdx(), bond.GetEndAtomIdx()) for bond in bonds]),
        )

    return [arrays(molecule) for molecule in Chem.SDMolSupplier(str(file)) if molecule]


if __name__ == "__main__":
    readers = {
        "ogb": read_ogb,
        "tu": read_tu,
        "graph6": read_graph6,
        "csv": read_csv,
        "sdf": read_sdf,
    }
    readers[sys.argv[1]](Path(sys.argv[2]))
