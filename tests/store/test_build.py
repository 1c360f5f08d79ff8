import json
import shutil
from pathlib import Path

import networkx as nx
import numpy as np
import pyarrow.parquet as pq
import pytest
import zarr

from pipeline.store.reader import Cache
from tests.helpers import as_networkx, load, same_graph, snapshot, write_gzip, write_ogb

BUILD = "build-deck --dataset ogbg-molhiv --k n-1 --k half --cards 4"


def stamps(folder):
    return {path: path.stat().st_mtime_ns for path in Path(folder).rglob("*") if path.is_file()}


def test_the_cache_holds_the_source(toy, run_pipeline):
    graphs, labels = toy
    run_pipeline(BUILD)
    stored = load()
    assert all(same_graph(as_networkx(stored.graphs, row), g) for row, g in enumerate(graphs))
    np.testing.assert_array_equal(stored.targets, labels)
    assert Cache("shards").dataset().read_split().tolist() == [0, 0, 0, 1, 2] * 12


def test_shards_are_plain_zarr_and_parquet(toy, run_pipeline):
    run_pipeline(BUILD)
    groups = [zarr.open_group(p, mode="r") for p in sorted(Path("shards").glob("*/graphs/*.zarr"))]
    assert [n for group in groups for n in group["vertex_counts"][:]] == list(map(len, toy[0]))
    labels = pq.read_table(sorted(Path("shards").glob("*/labels/0*.parquet")))
    np.testing.assert_array_equal(labels["y_task0"].to_numpy(), toy[1][:, 0])


def test_shards_are_byte_identical_for_any_worker_count(toy, run_pipeline):
    for workers in (1, 2, 5):
        run_pipeline(f"{BUILD} --workers {workers} --cache cache{workers}")
    assert len(Cache("cache1").dataset().graphs.shards) == 4
    assert snapshot("cache1") == snapshot("cache2") == snapshot("cache5")


def test_a_second_build_writes_nothing(toy, run_pipeline):
    run_pipeline(BUILD)
    before = stamps("shards/ogbg-molhiv/graphs") | stamps("shards/ogbg-molhiv/decks")
    run_pipeline(BUILD)
    assert stamps("shards/ogbg-molhiv/graphs") | stamps("shards/ogbg-molhiv/decks") == before


@pytest.mark.parametrize("change", ["--seed 1", "--cards 5", "source"])
def test_a_change_gives_the_same_cache_as_a_fresh_build(toy, run_pipeline, change):
    run_pipeline(BUILD)
    old = snapshot("shards")
    if change == "source":
        write_ogb(Path("data/ogbg_molhiv"), count=40, seed=1)
        change = ""
    run_pipeline(f"{BUILD} {change}")
    run_pipeline(f"{BUILD} {change} --cache fresh")
    assert snapshot("shards") == snapshot("fresh") != old


def test_new_labels_or_a_new_split_leave_graphs_and_decks_alone(toy, run_pipeline):
    run_pipeline(BUILD)
    before = stamps("shards/ogbg-molhiv/graphs") | stamps("shards/ogbg-molhiv/decks")
    write_gzip(Path("data/ogbg_molhiv/raw/graph-label.csv.gz"), "1\n0\n" * 30)
    run_pipeline("ingest --dataset ogbg-molhiv --split random")
    run_pipeline(BUILD)
    assert stamps("shards/ogbg-molhiv/graphs") | stamps("shards/ogbg-molhiv/decks") == before
    assert load(k="n-1").targets[:, 0].tolist() == [1, 0] * 30
    assert Cache("shards").dataset().labels.split_sizes == {"train": 48, "valid": 6, "test": 6}


def test_a_deck_of_replaced_graphs_is_not_read(toy, run_pipeline, run_train):
    run_pipeline(BUILD)
    write_ogb(Path("data/ogbg_molhiv"), seed=1)
    run_pipeline("ingest --dataset ogbg-molhiv")
    assert "half/manifest.json was built for other graphs" in run_train("", fails=True).stderr


