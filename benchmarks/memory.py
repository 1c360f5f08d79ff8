"""Peak memory of training, each side in a process of its own.

Run as `python -m benchmarks.memory DATA SCRATCH THREADS SIDE`.
"""

import ctypes
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.contest import Case, Contest
from benchmarks.inputs import stored
from benchmarks.measure import Bench, Row, run_python

CASE = Case("molhiv", "OGB's GIN", 32)
_STEPS = 4
_M_TRIM_THRESHOLD = -1


def peak_memory(bench: Bench) -> Iterator[Row]:
    stored(bench, CASE.graphs, CASE.k, CASE.cards)
    idle, ours, eager, compiled = (
        run_python("-m", __name__, bench.data, bench.scratch, bench.threads, side).peak_megabytes
        for side in ("idle", "ours", "eager", "compiled")
    )
    peer, note = min(eager, compiled), f"eager {eager:,.0f}, compiled {compiled:,.0f}"
    yield Row(f"peak memory of the process: {CASE}", "MB", ours, peer, note)
    yield Row("the same, less libraries and data", "MB", ours - idle, peer - idle, f"{idle:,.0f}")


def _train(bench: Bench, side: str) -> None:
    contest = Contest(bench, CASE, [f"train.steps_per_epoch={_STEPS}"])
    contest.ready_made(contest.batches(0)[0])
    if side == "ours":
        contest.our_epoch(0)
    elif side != "idle":
        # kdeck has the allocator keep freed memory, which must not count against PyG.
        ctypes.CDLL(None).mallopt(_M_TRIM_THRESHOLD, 2**17)
        model = contest.pyg_compiled if side == "compiled" else contest.pyg_model
        for rows in contest.batches(0):
            contest.pyg_step(model, *contest.ready_made(rows))


if __name__ == "__main__":
    _train(Bench(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3])), sys.argv[4])
