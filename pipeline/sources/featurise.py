"""Molecules as graphs with OGB's features, in canonical atom order.

Every spelling of a molecule therefore gives the same arrays, and so the same cards.
"""

import gc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, compress
from typing import Any

import numpy as np
from rdkit import Chem

from pipeline.graphs import Array, Graphs, make_graphs, owners, pointers
from pipeline.sources.ogb_features import VOCABULARY
from pipeline.sources.smiles import Molecule

# Each column: RDKit's getter, OGB's vocabulary, and the enum whose names that vocabulary lists.
_ATOM_COLUMNS = (
    (Chem.Atom.GetAtomicNum, "atomic_num", None),
    (Chem.Atom.GetChiralTag, "chirality", Chem.ChiralType),
    (Chem.Atom.GetTotalDegree, "degree", None),
    (Chem.Atom.GetFormalCharge, "formal_charge", None),
    (Chem.Atom.GetTotalNumHs, "numH", None),
    (Chem.Atom.GetNumRadicalElectrons, "number_radical_e", None),
    (Chem.Atom.GetHybridization, "hybridization", Chem.HybridizationType),
    (Chem.Atom.GetIsAromatic, "is_aromatic", None),
    (Chem.Atom.IsInRing, "is_in_ring", None),
)
_BOND_COLUMNS = (
    (Chem.Bond.GetBondType, "bond_type", Chem.BondType),
    (Chem.Bond.GetStereo, "bond_stereo", Chem.BondStereo),
    (Chem.Bond.GetIsConjugated, "is_conjugated", None),
)
_STEREO_COLUMNS = ("chirality", "bond_stereo")


def featurise(molecules: Sequence[Molecule]) -> tuple[Graphs, Array]:
    """The graphs, with the features of ogb's `smiles2graph`, and each vertex's atom in the input.

    Reading one column at a time, for all molecules, keeps the loops out of Python.
    """
    atom_counts = np.array([len(m.ranks) for m in molecules], np.int64)
    bond_counts = np.array([m.mol.GetNumBonds() for m in molecules], np.int64)
    has_stereo = np.array([not m.plain for m in molecules], bool)
    with _no_garbage_collection():
        atoms = [a for m in molecules for a in map(m.mol.GetAtomWithIdx, range(len(m.ranks)))]
        bonds = [
            b for m in molecules for b in map(m.mol.GetBondWithIdx, range(m.mol.GetNumBonds()))
        ]
        atom_codes = _codes(_ATOM_COLUMNS, atoms, np.repeat(has_stereo, atom_counts))
        bond_codes = _codes(_BOND_COLUMNS, bonds, np.repeat(has_stereo, bond_counts))
        ends = [_read(get, bonds) for get in (Chem.Bond.GetBeginAtomIdx, Chem.Bond.GetEndAtomIdx)]
        del atoms, bonds

    first_atom, bond_owner = pointers(atom_counts)[:-1], owners(bond_counts)
    ranks = np.fromiter(chain.from_iterable(m.ranks for m in molecules), np.int64)
    input_atoms = np.fromiter(chain.from_iterable(m.input_atoms for m in molecules), np.int32)
    atom_order = np.argsort(ranks + np.repeat(first_atom, atom_counts))
    edges = np.sort(ranks[np.stack(ends, axis=1) + first_atom[bond_owner, None]], axis=1)
    edge_order = np.lexsort((edges[:, 1], edges[:, 0], bond_owner))
    graphs = make_graphs(
        atom_counts,
        bond_counts,
        edges[edge_order],
        vertex_codes=atom_codes[atom_order],
        edge_codes=bond_codes[edge_order],
    )
    return graphs, input_atoms[atom_order]


def element_symbols(graphs: Graphs) -> list[str]:
    """Each vertex's element, or * where OGB has no code for it."""
    numbers, table = VOCABULARY["possible_atomic_num_list"][:-1], Chem.GetPeriodicTable()
    symbols = [*map(table.GetElementSymbol, numbers), "*"]
    return [symbols[code] for code in graphs.vertex_codes[:, 0].tolist()]


@contextmanager
def _no_garbage_collection() -> Iterator[None]:
    """The wrappers of atoms and bonds set off collections that add a fifth and free nothing."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _read(getter: Any, items: Sequence[Any]) -> Array:
    return np.fromiter(map(getter, items), np.int64, len(items))


def _codes(columns: Sequence[tuple[Any, str, Any]], items: Sequence[Any], stereo: Array) -> Array:
    codes = np.zeros((len(items), len(columns)), np.int16)
    rows: Array | slice
    for column, (getter, name, enum) in enumerate(columns):
        if name in _STEREO_COLUMNS:  # their code for "none" is 0
            rows, values = stereo, _read(getter, list(compress(items, stereo.tolist())))
        else:
            rows, values = slice(None), _read(getter, items)
        vocabulary = VOCABULARY[f"possible_{name}_list"]
        span = range(values.min(initial=0), values.max(initial=0) + 1)
        words = [str(enum.values.get(value)) if enum else value for value in span]
        # As in OGB, the last code stands for anything else.
        table = [vocabulary.index(w) if w in vocabulary else len(vocabulary) - 1 for w in words]
        codes[rows, column] = np.array(table, np.int16)[values - span.start]
    return codes
