"""Parse a molecule into a canonical form, which is the same for every spelling of it."""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from rdkit import Chem, rdBase

from pipeline.errors import KdeckError

MAX_ATOMS = 2000
_MAX_LENGTH = 20 * MAX_ATOMS
_INPUT_INDEX = "kdeck_input_index"

# With no stereochemistry, fragments, atom maps, extensions or hydrogen atoms, canonical ranks
# alone give a canonical form, at half the cost of writing the canonical SMILES and parsing that.
_PLAIN = re.compile(r"(?!.*\[[0-9]*H)[A-Za-z0-9()\[\]=#%+-]{1,2000}")
_HYDROGENS_OR_MAPS = re.compile(r"\[[0-9]*(H|#1)|:[0-9]+\]|M  END")


class Molecule(NamedTuple):
    """Attributes:
    mol: the RDKit molecule.
    ranks: for each of its atoms, the vertex that it becomes.
    input_atoms: for each of its atoms, its position in the input, from 0.
    plain: it is known to have no stereochemistry.
    """

    mol: Any
    ranks: Sequence[int]
    input_atoms: Sequence[int]
    plain: bool


def parse_molecule(text: str) -> Molecule:
    """Read a SMILES string or a mol block, or raise a `KdeckError` that says why not."""
    with rdBase.BlockLogs():
        mol = Chem.MolFromSmiles(text, sanitize=False) if _PLAIN.fullmatch(text) else None
        if mol is not None and not Chem.SanitizeMol(mol, catchErrors=True):
            return Molecule(mol, _ranks(mol), range(mol.GetNumAtoms()), plain=True)
        mol, positions = _parse(text)
        smiles = Chem.MolToSmiles(mol)
        written = json.loads(mol.GetProp("_smilesAtomOutputOrder").replace(",]", "]"))
        input_atoms = [positions[atom] for atom in written]
        # Chirality codes depend on the order of the bonds, so they come from this one spelling.
        canonical = Chem.MolFromSmiles(smiles)
        if canonical is None or canonical.GetNumAtoms() != len(written):
            raise KdeckError(f"RDKit cannot read back its own canonical SMILES, {smiles[:200]}")
        return Molecule(canonical, _ranks(canonical), input_atoms, False)


def _ranks(mol: Any) -> list[int]:
    ranks = Chem.CanonicalRankAtoms(mol)
    return list(map(ranks.__getitem__, range(len(ranks))))  # RDKit's own iterator is slow


def is_molecule(text: str) -> bool:
    try:
        parse_molecule(text)
    except KdeckError:
        return False
    return True


def scaffold_smiles(molecule: Molecule) -> str:
    """The Murcko scaffold with its stereochemistry, by which OGB splits."""
    from rdkit.Chem.Scaffolds import MurckoScaffold

    return MurckoScaffold.MurckoScaffoldSmiles(mol=molecule.mol, includeChirality=True)


def _parse(text: str) -> tuple[Any, Sequence[int]]:
    """The molecule without its hydrogens and atom maps, and each atom's position in the input."""
    if len(text) > MAX_ATOMS or "M  END" in text:
        _read_unchecked(text)
    if (mol := _read(text, sanitize=True)) is None:
        problems = Chem.DetectChemistryProblems(_read_unchecked(text))
        raise KdeckError(problems[0].Message().strip() if problems else "not a valid molecule")
    if not _HYDROGENS_OR_MAPS.search(text):
        return mol, range(mol.GetNumAtoms())
    for position in range(mol.GetNumAtoms()):
        atom = mol.GetAtomWithIdx(position)
        atom.SetIntProp(_INPUT_INDEX, position)
        atom.SetAtomMapNum(0)
    mol = Chem.RemoveHs(mol)
    Chem.AssignStereochemistry(mol, cleanIt=True, force=True)
    return mol, [atom.GetIntProp(_INPUT_INDEX) for atom in mol.GetAtoms()]


def _read_unchecked(text: str) -> Any:
    """Checks only syntax and size, which is quick even for a huge molecule."""
    if (raw := _read(text, sanitize=False)) is None:
        raise KdeckError("not a valid mol block" if "M  END" in text else "not valid SMILES")
    if not 0 < raw.GetNumAtoms() <= MAX_ATOMS:
        raise KdeckError(f"{raw.GetNumAtoms():,} atoms, outside the limits of 1 and {MAX_ATOMS:,}")
    return raw


def _read(text: str, sanitize: bool) -> Any:
    if "M  END" in text:
        return Chem.MolFromMolBlock(text, sanitize=sanitize, removeHs=False)
    if not text:
        raise KdeckError("no SMILES")
    if len(text) > _MAX_LENGTH:
        raise KdeckError(f"the SMILES is longer than the limit of {_MAX_LENGTH:,} characters")
    if not text.isascii() or not text.isprintable():  # RDKit would drop the rest silently
        raise KdeckError("not valid SMILES: it holds a character that SMILES does not use")
    parameters = Chem.SmilesParserParams()
    parameters.parseName = False  # or "C N" would read as methane, named N
    parameters.removeHs, parameters.sanitize = False, sanitize
    return Chem.MolFromSmiles(text, parameters)
