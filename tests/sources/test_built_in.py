import networkx as nx
import numpy as np
from rdkit.Chem.Scaffolds.MurckoScaffold import MurckoScaffoldSmiles

from pipeline.store.reader import Cache
from tests.helpers import as_networkx, load


def test_csl_is_ten_circulant_classes_split_evenly(run_pipeline):
    run_pipeline("ingest --dataset csl")
    graphs, _, targets = load()
    split = Cache("shards").dataset().read_split()
    for label, skip in enumerate((2, 3, 4, 5, 6, 9, 11, 12, 13, 16)):
        rows = np.flatnonzero(targets == label)
        assert np.bincount(split[rows]).tolist() == [9, 3, 3]
        copies = [nx.Graph(as_networkx(graphs, row)) for row in rows]
        assert len({frozenset(map(frozenset, copy.edges)) for copy in copies}) == 15
        assert nx.vf2pp_is_isomorphic(copies[label], nx.circulant_graph(41, [1, skip]))


def test_chembl_keeps_each_scaffold_in_one_split(run_pipeline):
    run_pipeline("ingest --dataset chembl")
    dataset = Cache("shards").dataset()
    smiles = dataset.read_labels(0)["id"].to_pylist()
    scaffolds = [MurckoScaffoldSmiles(text, includeChirality=True) for text in smiles]
    assert len(set(zip(scaffolds, dataset.read_split(), strict=True))) == len(set(scaffolds))
    assert dataset.labels.split_sizes == {"train": 813, "valid": 102, "test": 102}
    assert load().targets[0, 0] == np.float32(5.48)
