"""Time and memory on the stand-in for molpcba, on ten times it, and on large graphs.

Run as `python -m benchmarks.scale CACHE`, it takes one training step.
"""

import os
import shutil
import sys
from collections.abc import Iterator

import numpy as np

from benchmarks.measure import Bench, Row, megabytes, run_python
from pipeline.store.reader import Cache
from train.data.loader import Deal
from train.data.order import epoch_windows
from train.data.stream import Stream
from train.experiment import choose_config
from train.trainer import Trainer

_FOUR_DECKS = ["--k", "half", "--k", "n-3", "--k", "n-2", "--k", "n-1"]


def stand_in(bench: Bench) -> Iterator[Row]:
    root, cache = bench.scratch / "stand-in", bench.scratch / "stand-in-cache"
    for times in (1, 10):
        run_python("-m", "benchmarks.stand_in", bench.data / "ogb/ogbg_molhiv", root, times)
        where = ["--data-root", root, "--cache", cache, "--workers", bench.threads]
        built = run_python(
            "-m", "pipeline", "build-deck", "--dataset", "ogbg-molpcba", *_FOUR_DECKS, *where
        )
        what = f"stand-in for molpcba × {times}"
        note = f"peak {built.peak_megabytes:.0f} MB; cache {megabytes(cache):.0f} MB"
        yield Row(f"{what}: ingest and four decks", "s", built.seconds, note=note)
        first = run_python("-m", "benchmarks.scale", cache)
        yield Row(f"{what}: to the end of the first step", "s", first.seconds, note=_peak(first))
        shutil.rmtree(root)
        shutil.rmtree(cache)


def _peak(usage: tuple[float, float]) -> str:
    return f"peak {usage[1]:.0f} MB"


def mixing(bench: Bench) -> Iterator[Row]:
    """The variance of a batch's share of one class, against that under a full shuffle."""
    graphs, batch = 4_379_290, 32
    shard_ptr = np.append(np.arange(0, graphs, 4096), graphs)
    for windows, actives in ((25, 0.5), (25, 0.014)):
        order = np.concatenate(epoch_windows(np.arange(graphs), shard_ptr, windows, batch, 0, 0))
        shares = (
            (order[: graphs // batch * batch] < actives * graphs).reshape(-1, batch).mean(axis=1)
        )
        what = f"label-sorted file, {actives:.1%} active, {windows} windows: variance of a batch"
        yield Row(what, "× a full shuffle's", shares.var() / (actives * (1 - actives) / batch))


def large_graphs(bench: Bench) -> Iterator[Row]:
    import networkx as nx

    from pipeline import build_cache

    for name, make in (
        ("4,000 vertices, degree 6", lambda seed: nx.gnm_random_graph(4000, 12_000, seed)),
        ("500 vertices, half of all edges", lambda seed: nx.gnp_random_graph(500, 0.5, seed)),
    ):
        cache = bench.scratch / "large"
        build_cache(map(make, range(20)), cache, labels=np.arange(20.0), features="degree")
        usage = run_python("-m", "train", "--cache", cache, "--epochs", 1, "--out", cache / "run")
        yield Row(
            f"an epoch and its scores, 20 graphs of {name}", "s", usage.seconds, note=_peak(usage)
        )
        shutil.rmtree(cache)


def _take_first_step(location: str) -> None:
    config = choose_config(cache := Cache(location), [], {})
    trainer = Trainer(stream := Stream(cache.dataset(config.dataset), config))
    deal = Deal.for_training(config.train.cards, config.seed, 0)
    pieces = trainer.loader.pieces(stream.epoch(0), config.train.batch_size, deal)
    trainer.learn(next(pieces), config.train.lr)
    os._exit(0)  # a tidy exit would wait for the next window, which is not what is timed


if __name__ == "__main__":
    _take_first_step(sys.argv[1])
