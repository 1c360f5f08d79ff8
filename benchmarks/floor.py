"""How far a step is from the time that its matrix products alone would take."""

import time
from collections.abc import Callable

import torch
from torch.utils.flop_counter import FlopCounterMode

from benchmarks.contest import Contest
from pipeline.graphs import Array
from train.data.loader import Deal
from train.models.linear import linear


def floor_milliseconds(work: Callable[[], object], side: int = 1024) -> float:
    """Its products' operations, at the best rate that a large square product reaches now."""
    with FlopCounterMode(display=False) as counter:
        work()
    square, seconds = torch.randn(side, side), []
    for _ in range(20):
        started = time.perf_counter()
        linear(square, square)
        seconds.append(time.perf_counter() - started)
    return 1e3 * counter.get_total_flops() * min(seconds) / (2 * side**3)


def rows_saved(contest: Contest, rows: Array, batch_size: int, deal: Deal) -> float:
    """The cards' vertices for each row that is computed, over all layers."""
    vertices = classes = 0
    loader = contest.trainer.loader if deal.training else contest.trainer.loader.for_scoring()
    for piece in loader.pieces([(contest.examples, rows)], batch_size, deal):
        layers = piece.inputs.cards.unpack(torch.float).layers
        vertices += len(layers) * len(layers[-1].after.readout.index)
        classes += sum(len(layer.own.index) for layer in layers)
    return vertices / classes
