import numpy as np
import pytest
import torch

from pipeline.store.reader import Cache
from tests.helpers import config_with, vertex_sets
from train.data.loader import Deal, Loader
from train.data.stream import Stream


@pytest.fixture
def stream_with(toy, run_pipeline):
    run_pipeline("build-deck --dataset ogbg-molhiv --k n-1")
    dataset = Cache("shards").dataset()
    return lambda *settings: Stream(dataset, config_with("train.batch_size=5", *settings))


def contents(windows):
    return [
        (
            examples.graphs.vertex_counts[row],
            vertex_sets(examples.deck, row),
            str(examples.targets[row]),
        )
        for examples, rows in windows
        for row in rows
    ]


def test_a_cache_over_the_memory_budget_streams_the_same_graphs(stream_with):
    resident, streamed = stream_with(), stream_with("train.memory_gb=0.00002")
    assert resident.window_count == 1 < streamed.window_count
    assert sorted(contents(streamed.epoch(0))) == sorted(contents(resident.epoch(0)))
    assert contents(streamed.in_order("valid")) == contents(resident.in_order("valid"))
    for skip in range(9):
        assert contents(streamed.epoch(1, skip)) == contents(streamed.epoch(1))[5 * skip :]


@pytest.mark.parametrize("threads", [1, 3])
def test_steps_follow_the_order_and_keep_to_the_vertex_budget(stream_with, threads):
    ((examples, order),) = stream_with().epoch(0)
    loader = Loader(lambda _, rows, *__: rows, torch.device("cpu"), 80, threads)
    pieces = list(loader.pieces([(examples, order)], 5, Deal.for_training(4, 0, 0)))
    assert np.array_equal(np.concatenate([piece.inputs for piece in pieces]), order)
    assert all(4 * examples.graphs.vertex_counts[piece.inputs].sum() <= 80 for piece in pieces)
    ends = [piece for piece in pieces if piece.ends_batch]
    assert len(ends) == 8 < len(pieces)
    assert sum(piece.batch_labels for piece in ends) == np.isfinite(examples.targets[order]).sum()
