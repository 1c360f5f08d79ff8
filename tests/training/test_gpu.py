"""The GPU path. What can be checked without one is in test_replay.py and test_padding.py."""

import pytest
import torch

from pipeline.store.reader import Cache
from tests.helpers import config_with
from train.checkpoint import Progress, encode_checkpoint, restore_checkpoint
from train.data.loader import Deal
from train.data.stream import Stream
from train.run_folder import RunFolder
from train.trainer import Trainer

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")


@pytest.fixture(params=[False, True], ids=["plain", "overlapped and replayed"])
def make_trainer(toy, run_pipeline, request):
    run_pipeline("build-deck --dataset ogbg-molhiv --k n-1")

    def make(*settings):
        fast = (f"runtime.{key}={request.param}" for key in ("overlap_copies", "cuda_graphs"))
        config = config_with("dataset=ogbg-molhiv", "train.batch_size=8", *fast, *settings)
        return Trainer(Stream(Cache("shards").dataset(), config))

    return make


def train(trainer, epochs):
    for epoch in epochs:
        trainer.progress = Progress(epoch)
        trainer.train_epoch(RunFolder("unused"))
    return {name: tensor.cpu() for name, tensor in trainer.model.state_dict().items()}


@pytest.mark.parametrize(
    "setting",
    [
        "model.backbone=gin",
        "model.backbone=gcn",
        "model.backbone=pna",
        "model.left_out=mark",
        "model.pooling=scaled_sum",
        "train.vertex_budget=200",
    ],
)
def test_a_gpu_is_used_and_agrees_with_the_cpu(make_trainer, setting):
    results = {}
    for device in ("auto", "cpu"):
        trainer = make_trainer("model.dropout=0", f"runtime.device={device}", setting)
        trainer.model.double()
        weights = train(trainer, range(3))
        results[trainer.device.type] = weights, trainer.evaluator.evaluate("valid").loss
    torch.testing.assert_close(results["cuda"], results["cpu"], rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_no_step_waits_for_the_gpu(make_trainer, precision):
    trainer = make_trainer(f"model.precision={precision}")
    train(trainer, [0])
    deal = Deal.for_training(4, 0, 0, trainer.shapes)
    torch.cuda.set_sync_debug_mode("error")
    try:
        pieces = trainer.loader.pieces(trainer.stream.epoch(0), 8, deal)
        losses = [trainer.learn(piece, 1e-3) for piece in pieces]
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert torch.stack(losses).isfinite().all()
    assert bool(trainer.replay and trainer.replay.recordings) == trainer.config.runtime.cuda_graphs


def test_a_resumed_run_repeats_exactly(make_trainer, tmp_path):
    first = make_trainer("model.dropout=0.2")
    train(first, range(2))
    saved = encode_checkpoint(first.model, first.optimiser, {}, Progress(2))
    (tmp_path / "checkpoint").write_bytes(saved)
    expected = train(first, range(2, 4))
    second = make_trainer("model.dropout=0.2")
    restore_checkpoint(tmp_path / "checkpoint", second.model, second.optimiser)
    torch.testing.assert_close(train(second, range(2, 4)), expected, rtol=0, atol=0)
