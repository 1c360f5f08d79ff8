"""Molecules as graphs with OGB's features, in the atom order of their canonical SMILES.

Every spelling of a molecule therefore gives the same arrays, and so the same cards.
"""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from rdkit import Chem, rdBase

from pipeline.errors import KdeckError
from pipeline.graphs import Array, Graphs, make_graphs, owners, pointers
from pipeline.sources.ogb_features import VOCABULARY

MAX_ATOMS = 2000
_MAX_SMILES_LENGTH = 20 * MAX_ATOMS
_INPUT_INDEX = "kdeck_input_index"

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

_SMILES_ONLY = Chem.SmilesParserParams()
_SMILES_ONLY.parseName = False  # or "C N" would read as methane, named N
_SMILES_ONLY.removeHs = True


class Molecule(NamedTuple):
    """Attributes:
    mol: the RDKit molecule.
    order: for each vertex, its atom in `mol`.
    input_atoms: for each vertex, its atom's position in the input, from 0.
    """

    mol: Any
    order: Sequence[int]
    input_atoms: Sequence[int]


def parse_molecule(text: str) -> Molecule:
    """Read a SMILES string or a mol block, or raise a `KdeckError` that says why not."""
    is_block = "M  END" in text
    with rdBase.BlockLogs():
        if is_block or "[H]" in text:
            mol = _parse_with_hydrogens(text, is_block)
            input_atoms = [atom.GetIntProp(_INPUT_INDEX) for atom in mol.GetAtoms()]
        else:
            mol = Chem.MolFromSmiles(_checked(text), _SMILES_ONLY) or _parse_with_hydrogens(
                text, False
            )
            input_atoms = list(range(mol.GetNumAtoms()))
        if not 0 < len(input_atoms) <= MAX_ATOMS:
            raise KdeckError(
                f"{len(input_atoms):,} atoms, outside the limits of 1 and {MAX_ATOMS:,}"
            )
        smiles = Chem.MolToSmiles(mol)
        order = json.loads(mol.GetProp("_smilesAtomOutputOrder").replace(",]", "]"))
        input_atoms = [input_atoms[atom] for atom in order]
        # Only stereo codes depend on the spelling, so other molecules need no second parse.
        if is_block or "@" in smiles or "/" in smiles or "\\" in smiles or " " in text:
            canonical = Chem.MolFromSmiles(smiles)
            if canonical is not None and canonical.GetNumAtoms() == len(order):
                return Molecule(canonical, range(len(order)), input_atoms)
    return Molecule(mol, order, input_atoms)


def _checked(smiles: str) -> str:
    if not smiles:
        raise KdeckError("no SMILES")
    if len(smiles) > _MAX_SMILES_LENGTH:
        raise KdeckError(f"the SMILES is longer than the limit of {_MAX_SMILES_LENGTH:,}")
    if not smiles.isascii() or not smiles.isprintable():  # RDKit would drop the rest silently
        raise KdeckError("not valid SMILES: it holds a character that SMILES does not use")
    return smiles


def _parse_with_hydrogens(text: str, is_block: bool) -> Any:
    """The slow way, which tracks atoms as hydrogens go, and finds the cause of a failure."""

    def parse(sanitize: bool) -> Any:
        if is_block:
            return Chem.MolFromMolBlock(text, sanitize=sanitize, removeHs=False)
        parameters = Chem.SmilesParserParams()
        parameters.parseName, parameters.removeHs, parameters.sanitize = False, False, sanitize
        return Chem.MolFromSmiles(_checked(text), parameters)

    if (mol := parse(sanitize=True)) is None:
        raw = parse(sanitize=False)
        problems = [] if raw is None else Chem.DetectChemistryProblems(raw)
        syntax = "not a valid mol block" if is_block else "not valid SMILES"
        raise KdeckError(problems[0].Message().strip() if problems else syntax)
    for atom in mol.GetAtoms():
        atom.SetIntProp(_INPUT_INDEX, atom.GetIdx())
    removal = Chem.RemoveHsParameters()
    removal.updateExplicitCount = True  # as the SMILES parser does
    return Chem.RemoveHs(mol, removal)


def scaffold_smiles(molecule: Molecule) -> str:
    """The Murcko scaffold with its stereochemistry, by which OGB splits."""
    from rdkit.Chem.Scaffolds import MurckoScaffold

    return MurckoScaffold.MurckoScaffoldSmiles(mol=molecule.mol, includeChirality=True)


def featurise(molecules: Sequence[Molecule]) -> Graphs:
    """The features of ogb's `smiles2graph`, read a column at a time."""
    atoms = [atom for m in molecules for atom in map(m.mol.GetAtomWithIdx, m.order)]
    bonds = [b for m in molecules for b in map(m.mol.GetBondWithIdx, range(m.mol.GetNumBonds()))]
    atom_counts = np.array([len(m.order) for m in molecules], np.int64)
    bond_counts = np.array([m.mol.GetNumBonds() for m in molecules], np.int64)

    first_atom, bond_owner = pointers(atom_counts)[:-1], owners(bond_counts)
    offsets = np.repeat(first_atom, atom_counts)
    order = np.array([atom for m in molecules for atom in m.order], np.int64)
    vertex_of_atom = np.empty(len(atoms), np.int64)
    vertex_of_atom[order + offsets] = np.arange(len(atoms)) - offsets
    ends = np.stack(
        [_read(get, bonds) for get in (Chem.Bond.GetBeginAtomIdx, Chem.Bond.GetEndAtomIdx)], 1
    )
    edges = np.sort(vertex_of_atom[ends + first_atom[bond_owner, None]], axis=1)
    edge_order = np.lexsort((edges[:, 1], edges[:, 0], bond_owner))
    return make_graphs(
        atom_counts,
        bond_counts,
        edges[edge_order],
        vertex_codes=_codes(_ATOM_COLUMNS, atoms),
        edge_codes=_codes(_BOND_COLUMNS, bonds)[edge_order],
    )


def _read(getter: Any, items: Sequence[Any]) -> Array:
    return np.fromiter(map(getter, items), np.int64, len(items))


def _codes(columns: Sequence[tuple[Any, str, Any]], items: Sequence[Any]) -> Array:
    codes = np.empty((len(items), len(columns)), np.int16)
    for column, (getter, name, enum) in enumerate(columns):
        vocabulary = VOCABULARY[f"possible_{name}_list"]
        values, inverse = np.unique(_read(getter, items), return_inverse=True)
        words = [str(enum.values[value]) if enum else value for value in values.tolist()]
        # As in OGB, the last code stands for anything else.
        known = [vocabulary.index(w) if w in vocabulary else len(vocabulary) - 1 for w in words]
        codes[:, column] = np.array(known, np.int16)[inverse]
    return codes
