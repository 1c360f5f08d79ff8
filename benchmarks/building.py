"""`build-deck` and `ingest` as whole processes, against PyG and ogb."""

import shutil
from collections.abc import Iterator

from benchmarks.measure import Bench, Row, megabytes, run_python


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
    for name, target in (("HIV", "HIV_active"), ("Lipophilicity", "exp")):
        table, cache = bench.data / f"csv/{name}.csv", bench.scratch / "featurised"
        peer = run_python("-c", _OGB_LOOP, table)
        for split in ("random", "scaffold"):
            options = ["--target", target, "--split", split, "--workers", bench.threads]
            ours = run_python(
                "-m", "pipeline", "ingest", "--dataset", table, "--cache", cache, *options
            )
            yield Row(f"ingest {name}.csv, {split} split", "s", ours.seconds, peer.seconds)
            shutil.rmtree(cache)
