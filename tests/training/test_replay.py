"""Replay on a CPU, with a stand-in for a CUDA graph that repeats the recorded operations on the
recorded buffers. It shows that a step depends on nothing else. It cannot show that CUDA agrees."""

from contextlib import nullcontext
from unittest.mock import Mock

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from pipeline.store.reader import Cache
from tests.helpers import config_with
from tests.training.test_gpu import train
from train.data.stream import Stream
from train.replay import Replay
from train.trainer import Trainer

READ_BY_THE_HOST = ("_local_scalar_dense", "nonzero", "masked_select", "unique", "lift_fresh")


class Tape(TorchDispatchMode):
    def __init__(self, model):
        super().__init__()
        self.model, self.operations = model, []

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        assert not any(name in function.name() for name in READ_BY_THE_HOST)
        results = function(*args, **kwargs or {})
        if not function.is_view and torch.Tag.inplace_view not in function.tags:
            operation = function, args, kwargs or {}, results
            self.operations.append(tree_map_only(torch.Tensor, torch.detach, operation))
        return results

    def capture_begin(self, *_, **__):
        self.before = [buffer.clone() for buffer in self.model.buffers()], torch.get_rng_state()
        self.__enter__()

    def capture_end(self):
        """A real capture runs nothing."""
        self.__exit__(None, None, None)
        for buffer, before in zip(self.model.buffers(), self.before[0], strict=True):
            buffer.copy_(before)
        torch.set_rng_state(self.before[1])

    @torch.no_grad()
    def replay(self):
        for function, args, kwargs, results in self.operations:
            fresh = function(*args, **kwargs)
            for old, new in zip(tree_leaves(results), tree_leaves(fresh), strict=True):
                if old.data_ptr() != new.data_ptr():
                    old.copy_(new)


@pytest.mark.parametrize(
    "settings",
    [
        ["model.backbone=gin"],
        ["model.backbone=gcn", "model.left_out=mark"],
        ["model.backbone=pna"],
        ["model.pooling=scaled_sum", "model.join_graph=true"],
        ["train.vertex_budget=200"],
    ],
    ids=" ".join,
)
def test_replayed_steps_train_as_plain_ones_do(toy, run_pipeline, monkeypatch, settings):
    run_pipeline("build-deck --dataset ogbg-molhiv --k n-1")
    small = "dataset=ogbg-molhiv", "train.batch_size=8", "model.width=8", "model.layers=2"
    config = config_with(*small, "model.dropout=0", "runtime.device=cpu", *settings)
    plain, replayed = (Trainer(Stream(Cache("shards").dataset(), config)) for _ in range(2))
    for name in ("Stream", "current_stream", "graph_pool_handle"):
        monkeypatch.setattr(torch.cuda, name, Mock())
    for name in ("stream", "device"):
        monkeypatch.setattr(torch.cuda, name, nullcontext)
    monkeypatch.setattr(torch.cuda, "CUDAGraph", lambda: Tape(replayed.model))
    monkeypatch.setattr(torch.random, "fork_rng", nullcontext)
    replayed.shapes = replayed.choose_shapes()
    replayed.replay = Replay(replayed.model)
    for trainer in (plain, replayed):
        trainer.model.double()

    torch.testing.assert_close(train(replayed, range(4)), train(plain, range(4)))
    assert replayed.progress.loss_sum == pytest.approx(plain.progress.loss_sum)
    assert 1 < len(replayed.replay.recordings) < 16  # of 20 steps
