"""TU, graph6, PyG and networkx sources."""

import pickle
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
import torch
from torch_geometric.data import Data

from pipeline.build import build
from pipeline.errors import KdeckError
from pipeline.sources.from_networkx import networkx_source
from pipeline.sources.from_pyg import pyg_source
from pipeline.sources.options import SourceOptions
from pipeline.store.reader import Cache
from tests.helpers import (
    SHARED_DATA,
    TINY,
    as_networkx,
    load,
    needs_benchmark_data,
    serve,
    snapshot,
    zipped,
)

OPTIONS = SourceOptions(dataset="mine")
# Vertices and edges out of order, a repeated and a one-way edge, and isolated last vertices.
TOY = {
    "graph_indicator": "1 2 1 2 1 3 2",
    "A": "2,4 1,3 3,1 4,2 1,3 5,3",
    "edge_labels": "9 -2 -2 9 -2 9",
    "node_labels": "1 7 7 -3 1 1 1",
    "node_attributes": "0.5,1 1.5,1 2.5,1 3.5,1 4.5,1 5.5,1 6.5,1",
    "graph_labels": "5 -1 20",
}


def write_tu(folder, name, files, newline="\n"):
    Path(folder).mkdir(parents=True, exist_ok=True)
    for part, text in files.items():
        lines = [row.replace(",", ", ") for row in text.split()]
        Path(folder, f"{name}_{part}.txt").write_bytes((newline.join(lines) + newline).encode())


def test_tu_files_read_correctly(run_pipeline):
    write_tu("toy", "TOY", TOY)
    run_pipeline("ingest --dataset toy")
    dataset, (graphs, _, targets) = Cache("shards").dataset("TOY"), load()
    assert graphs.vertex_counts.tolist() == [3, 3, 1]
    assert graphs.edges.tolist() == [[0, 1], [1, 2], [0, 1]]
    assert graphs.edge_codes[:, 0].tolist() == [0, 1, 1]
    assert graphs.vertex_codes[:, 0].tolist() == [1, 2, 1, 2, 0, 1, 1]
    assert graphs.vertex_values[:, 0].tolist() == [0.5, 2.5, 4.5, 1.5, 3.5, 6.5, 5.5]
    assert targets[:, 0].tolist() == [1, 0, 2]
    assert dataset.labels.task.classes == (("-1", "5", "20"),)

    write_tu("toy", "TOY", TOY, newline="\r\n\r\n")
    run_pipeline("ingest --dataset toy --cache other")
    assert snapshot("other/TOY/graphs") == snapshot("shards/TOY/graphs")

    run_pipeline("ingest --dataset toy --features degree")
    assert load().graphs.vertex_codes[:, 0].tolist() == [1, 2, 1, 1, 1, 0, 0]


@pytest.mark.parametrize(
    ("part", "text", "message"),
    [
        ("A", "1,2", "row 1: the edge joins two different graphs"),
        ("A", "1,3 0,2", "row 2: vertices are 1 to 7"),
        ("node_labels", "1 2", "TOY_node_labels.txt has 2 rows; it should have 7"),
        ("node_attributes", "nan 1 1 1 1 1 1", "NaN or infinite"),
    ],
)
def test_inconsistent_tu_files_are_refused(run_pipeline, part, text, message):
    write_tu("toy", "TOY", TOY | {part: text})
    assert message in run_pipeline("ingest --dataset toy", fails=True).stderr


def paths_as_tu(count):
    sizes = [2 + i % 5 for i in range(count)]
    firsts = np.cumsum([1, *sizes[:-1]])
    pairs = [(f + v, f + v + 1) for f, n in zip(firsts, sizes, strict=True) for v in range(n - 1)]
    return sizes, {
        "graph_indicator": " ".join(str(i + 1) for i, n in enumerate(sizes) for _ in range(n)),
        "A": " ".join(f"{u},{v} {v},{u}" for u, v in pairs),
    }


def test_a_featureless_tu_set_downloads_by_name_and_trains(run_pipeline, run_train, monkeypatch):
    sizes, files = paths_as_tu(50)
    write_tu("server/MUTAG", "MUTAG", files | {"graph_labels": " ".join(str(n % 2) for n in sizes)})
    with serve({"MUTAG.zip": zipped(Path("server/MUTAG"))}) as (url, _):
        monkeypatch.setenv("KDECK_TU_URL", url)
        run_pipeline("build-deck --dataset MUTAG --k n-1")
    assert load().graphs.vertex_counts.tolist() == sizes
    assert '"metric": "acc"' in run_train(TINY).stdout


