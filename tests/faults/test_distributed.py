"""A Dask cluster, an S3 server and torchrun, all started here on loopback."""

import json
import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import fsspec
import numpy as np
import pytest
import torch

from pipeline.build import build
from pipeline.sources.options import SourceOptions
from pipeline.store import lock
from pipeline.store.folder import Folder
from pipeline.store.reader import Cache
from pipeline.workers import Workers
from tests.helpers import TINY, config_with, shell, snapshot
from train import load_run
from train.data.loader import Deal, Loader
from train.data.stream import Stream
from train.metrics import score
from train.ranks import Ranks

BUILD = "build-deck --dataset ogbg-molhiv --k n-1"


def test_a_cluster_that_loses_a_worker_gives_the_same_bytes(small_shards):
    from distributed import Client, LocalCluster

    source, listeners = (
        SourceOptions(dataset="csl-32"),
        {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"},
    )
    build(source, "threads", ks=["half"])
    cluster = LocalCluster(n_workers=2, threads_per_worker=1, **listeners)
    with cluster, Client(cluster) as client, ThreadPoolExecutor() as pool:
        victim, _ = client.run(os.getpid).values()
        workers = Workers(scheduler=cluster.scheduler_address)
        building = pool.submit(build, source, "cluster", ks=["half"], workers=workers)
        while len(list(Path("cluster/csl-32/graphs").glob("*.zarr"))) < 3 and not building.done():
            time.sleep(0.005)
        assert not building.done(), building.result()
        os.kill(victim, signal.SIGKILL)
        building.result()
    assert snapshot("cluster") == snapshot("threads")


@pytest.fixture
def bucket(monkeypatch):
    from moto.server import ThreadedMotoServer

    (server := ThreadedMotoServer("127.0.0.1", 0, verbose=False)).start()
    address = "http://{}:{}".format(*server.get_host_and_port())
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setitem(
        fsspec.config.conf, "s3", {"endpoint_url": address, "key": "a", "secret": "b"}
    )
    name = f"bucket{address.rsplit(':', 1)[1]}"
    fsspec.filesystem("s3").mkdir(name)
    yield f"s3://{name}"
    server.stop()


def test_build_to_and_train_from_s3(toy, bucket, run_pipeline, run_train):
    for cache in (f"{bucket}/shards", "shards"):
        run_pipeline(f"{BUILD} --cache {cache} --seed 1")
        run_pipeline(f"{BUILD} --cache {cache}")
    run_pipeline(f"verify --cache {bucket}/shards")
    fsspec.filesystem("s3").get(f"{bucket}/shards", "copy", recursive=True)
    assert snapshot("copy") == {name: data for name, data in snapshot("shards").items() if data}
    remote, local = (
        json.loads(run_train(f"{TINY} --cache {c}").stdout) for c in (f"{bucket}/shards", "shards")
    )
    assert remote["test"] == local["test"]


def test_builds_on_s3_take_turns_and_outlive_a_dead_one(bucket, monkeypatch):
    monkeypatch.setattr(lock, "RENEW_SECONDS", 0.05)
    folder, events = Folder.at(f"{bucket}/set"), []
    folder.write(lock.LOCK, b"left by a killed build")
    with lock.build_lock(folder):
        assert folder.read(lock.LOCK) != b"left by a killed build"

    def hold(_):
        with lock.build_lock(folder):
            events.append("in")
            time.sleep(1.5)
            events.append("out")

    with ThreadPoolExecutor() as pool:
        list(pool.map(hold, range(2)))
    assert events == ["in", "out"] * 2


@pytest.mark.parametrize(("count", "batch_size"), [(2, 5), (3, 7), (8, 5), (2, 100)])
def test_ranks_get_disjoint_graphs_and_equal_step_counts(toy, run_pipeline, count, batch_size):
    run_pipeline(BUILD)
    (window,) = Stream(Cache("shards").dataset(), config_with()).epoch(0)
    taken = []
    for rank in range(count):
        loader = Loader(lambda _, rows, *__: rows, torch.device("cpu"), 60, 1, Ranks(rank, count))
        pieces = list(loader.pieces([window], batch_size, Deal.for_training(4, 0, 0)))
        assert sum(piece.ends_batch for piece in pieces) == -(-36 // batch_size)
        taken += [row for piece in pieces if piece.inputs is not None for row in piece.inputs]
    assert sorted(taken) == sorted(window[1])


def test_torchrun_trains_scores_each_graph_once_and_writes_one_run(toy, run_pipeline, tmp_path):
    run_pipeline(BUILD)
    launcher = "torchrun --nproc-per-node 2 --standalone --local-addr 127.0.0.1"
    # 36 training graphs in fives leave one rank with nothing in the last step.
    result = shell(
        f"{launcher} -m train {TINY} --set train.batch_size=5 --set train.metric=ap", tmp_path
    )
    metrics = json.loads(result.stdout)
    assert [path.name for path in Path("runs").iterdir()] == ["ogbg-molhiv-n-1-1"]
    assert result.stderr.count("epoch 2/2") == 1
    outputs = np.array(load_run(metrics["run"]).predict("data/ogbg_molhiv")["pred_task0"])[:, None]
    for name, first in (("valid", 3), ("test", 4)):
        assert metrics[name] == pytest.approx(score("ap", toy[1][first::5], outputs[first::5]))