def test_a_stored_dataset_needs_no_source_and_keeps_its_options(toy, run_pipeline):
    run_pipeline("ingest --dataset data/ogbg_molhiv --name mine --split random")
    shutil.rmtree("data")
    run_pipeline("build-deck --dataset mine --k n-2 --k 3 --cards all")
    facts = json.loads(run_pipeline("inspect --json").stdout)["mine"]
    assert facts["split"]["valid"] == 6
    assert facts["decks"]["n-2"]["cards"] == sum(max(1, len(g) * (len(g) - 1) // 2) for g in toy[0])


def test_export_gives_the_induced_subgraphs(toy, run_pipeline):
    run_pipeline(BUILD)
    run_pipeline("export --k half --output cards.parquet")
    rows = pq.read_table("cards.parquet").to_pylist()
    assert len(rows) == load(k="half").deck.card_ptr[-1]
    assert len({(row["graph"], row["card"]) for row in rows}) == len(rows)
    for row in rows:
        vertices, card = row["vertices"], nx.DiGraph()
        for vertex, codes in zip(vertices, row["vertex_codes"], strict=True):
            card.add_node(vertex, codes=codes, values=[])
        for u, v, codes in zip(row["edge_src"], row["edge_dst"], row["edge_codes"], strict=True):
            card.add_edge(vertices[u], vertices[v], codes=codes, values=[])
        assert nx.utils.graphs_equal(card, toy[0][row["graph"]].subgraph(vertices).to_directed())


@pytest.mark.parametrize(
    "part", ["graphs/00001*/edges/c*", "decks/half/00002*/bits/c*", "labels/00000*"]
)
@pytest.mark.parametrize("damage", ["delete", "empty", "truncate", "flip"])
def test_a_damaged_shard_is_named_and_then_rebuilt(toy, run_pipeline, run_train, part, damage):
    run_pipeline(BUILD)
    intact = snapshot("shards")
    (file,) = Path("shards/ogbg-molhiv").glob(part)
    content = file.read_bytes()
    file.unlink()
    if damage != "delete":
        flipped = content[:20] + bytes([content[20] ^ 1]) + content[21:]
        file.write_bytes({"empty": b"", "truncate": content[:-1], "flip": flipped}[damage])
    assert str(file) in run_pipeline("verify", fails=True).stdout
    assert str(file) in run_train("", fails=True).stderr
    assert str(file) in run_pipeline("export --k half --output x.parquet", fails=True).stderr
    assert not Path("x.parquet").exists()
    run_pipeline(BUILD)
    assert snapshot("shards") == intact
    run_pipeline("verify")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("build-deck --dataset csl --k half --cards all", "2.69e+11 cards"),
        ("build-deck --dataset csl --k n-1 --cards 0", "at least 1"),
        ("build-deck --dataset csl --k n-1 --cards many", "positive number"),
        ("ingest --dataset csl --name ../up", "cannot name a dataset"),
        ("ingest --dataset csl --split scaffold", "has no scaffolds"),
        ("ingest --dataset ogbg-molhivv", "ogbg-molhiv,"),
        ("ingest --dataset nothing", "csl"),
        ("ingest --dataset chembl --target other", "--target does not apply to chembl"),
        ("inspect --cache nowhere", "holds no dataset"),
    ],
)
def test_mistakes_get_a_message(run_pipeline, line, message):
    assert message in run_pipeline(line, fails=True).stderr
    assert "holds no dataset" in run_pipeline("inspect", fails=True).stderr


def test_repairing_a_cache_keeps_its_options(run_pipeline):
    line = "build-deck --dataset csl --k n-1"
    run_pipeline(f"{line} --split random --split-seed 5")
    intact = snapshot("shards")
    for name in ("csl/graphs/manifest.json", "last-deck.json", "csl/labels/manifest.json"):
        assert snapshot("shards") == intact
        Path("shards", name).write_bytes(b"")
        result = run_pipeline(line, fails="labels" in name)
    assert "run `pipeline ingest` again" in result.stderr