@needs_benchmark_data
@pytest.mark.parametrize("name", ["MUTAG", "PROTEINS", "IMDB-BINARY"])
def test_real_tu_sets_read_as_pyg_reads_them(run_pipeline, name):
    from torch_geometric.io import read_tu_data

    run_pipeline(f"ingest --dataset {name} --data-root {SHARED_DATA}/tu")
    graphs, _, targets = load()
    data, slices, _ = read_tu_data(f"{SHARED_DATA}/tu/{name}/raw", name)
    once = data.edge_index[0] < data.edge_index[1]
    np.testing.assert_array_equal(graphs.edges, data.edge_index.T[once])
    np.testing.assert_array_equal(2 * graphs.edge_ptr, slices["edge_index"])
    np.testing.assert_array_equal(targets[:, 0], data.y)


def test_graph6(run_pipeline):
    graphs = [nx.gnp_random_graph(n, 0.4, seed=n) for n in (1, 5, 70)]
    lines = [nx.to_graph6_bytes(graph).strip() for graph in graphs]
    Path("few.g6").write_bytes(b"\xef\xbb\xbf" + b" \r\n\r\n".join(lines))
    run_pipeline("ingest --dataset few.g6")
    for row, graph in enumerate(graphs):
        assert set(as_networkx(load().graphs, row).edges()) == set(graph.edges)
    Path("few.g6").write_text("A_\nA!\n")
    assert "line 2 is not graph6" in run_pipeline("ingest --dataset few.g6", fails=True).stderr


@pytest.mark.parametrize("kind", ["networkx", "pyg"])
def test_directed_edges_self_loops_and_parallel_edges(kind):
    arcs = [(0, 1, 5), (1, 0, 5), (0, 1, 5), (2, 1, 5), (1, 2, 6), (3, 3, 5)]
    if kind == "networkx":
        graph = nx.MultiDiGraph([(u, v, {"bond": label}) for u, v, label in arcs])
        source = networkx_source([graph], OPTIONS)
    else:
        index, labels = torch.tensor(arcs).T.split(2)
        source = pyg_source([Data(edge_index=index, edge_attr=labels[0], num_nodes=4)], OPTIONS)
    build(source, "shards", "mine")
    graphs = load().graphs
    assert np.hstack([graphs.edges, graphs.edge_codes]).tolist() == [
        [0, 1, 0],  # both directions and the repeat are one edge
        [1, 2, 0],  # one direction is enough
        [1, 2, 1],  # other features make a parallel edge
        [3, 3, 0],
    ]


def test_an_attribute_that_only_some_vertices_have_is_refused():
    graph = nx.path_graph(2)
    graph.nodes[0]["colour"] = "red"
    with pytest.raises(KdeckError, match="every vertex must have 'colour'"):
        networkx_source([graph], OPTIONS)


def test_zinc_by_name_on_a_stand_in(run_pipeline, run_train):
    (raw := Path("data/zinc/raw")).mkdir(parents=True)
    for split, count in (("train", 12), ("val", 3), ("test", 4)):
        molecules = [
            {
                "atom_type": torch.arange(n) % 3,
                "bond_type": torch.from_numpy(nx.to_numpy_array(nx.cycle_graph(n))),
                "logP_SA_cycle_normalized": torch.tensor([n / 2]),
            }
            for n in range(3, 3 + count)
        ]
        (raw / f"{split}.pickle").write_bytes(pickle.dumps(molecules))
        (raw / f"{split}.index").write_text("".join(f"{i}," for i in range(count)))
    run_pipeline("build-deck --dataset zinc --k n-1")
    assert Cache("shards").dataset().labels.split_sizes == {"train": 12, "valid": 3, "test": 4}
    graphs, _, targets = load()
    assert (
        graphs.edge_counts.tolist() == graphs.vertex_counts.tolist() == (2 * targets[:, 0]).tolist()
    )
    assert '"metric": "mae"' in run_train(f"--config configs/paper/zinc-gin.yaml {TINY}").stdout


@pytest.mark.parametrize("name", ["alchemy", "pyg:TUDataset:alchemy_full"])
def test_alchemy_and_any_pyg_class_by_name_on_a_stand_in(run_pipeline, name):
    sizes, files = paths_as_tu(24)
    files["graph_attributes"] = " ".join(",".join([f"{n}.5"] * 12) for n in sizes)
    files["node_labels"] = " ".join(str(v % 3) for v in range(sum(sizes)))
    write_tu(f"data/{name.split(':')[-1]}/alchemy_full/raw", "alchemy_full", files)
    run_pipeline(f"ingest --dataset {name}")
    graphs, _, targets = load()
    np.testing.assert_array_equal(targets, np.tile(graphs.vertex_counts[:, None] + 0.5, 12))
    assert sorted(graphs.vertex_counts) == sorted(sizes)
