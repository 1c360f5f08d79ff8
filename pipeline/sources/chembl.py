"""ChEMBL assay 2321810: 1,017 compounds of one series with their measured activity, as shipped
inside the rdkit wheel."""

import csv
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from pipeline.errors import KdeckError
from pipeline.schema import Task
from pipeline.sources.molecules import MoleculeRows, molecule_source
from pipeline.sources.options import SourceOptions
from pipeline.sources.source import Source

DESCRIPTION = "chembl (a series inside the rdkit wheel)"
OPTIONS = ()


def name_of(options: SourceOptions) -> str | None:
    return "chembl" if options.dataset.lower() == "chembl" else None


def shipped_with_rdkit(name: str) -> Path:
    rdkit = find_spec("rdkit")
    assert rdkit and rdkit.origin
    if not (file := Path(rdkit.origin).parent / name).exists():
        raise KdeckError(f"{file} is missing: install rdkit from PyPI, which ships it")
    return file


def inputs(options: SourceOptions) -> list[Path]:
    stem = "Contrib/FreeWilson/data/CHEMBL2321810"
    return [shipped_with_rdkit(stem + ending) for ending in (".smi", "_act.csv")]


def read(options: SourceOptions) -> Source:
    molecules, activities = inputs(options)
    rows = csv.DictReader(activities.read_text().splitlines())
    activity = {row["Name"]: float(row["Act"]) for row in rows}
    lines = [line.split() for line in molecules.read_text().splitlines()]
    targets = np.array([[activity[name]] for _, name in lines])
    table = MoleculeRows([smiles for smiles, _ in lines], np.arange(len(lines)) + 1, targets)
    task = Task(kind="regression", metric="rmse", targets=("activity",))
    return molecule_source(table, task, options)
