"""Scoring a split, against PyG on ready-made batches."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import torch

from benchmarks.contest import Case, Contest
from benchmarks.floor import floor_milliseconds, rows_saved
from benchmarks.inputs import CONTINUOUS
from benchmarks.measure import Bench, Row, alternate
from benchmarks.training import ROUNDS, against_both, without_onednn

_GRAPHS = 256
# PyG is fastest on batches that stay in the processor's cache.
_PEER_CARDS_A_BATCH = 128
_CASES = (
    Case("molhiv", "OGB's GIN", 32),
    Case("molhiv", "OGB's GCN", 32),
    Case("molhiv", "PNA", 32),
    Case("molhiv", "default recipe", 32),
    Case("molesol", "default recipe", 32),
    Case("PROTEINS", "default recipe", 32),
    Case("IMDB-BINARY", "default recipe", 32),
    Case(CONTINUOUS, "default recipe", 32),
    Case(CONTINUOUS, "default recipe", 1, "n"),
)


def time_evaluation(contest: Contest, case: Case) -> Row:
    """On the test split, whose batches kdeck assembles anew each time."""
    evaluator, splits = contest.trainer.evaluator, contest.trainer.stream.rows
    rows = splits["test"] = splits["test"][:_GRAPHS]
    size = _PEER_CARDS_A_BATCH // case.cards
    ready = [contest.ready_made(rows[start : start + size]) for start in range(0, len(rows), size)]

    contest.trainer.model.requires_grad_(False)  # or the floor's counter trips over a view

    def ours(_: int) -> None:
        evaluator.evaluate("test")

    @torch.inference_mode()
    def peer(model: Any, _: int) -> None:
        for cards, _targets in ready:
            model(cards)

    sides: list[Callable[[int], object]] = [
        ours,
        partial(without_onednn, ours),
        partial(peer, contest.pyg_model.eval()),
        partial(peer, contest.pyg_compiled),
    ]
    return against_both(
        f"scoring {len(rows)} graphs: {case}",
        alternate(sides, ROUNDS),
        rows_saved(contest, rows, contest.config.train.eval_batch_size, evaluator.deal),
        floor_milliseconds(lambda: ours(0)),
    )


def evaluations(bench: Bench) -> Iterator[Row]:
    for case in _CASES:
        yield time_evaluation(Contest(bench, case), case)
