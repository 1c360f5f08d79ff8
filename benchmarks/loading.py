"""The loader alone, and the wait for it, on ogbg-molhiv."""

from collections.abc import Iterator

import numpy as np

from benchmarks.contest import Case, Contest
from benchmarks.measure import Bench, Row, alternate, one_core
from benchmarks.pyg_cards import batch_on_the_fly
from train.data.loader import Deal

_BATCH = 32


def loader(bench: Bench, batches: int = 32, rounds: int = 4) -> Iterator[Row]:
    contest = Contest(bench, Case("molhiv", "OGB's GIN", 10), [f"train.steps_per_epoch={batches}"])
    rows = [np.concatenate(contest.batches(turn)) for turn in range(rounds + 1)]
    inputs = [contest.pyg_inputs(part) for part in rows]

    def ours(turn: int) -> None:
        window, deal = (contest.examples, rows[turn]), Deal.for_training(None, 0, 0)
        for _ in contest.trainer.loader.pieces([window], _BATCH, deal):
            pass

    def theirs(turn: int) -> None:
        graphs, masks = inputs[turn]
        for start in range(0, len(graphs), _BATCH):
            batch_on_the_fly(graphs[start : start + _BATCH], masks[start : start + _BATCH])

    with one_core():
        times = [total / batches for total in alternate([ours, theirs], rounds)]
    yield Row("a batch of 32 × 10 cards, one core", "ms", times[0], times[1])


def wait(bench: Bench) -> Iterator[Row]:
    for case, steps in (
        (Case("molhiv", "OGB's GIN", 10), 30),
        (Case("molhiv", "default recipe", 4), 300),
    ):
        contest = Contest(bench, case, [f"train.steps_per_epoch={steps}"])
        for epoch in range(2):  # the first loads the kernels
            contest.our_epoch(epoch)
        state = contest.trainer.progress
        share = 100 * state.data_wait_seconds / state.train_seconds
        yield Row(f"waiting for data: {case}", "%", share, note=f"{steps} steps")
