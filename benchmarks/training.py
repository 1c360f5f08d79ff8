"""Training epochs, against PyG on ready-made batches."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any
from unittest.mock import patch

import numpy as np

from benchmarks.contest import Case, Contest
from benchmarks.floor import floor_milliseconds, rows_saved
from benchmarks.inputs import CONTINUOUS
from benchmarks.measure import Bench, Row, alternate
from train.data.loader import Deal
from train.models import linear

ROUNDS = 3
_STEPS = {
    Case("molhiv", "OGB's GIN", 10): 4,
    Case("molhiv", "OGB's GIN", 32): 2,
    Case("molhiv", "OGB's GCN", 10): 4,
    Case("molhiv", "PNA", 10): 4,
    Case("molhiv", "default recipe", 4): 16,
    Case("molesol", "default recipe", 4): 24,
    Case("molesol", "default recipe", 1, "n"): 48,
    Case("PROTEINS", "default recipe", 4): 12,
    Case("IMDB-BINARY", "default recipe", 4): 16,
    Case(CONTINUOUS, "default recipe", 4): 6,
    Case(CONTINUOUS, "default recipe", 1, "n"): 16,
}


def without_onednn(side: Callable[[int], object], turn: int) -> None:
    """With the products that PyG's layers use, to show what sharing alone is worth."""
    with patch.object(linear, "_prefers_onednn", return_value=False):
        side(turn)


def against_both(what: str, times: Sequence[float], saved: float, floor: float) -> Row:
    """The peer is the faster of PyG as it is and compiled."""
    ours, plain, eager, compiled = times
    note = (
        f"eager {eager:.4g}, compiled {compiled:.4g}; rows saved {saved:.1f}×; "
        f"{ours / floor:.2f}× the floor; without oneDNN {min(eager, compiled) / plain:.2f}×"
    )
    return Row(what, "ms", ours, min(eager, compiled), note)


def time_steps(contest: Contest, what: str) -> Row:
    batches = [contest.batches(turn) for turn in range(1 + ROUNDS)]
    ready = [[contest.ready_made(rows) for rows in epoch] for epoch in batches]

    def peer(model: Any, turn: int) -> None:
        for cards, targets in ready[turn]:
            contest.pyg_step(model, cards, targets)

    sides: list[Callable[[int], None]] = [
        contest.our_epoch,
        partial(without_onednn, contest.our_epoch),
        partial(peer, contest.pyg_model),
        partial(peer, contest.pyg_compiled),
    ]
    steps, size = len(batches[0]), contest.config.train.batch_size
    times = [total / steps for total in alternate(sides, ROUNDS)]
    floor = floor_milliseconds(lambda: list(map(contest.our_epoch, range(1, 1 + ROUNDS))))
    rows = np.concatenate([rows for epoch in batches[1:] for rows in epoch])
    saved = rows_saved(contest, rows, size, Deal.for_training(None, 0, 0))
    return against_both(what, times, saved, floor / ROUNDS / steps)


def epochs(bench: Bench) -> Iterator[Row]:
    for case, steps in _STEPS.items():
        contest = Contest(bench, case, [f"train.steps_per_epoch={steps}"])
        yield time_steps(contest, f"training step: {case}")
