import itertools
import json
from pathlib import Path

import networkx as nx
import numpy as np
import pytest

from pipeline.cards.size import CardSize
from pipeline.separate import equivalence_classes, separate
from tests.helpers import SCHEMAS, SHARED_DATA, bare, decorate, flatten, needs_benchmark_data

ALL_K = "--k n --k n-1 --k n-2 --k n-3"


def pairs(run_pipeline, line):
    results = json.loads(run_pipeline(f"separate --json {line}").stdout)
    return [r["unseparated_pairs"] for r in (results if isinstance(results, list) else [results])]


def test_csl_needs_cards_and_four_layers(run_pipeline):
    assert pairs(run_pipeline, "--dataset csl-1") == [45, 0, 0]
    by_rounds = [pairs(run_pipeline, f"--dataset csl-1 --k n-1 --rounds {r}") for r in (2, 3, 4)]
    assert by_rounds == [[28], [10], [0]]


def test_connected_graphs_on_seven_vertices(run_pipeline):
    graphs = [g for g in nx.graph_atlas_g() if len(g) == 7 and nx.is_connected(g)]
    Path("seven.g6").write_bytes(b"".join(map(nx.to_graph6_bytes, graphs)))
    assert pairs(run_pipeline, f"--dataset seven.g6 {ALL_K}") == [17, 0, 0, 10]


@needs_benchmark_data
@pytest.mark.parametrize(
    ("name", "expected"),
    [("graph8c", [312, 0, 0, 4]), ("sr16622", [1, 1, 0, 0]), ("sr251256", [105, 105, 0, 0])],
)
def test_published_families(run_pipeline, name, expected):
    assert pairs(run_pipeline, f"--dataset {SHARED_DATA}/graph6/{name}.g6 {ALL_K}") == expected


@pytest.mark.parametrize("rounds", [1, 2, 5])
def test_the_wl_test_agrees_with_networkx_on_labelled_graphs(rounds):
    schema = SCHEMAS["bare"].model_copy(update={"edge": SCHEMAS["codes"].edge})
    graphs = decorate([nx.gnm_random_graph(5, 4, seed=seed) for seed in range(200)], schema)
    classes = equivalence_classes(flatten(graphs, schema), CardSize.parse("n"), rounds)
    hashes = [nx.weisfeiler_lehman_graph_hash(g, "codes", "codes", rounds) for g in graphs]
    assert (
        len(set(zip(classes, hashes, strict=True))) == len(set(classes)) == len(set(hashes)) < 200
    )


def test_unseparated_graphs_with_different_labels_are_reported():
    hexagon, triangles = (
        nx.cycle_graph(6),
        nx.disjoint_union(*itertools.repeat(nx.cycle_graph(3), 2)),
    )
    graphs = bare([hexagon, nx.path_graph(6), triangles, hexagon, hexagon])
    targets, rows = np.array([[0], [1], [1], [0], [np.nan]]), np.arange(5) * 10
    plain = separate(graphs, targets, rows, CardSize.parse("n"))
    assert (plain.classes, plain.unseparated_pairs, plain.conflicting_pairs) == (2, 6, 2)
    assert plain.conflicts == [(0, 20)]
    assert separate(graphs, targets, rows, CardSize.parse("n-1")).conflicting_pairs == 0


def test_an_enormous_request_is_refused(run_pipeline):
    assert "The limits are" in run_pipeline("separate --dataset csl --k half", fails=True).stderr
