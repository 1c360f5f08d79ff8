"""`build-deck` as a whole process, against a PyG `pre_transform`."""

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
