"""The `pipeline` commands as whole processes, against PyG and ogb."""

import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.measure import Bench, Row, alternate, megabytes, run_python


def build_deck(bench: Bench) -> Iterator[Row]:
    cache, theirs, root = bench.scratch / "timed", bench.scratch / "pyg", bench.data / "ogb"
    command = ["-m", "pipeline", "build-deck", "--dataset", "ogbg-molhiv", "--k", "n-1"]
    options = ["--data-root", str(root), "--cache", str(cache), "--workers", str(bench.threads)]
    run_python(*command, *options)  # compiles the kernels, once an installation
    shutil.rmtree(cache)
    ours = run_python(*command, *options)
    peer = run_python("-m", "benchmarks.pyg_build", root / "ogbg_molhiv/raw", cache, theirs)
    yield Row("build-deck, molhiv, n-1, 32 cards: time", "s", ours.seconds, peer.seconds)
    yield Row("the same: size on disk", "MB", megabytes(cache), megabytes(theirs))
    yield Row("the same: peak memory", "MB", ours.peak_megabytes, peer.peak_megabytes)
    shutil.rmtree(theirs)


_OGB_LOOP = """
import csv, sys
sys.modules["outdated"] = None
from ogb.utils import smiles2graph
graphs = []
for row in csv.DictReader(open(sys.argv[1])):
    try:
        graphs.append(smiles2graph(row["smiles"]))
    except AttributeError:
        pass
"""


def featurise(bench: Bench) -> Iterator[Row]:
    """Whole processes. The loop only featurises: it neither writes nor splits."""

    def ingest(table: Path, target: str, split: str, turn: int) -> None:
        cache = bench.scratch / f"{split}-{turn}"
        options = ["--target", target, "--split", split, "--workers", bench.threads]
        run_python("-m", "pipeline", "ingest", "--dataset", table, "--cache", cache, *options)

    def loop(table: Path, _: int) -> None:
        run_python("-c", _OGB_LOOP, table)

    for name, target in (("HIV", "HIV_active"), ("Lipophilicity", "exp")):
        table, splits = bench.data / f"csv/{name}.csv", ("random", "scaffold")
        sides = [partial(ingest, table, target, split) for split in splits]
        *ours, peer = alternate([*sides, partial(loop, table)], rounds=2, warm_up=0)
        for split, milliseconds in zip(splits, ours, strict=True):
            yield Row(f"ingest {name}.csv, {split} split", "s", milliseconds / 1e3, peer / 1e3)


def commands(bench: Bench) -> Iterator[Row]:
    graphs = bench.data / "graph6/graph8c.g6"
    for what, arguments in (
        ("pipeline --help", ["pipeline", "--help"]),
        ("python -m train --help", ["train", "--help"]),
        (
            "separate, graph8c at n-2",
            ["pipeline", "separate", "--dataset", str(graphs), "--k", "n-2"],
        ),
    ):
        run_python("-m", *arguments)
        yield Row(what, "s", run_python("-m", *arguments).seconds)
