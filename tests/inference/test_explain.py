import csv
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from matplotlib.image import imread

from pipeline import build_cache
from train import load_run, train_model


def planted(seed, with_motif):
    """A random coloured tree. The motif is a path coloured 4, 5, 6; others get those apart."""
    random, graph = np.random.default_rng(seed), nx.random_labeled_tree(10, seed=seed)
    nx.set_node_attributes(graph, {v: int(random.integers(3)) for v in graph}, "colour")
    graph.add_nodes_from((10 + i, {"colour": 4 + i}) for i in range(3))
    anchors = random.integers(10, size=3).tolist()
    graph.add_edge(10, anchors[0])
    graph.add_edges_from(
        [(10, 11), (11, 12)] if with_motif else [(11, anchors[1]), (12, anchors[2])]
    )
    return graph


@pytest.mark.parametrize("k", ["n", "n-1", "n-2"])
def test_a_planted_motif_ranks_first(k):
    labels = np.arange(160) % 2 == 1
    build_cache([planted(seed, label) for seed, label in enumerate(labels)], labels=labels, k=k)
    predictor = train_model(
        model={"width": 32, "layers": 2}, train={"epochs": 15, "batch_size": 16}
    )
    graphs = [planted(seed, True) for seed in range(1000, 1020)]
    scores = predictor.explain(graphs)["score_y"].to_numpy().reshape(20, 13)
    assert np.mean(np.argsort(-scores, axis=1)[:, :3] >= 10) >= 0.9

    if k != "n-2":  # with whole decks, a score is exactly a difference of two predictions
        without = [nx.restricted_view(graphs[0], [v], []) for v in graphs[0]]
        outputs = predictor.predict([graphs[0], *without])["pred_y"].to_numpy()
        np.testing.assert_allclose(scores[0], outputs[0] - outputs[1:], atol=1e-9)


@pytest.mark.parametrize("run", ["mass", "size"])
def test_scores_follow_the_inputs_atom_order(runs, run):
    table = load_run(runs / run).explain(["NCC(=O)Cl", "ClC(=O)CN"]).to_pydict()
    assert table["element"] == ["N", "C", "C", "O", "Cl", "Cl", "C", "O", "C", "N"]
    first, second = np.reshape(table[f"score_{run}"], (2, 5))
    np.testing.assert_allclose(first, second[[4, 3, 1, 2, 0]], atol=1e-6)
    assert len(set(first)) == 5


def has_ink(path):
    return 0.005 < (imread(path)[..., :3].min(axis=2) < 0.8).mean() < 0.5


def test_the_command_writes_a_table_and_a_picture(runs, run_train):
    Path("in.csv").write_text("smiles\nc1ccccc1Cl\nC(\nC\n[Na+].[Cl-]\n")
    line = f"explain --run {runs}/chlorine --input in.csv"
    run_train(f"{line} --output why.csv")
    rows = list(csv.DictReader(Path("why.csv").read_text().splitlines()))
    assert [int(row["row"]) for row in rows] == [0] * 7 + [1, 2, 3, 3]
    assert [bool(row["error"]) for row in rows[6:]] == [False, True, True, False, False]
    assert has_ink("why.png")
    assert "in.csv exists" in run_train(f"{line} --output in.png", fails=True).stderr
    assert "there is no row 9" in run_train(f"{line} --output x.csv --row 9", fails=True).stderr


@pytest.mark.parametrize("dataset", ["csl-1", "in.smi"])
def test_show_draws_a_graph_and_its_cards(run_pipeline, dataset):
    Path("in.smi").write_text("CC(=O)Oc1ccccc1C(=O)[O-].[Na+]\n")
    run_pipeline(f"build-deck --dataset {dataset} --k half")
    run_pipeline("show --graph 0 --k half --cards 3 --output deck.png")
    assert has_ink("deck.png")
    assert (
        "has graphs 0 to"
        in run_pipeline("show --graph 99 --k half --output x.png", fails=True).stderr
    )
