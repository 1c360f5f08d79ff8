"""How soon the default recipe reaches the validation score of the paper's, on ogbg-molesol.

Run as `python -m benchmarks.time_to_score DATA PAPER_RUNS`, where PAPER_RUNS holds finished runs of
configs/paper/ogb-gin.yaml at n-1. They give the mean score, and the mean epochs that it took. One
such epoch is then timed in PyG, on ready-made batches.
"""

import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import torch

from benchmarks.contest import Case, Contest
from benchmarks.inputs import stored
from benchmarks.measure import Bench, run_python
from train.run_folder import RunFolder, find_runs


def pyg_epoch_seconds(bench: Bench) -> float:
    case = Case("molesol", "OGB's GIN", 10)
    contest = Contest(bench, case, ["model.jumping_knowledge=concat"])  # as for ogbg-molesol
    scoring = Contest(bench, case._replace(cards=32))
    valid = scoring.trainer.stream.rows["valid"]
    training = [contest.ready_made(rows) for rows in contest.batches(0)]
    validation = [scoring.ready_made(rows) for rows in np.array_split(valid, len(valid) // 4)]
    contest.pyg_step(contest.pyg_model, *training[0])
    started = time.perf_counter()
    for cards, targets in training:
        contest.pyg_step(contest.pyg_model, cards, targets)
    with torch.inference_mode():
        for cards, _ in validation:
            contest.pyg_model.eval()(cards)
    return time.perf_counter() - started


def main(bench: Bench, paper_runs: Path) -> None:
    epoch_seconds = pyg_epoch_seconds(bench)
    cache = Path(stored(bench, "molesol", "n-1", 32).folder.url).parent
    papers = [run.read_metrics() for run in find_runs([paper_runs])]
    score, epochs = np.mean([(paper["valid"], paper["epoch"]) for paper in papers], axis=0)
    each = ", ".join(f"{paper['valid']:.3f}" for paper in papers)
    print(
        f"The paper's recipe scores {score:.3f} ({each}) after {epochs:.0f} epochs, "
        f"which take {epochs * epoch_seconds:.0f} s in PyG"
    )
    for seed in range(len(papers)):
        run = RunFolder(bench.scratch / f"seed{seed}")
        usage = run_python("-m", "train", "--cache", cache, "--seed", seed, "--out", run.path)
        history = run.read_history()
        first = next((int(row["epoch"]) for row in history if row["valid"] <= score), None)
        print(
            f"Seed {seed} of the default reaches that in epoch {first} of {len(history)}, and "
            f"{run.read_metrics()['valid']:.3f} at best; its process takes {usage.seconds:.0f} s"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Bench(Path(sys.argv[1]), Path(scratch), os.cpu_count() or 1), Path(sys.argv[2]))
