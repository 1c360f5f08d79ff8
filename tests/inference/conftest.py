import shutil

import pytest
from rdkit import Chem

from pipeline import build_cache, open_cache
from pipeline.sources import chembl
from train import train_model


@pytest.fixture(scope="session")
def molecules():
    return [line.split()[0] for line in chembl.inputs(None)[0].read_text().splitlines()[::12]]


@pytest.fixture(scope="session")
def runs(tmp_path_factory, molecules):
    """A folder of small runs, whose training cache is gone."""
    folder = tmp_path_factory.mktemp("runs")
    lines = ["smiles,mass,chlorine,size"]
    for smiles in molecules:
        atoms = Chem.MolFromSmiles(smiles).GetNumAtoms()
        size = ("small", "medium", "large")[(atoms > 30) + (atoms > 34)]
        lines.append(
            f"{smiles},{1000.5 * atoms},{'active' if 'Cl' in smiles else 'inactive'},{size}"
        )
    (folder / "table.csv").write_text("\n".join(lines))
    for name, target, k, seed in (
        ("mass", "mass", "half", 0),
        ("mass-again", "mass", "n", 1),
        ("chlorine", "chlorine", "n-1", 0),
        ("size", "size", "n-2", 0),
    ):
        options = {"targets": [target], "split": "stratified", "cards": 6, "seed": 3}
        build_cache(folder / "table.csv", folder / "cache", k=k, **options)
        settings = {"model": {"width": 16, "layers": 2}, "train": {"epochs": 2, "eval_cards": 4}}
        train_model(folder / "cache", out=folder / name, seed=seed, **settings)
        split = open_cache(folder / "cache").read_split()
        (folder / f"{name}.split").write_bytes(split.tobytes())
    shutil.rmtree(folder / "cache")
    return folder
