import subprocess
import time
from pathlib import Path

import networkx as nx
import numpy as np
import psutil
import pytest
from rdkit import Chem

from pipeline.sources import chembl
from pipeline.sources.featurise import element_symbols, featurise
from pipeline.sources.smiles import parse_molecule
from pipeline.store.reader import Cache
from tests.helpers import (
    SHARED_DATA,
    as_networkx,
    environment,
    load,
    needs_benchmark_data,
    shell,
    snapshot,
)

MOLECULES = [
    *("C", "[Na+].[Cl-]", "C1CC1.C1CCCCC1", "F/C=C/F", "F/C=C\\F", "N[C@@H](C)C(=O)O", "[2H]O"),
    *("C[C@H]1CC[C@@H](O)CC1", "[O][O]", "c1cc[nH]c1", "[O-][N+](=O)c1ccccc1", "*CC", "[H][H]"),
    *("N->[Pt](<-N)(Cl)Cl", "C12C3C4C1C5C2C3C45", "FS(F)(F)(F)(F)F"),
    *(line.split()[0] for line in chembl.inputs(None)[0].read_text().splitlines()[::25]),
]


def isomorphic_but_for_chirality(first, second):
    def same_atom(a, b):
        return (a["codes"][0], bool(a["codes"][1]), a["codes"][2:]) == (
            b["codes"][0], bool(b["codes"][1]), b["codes"][2:],
        )  # fmt: skip

    return nx.is_isomorphic(nx.Graph(first), nx.Graph(second), same_atom, dict.__eq__)


def test_features_are_ogbs_and_atoms_map_back_to_the_input():
    from ogb.utils import smiles2graph

    for smiles in MOLECULES:
        expected, (graph, atoms) = smiles2graph(smiles), featurise([parse_molecule(smiles)])
        ours, theirs = graph.vertex_codes.copy(), expected["node_feat"][atoms]
        for codes in (ours, theirs):
            codes[:, 1] = codes[:, 1] > 0  # which of two hands depends on the atom order
        np.testing.assert_array_equal(ours, theirs)
        bonds = zip(
            map(frozenset, atoms[graph.edges].tolist()), graph.edge_codes.tolist(), strict=True
        )
        reference = zip(
            map(frozenset, expected["edge_index"].T.tolist()),
            expected["edge_feat"].tolist(),
            strict=True,
        )
        assert dict(bonds) == dict(reference)


@pytest.mark.parametrize("smiles", MOLECULES[:20])
def test_every_spelling_gives_the_same_arrays(smiles):
    mol, (expected, _) = Chem.MolFromSmiles(smiles), featurise([parse_molecule(smiles)])
    spellings = [
        *Chem.MolToRandomSmilesVect(mol, 10, 1),
        *Chem.MolToRandomSmilesVect(Chem.AddHs(mol), 3, 1),
    ]
    for text in spellings:
        np.testing.assert_equal(tuple(featurise([parse_molecule(text)])[0]), tuple(expected))


def test_mirror_images_differ_and_hydrogens_count_in_the_inputs_atom_order():
    left, right = (featurise([parse_molecule(f"N[C{hand}H](C)O")])[0] for hand in ("@", "@@"))
    assert not np.array_equal(left.vertex_codes, right.vertex_codes)
    graph, atoms = featurise([parse_molecule("[H]OC([H])N")])
    assert dict(zip(element_symbols(graph), atoms.tolist(), strict=True)) == {
        "O": 1,
        "C": 2,
        "N": 4,
    }


def test_worker_processes_write_the_same_bytes(run_pipeline, monkeypatch):
    monkeypatch.setattr("pipeline.sources.molecules._MOLECULES_A_SHARD", 300)
    for workers in (1, 2):
        run_pipeline(f"ingest --dataset chembl --workers {workers} --cache cache{workers}")
    assert snapshot("cache1") == snapshot("cache2")


def test_a_killed_build_takes_its_worker_processes_with_it(run_pipeline):
    Path("many.smi").write_text("\n".join(MOLECULES[16:] * 200))
    line = "ingest --dataset many.smi --split random"
    build = subprocess.Popen(["pipeline", *line.split(), "--workers", "2"], env=environment())
    while not list(Path("shards/many/graphs").glob("*.zarr")):
        assert build.poll() is None
        time.sleep(0.005)
    workers = psutil.Process(build.pid).children()
    build.kill()
    build.wait()
    shell(f"pipeline {line} --workers 2", ".")
    assert len(workers) >= 2
    assert not [w for w in workers if w.is_running() and w.status() != psutil.STATUS_ZOMBIE]
    run_pipeline(f"{line} --workers 1 --cache unbroken")
    assert snapshot("shards") == snapshot("unbroken")


@needs_benchmark_data
@pytest.mark.parametrize(
    ("table", "target", "name"),
    [
        ("SAMPL", "expt", "ogbg-molfreesolv"),
        ("delaney-processed", "measured log solubility in mols per litre", "ogbg-molesol"),
    ],
)
def test_moleculenet_tables_give_ogbs_graphs_and_scaffold_splits(run_pipeline, table, target, name):
    run_pipeline(f"ingest --dataset {SHARED_DATA}/csv/{table}.csv --target '{target}' --workers 1")
    run_pipeline(f"ingest --dataset {name} --data-root {SHARED_DATA}/ogb")
    ours, theirs = load(table), load(name)
    np.testing.assert_array_equal(ours.targets, theirs.targets)
    np.testing.assert_array_equal(*(Cache("shards").dataset(d).read_split() for d in (table, name)))
    for row in range(theirs.graphs.size):
        assert isomorphic_but_for_chirality(
            as_networkx(ours.graphs, row), as_networkx(theirs.graphs, row)
        )
