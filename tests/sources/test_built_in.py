import networkx as nx
import numpy as np
import pytest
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


@pytest.mark.parametrize(("length", "vertices"), [(4, 36), (6, 56), (8, 72)])
def test_cycle_sets_are_balanced_regular_and_rightly_labelled(run_pipeline, length, vertices):
    run_pipeline(f"ingest --dataset cycles{length}-48")
    graphs, _, targets = load()
    split = Cache("shards").dataset().read_split()
    assert [targets[split == part].mean() for part in range(3)] == [0.5] * 3
    for row in range(graphs.size):
        graph = nx.Graph(as_networkx(graphs, row))
        assert [degree for _, degree in graph.degree] == [3] * vertices
        assert any(len(c) == length for c in nx.simple_cycles(graph, length)) == targets[row, 0]


def test_ring_counts_match_the_minimum_cycle_bases_of_networkx(run_pipeline):
    run_pipeline("ingest --dataset rings")
    graphs, _, targets = load()
    assert set(graphs.edge_codes.ravel()) == {1, 2, 3}
    rare = np.flatnonzero(targets[:, [0, 1, 4]].any(axis=1))
    for row in [*rare[::3], *range(0, graphs.size, 100)]:
        basis = nx.minimum_cycle_basis(nx.Graph(as_networkx(graphs, row)))
        sizes = np.array([min(len(cycle), 7) for cycle in basis], int)
        assert np.bincount(sizes, minlength=8)[3:].tolist() == targets[row].tolist()


def test_multitask_labels_match_networkx(run_pipeline):
    run_pipeline("ingest --dataset multitask-160")
    graphs, _, targets = load()
    expected = []
    for row in range(graphs.size):
        graph = nx.Graph(as_networkx(graphs, row))
        diameter = max(nx.diameter(graph.subgraph(c)) for c in nx.connected_components(graph))
        expected.append([nx.is_connected(graph), diameter, max(nx.adjacency_spectrum(graph).real)])
    np.testing.assert_allclose(targets, expected / np.max(expected[:160], axis=0), atol=1e-6)
    assert set(graphs.vertex_counts) == set(range(15, 25))
    assert 0.2 < targets[:, 0].mean() < 0.8
