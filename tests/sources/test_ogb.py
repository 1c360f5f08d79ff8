import gzip
import io
import zipfile
from pathlib import Path

import numpy as np
import pytest

from tests.helpers import (
    SHARED_DATA,
    as_networkx,
    load,
    needs_benchmark_data,
    same_graph,
    serve,
    write_gzip,
    write_ogb,
    zipped,
)

INGEST = "ingest --dataset ogbg-molpcba"


@pytest.fixture
def pcba(tmp_path):
    graphs, labels = write_ogb(tmp_path / "server/pcba", tasks=128)
    return zipped(tmp_path / "server/pcba"), graphs, labels


def test_an_interrupted_download_resumes(pcba, run_pipeline, monkeypatch):
    archive, graphs, labels = pcba
    with serve({"pcba.zip": archive}, cut_first_after=1000) as (url, ranges):
        monkeypatch.setenv("KDECK_OGB_URL", url)
        assert "again to resume" in run_pipeline(INGEST, fails=True).stderr
        assert not Path("data/ogbg_molpcba").exists()
        run_pipeline(INGEST)
        run_pipeline(INGEST)
    assert ranges == [None, "bytes=1000-"]
    np.testing.assert_array_equal(load().targets, labels)
    assert same_graph(as_networkx(load().graphs, 59), graphs[59])


def test_with_no_network_the_message_gives_a_remedy_that_works(pcba, run_pipeline, monkeypatch):
    with serve({}) as (url, _):
        monkeypatch.setenv("KDECK_OGB_URL", url)
    message = run_pipeline(INGEST, fails=True).stderr
    assert f"{url}/pcba.zip" in message and "save it as data/pcba.zip" in message
    Path("data/pcba.zip").write_bytes(pcba[0])
    run_pipeline(INGEST)
    assert load().graphs.size == 60


def test_a_broken_archive_unpacks_nothing(pcba, run_pipeline):
    Path("data").mkdir()
    Path("data/pcba.zip").write_bytes(pcba[0][:-300])
    assert "not a whole zip file" in run_pipeline(INGEST, fails=True).stderr
    assert not [path for path in Path("data").iterdir() if path.is_dir()]


def test_an_archive_cannot_unpack_outside_its_folder(run_pipeline, tmp_path):
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as contents:
        contents.writestr("pcba/../../../escaped", "x")
    Path("data").mkdir()
    Path("data/pcba.zip").write_bytes(archive.getvalue())
    assert "outside its folder" in run_pipeline(INGEST, fails=True).stderr
    assert not list(tmp_path.rglob("escaped"))


@pytest.mark.parametrize(
    ("name", "edit", "message"),
    [
        ("raw/edge", lambda rows: ["0,99", *rows[1:]], "an edge joins 0 and 99"),
        ("raw/edge", lambda rows: ["-1,0", *rows[1:]], "an edge joins -1 and 0"),
        ("raw/edge", lambda rows: rows[:-1], "edge.csv.gz has fewer rows"),
        ("raw/edge", lambda rows: ["a,b", *rows[1:]], "edge.csv.gz cannot be read"),
        ("raw/node-feat", lambda rows: [*rows, rows[0]], "node-feat.csv.gz has more rows"),
        ("raw/edge-feat", lambda rows: ["0,0,2", *rows[1:]], "edge feature 2 has the code 2"),
        ("raw/num-node-list", lambda rows: rows[:-1], "differ in length"),
        ("raw/num-edge-list", lambda rows: ["-1", *rows[1:]], "negative count"),
        ("raw/graph-label", lambda rows: ["2", *rows[1:]], "does not fit a binary task"),
        ("split/scaffold/test", lambda rows: [*rows, "0"], "in another split too"),
        ("split/scaffold/test", lambda rows: [*rows, "60"], "outside 0 to 59"),
    ],
)
def test_inconsistent_files_are_refused(toy, run_pipeline, name, edit, message):
    path = Path(f"data/ogbg_molhiv/{name}.csv.gz")
    write_gzip(
        path, "\n".join(edit(gzip.decompress(path.read_bytes()).decode().splitlines())) + "\n"
    )
    assert message in run_pipeline("ingest --dataset ogbg-molhiv", fails=True).stderr


@needs_benchmark_data
def test_real_files_read_as_ogb_reads_them(run_pipeline):
    run_pipeline(f"ingest --dataset ogbg-molfreesolv --data-root {SHARED_DATA}/ogb")
    from ogb.io.read_graph_raw import read_csv_graph_raw

    expected = read_csv_graph_raw(f"{SHARED_DATA}/ogb/ogbg_molfreesolv/raw")
    graphs = load().graphs
    assert graphs.vertex_counts.tolist() == [graph["num_nodes"] for graph in expected]
    np.testing.assert_array_equal(graphs.edges.T, np.hstack([g["edge_index"] for g in expected]))
    np.testing.assert_array_equal(
        graphs.vertex_codes, np.vstack([g["node_feat"] for g in expected])
    )
    np.testing.assert_array_equal(graphs.edge_codes, np.vstack([g["edge_feat"] for g in expected]))
