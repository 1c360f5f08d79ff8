"""A GPU against the CPU for agreement, and against PyG for speed, on ogbg-molhiv."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader

from benchmarks.contest import RECIPES, Case, Contest, Ready
from benchmarks.measure import Bench, Row
from benchmarks.pyg_cards import batch_on_the_fly
from benchmarks.pyg_model import Cards
from pipeline.errors import KdeckError
from train.data.loader import Deal

CASE = Case("molhiv", "OGB's GIN", 10)
_FAST = "runtime.overlap_copies=true", "runtime.cuda_graphs=true"
_VARIANTS = {
    "plain": ("runtime.overlap_copies=false", "runtime.cuda_graphs=false"),
    "overlapped and replayed": _FAST,
    "the same in bfloat16": (*_FAST, "model.precision=bfloat16"),
}
_OUTPUT_ERROR = 1e-4
# A ReLU that rounds the other way moves a gradient by far more than the rounding itself.
_GRADIENT_ERROR = {"float32": 1e-2, "bfloat16": 0.25}
_STEPS = {32: 200, 512: 40}
_ROUNDS = 3


def _contest(bench: Bench, case: Case, *settings: str) -> Contest:
    return Contest(bench, case, ["runtime.device=cuda", *settings])


def _outputs_and_gradient(contest: Contest) -> tuple[Tensor, Tensor]:
    """The validation outputs, and the first batch's gradient as read from Adam's first moment."""
    trainer = contest.trainer
    trainer.stream.rows["valid"] = trainer.stream.rows["valid"][:128]
    outputs = torch.from_numpy(trainer.evaluator.evaluate("valid").outputs)
    trainer.model.train()
    deal = Deal.for_training(None, 0, 0, trainer.shapes)
    window = contest.examples, contest.batches(0)[0]
    for piece in trainer.loader.pieces([window], contest.config.train.batch_size, deal):
        trainer.learn(piece, rate=0)
    moments = [state["exp_avg"].flatten() for state in trainer.optimiser.state.values()]
    return outputs, torch.cat(moments).cpu()


def agreement(bench: Bench) -> Iterator[Row]:
    """Relative errors against the CPU in float64."""
    for recipe in RECIPES:
        case = CASE._replace(recipe=recipe)
        exact = Contest(bench, case, ["model.dropout=0"])
        exact.trainer.model.double()
        expected = _outputs_and_gradient(exact)
        for variant, settings in _VARIANTS.items():
            contest = _contest(bench, case, "model.dropout=0", *settings)
            limits = _OUTPUT_ERROR, _GRADIENT_ERROR[contest.config.model.precision]
            found = zip(_outputs_and_gradient(contest), expected, limits, strict=True)
            for name, (ours, theirs, limit) in zip(("outputs", "gradient"), found, strict=True):
                error = float((ours - theirs).norm() / theirs.norm())
                what = f"{recipe}, {variant}: error of the {name}"
                if not error < limit:
                    raise KdeckError(f"{what} is {error:.2g}, past {limit}")
                yield Row(what, "", error)


def _milliseconds_a_step(epoch: Callable[[int], object], steps: int) -> float:
    """The median over epochs, after one to warm up."""
    seconds = []
    for turn in range(1 + _ROUNDS):
        torch.cuda.synchronize()
        started = time.perf_counter()
        epoch(turn)
        torch.cuda.synchronize()
        seconds.append(time.perf_counter() - started)
    return 1e3 * float(np.median(seconds[1:])) / steps


def _pyg_steps(contest: Contest, model: Any, batches: Iterable[Ready], count: int) -> float:
    """Each turn takes the next `count` batches."""
    queue, device = iter(batches), contest.trainer.device

    def epoch(_: int) -> None:
        for cards, targets in islice(queue, count):
            contest.pyg_step(model, cards.to(device), targets.to(device, non_blocking=True))

    return _milliseconds_a_step(epoch, count)


def _cut(items: Sequence[tuple[Any, Tensor, Tensor]]) -> tuple[Cards, Tensor]:
    graphs, masks, targets = zip(*items, strict=True)
    return batch_on_the_fly(graphs, masks), torch.stack(targets)


def _on_the_fly(contest: Contest, workers: int, count: int) -> Iterable[Ready]:
    rows, size = np.concatenate(contest.batches(0))[:2048], contest.config.train.batch_size
    targets = torch.from_numpy(contest.examples.targets[rows])
    items: Any = list(zip(*contest.pyg_inputs(rows), targets, strict=True))
    order = (np.arange((1 + _ROUNDS) * count * size) % len(items)).tolist()
    return DataLoader(
        items, size, sampler=order, num_workers=workers, collate_fn=_cut, pin_memory=True
    )


def _ours(bench: Bench, batch: int, *settings: str) -> tuple[Contest, float]:
    steps = _STEPS[batch]
    sizes = f"train.batch_size={batch}", f"train.steps_per_epoch={steps}"
    contest = _contest(bench, CASE, *sizes, *settings)
    return contest, _milliseconds_a_step(contest.our_epoch, steps)


def _waiting(contest: Contest) -> str:
    state = contest.trainer.progress
    return f"waits for data {state.data_wait_seconds / state.train_seconds:.1%}"


def speed(bench: Bench) -> Iterator[Row]:
    for batch, steps in _STEPS.items():
        contest, ours = _ours(bench, batch, *_FAST)
        what, count = f"step, batch {batch}", steps // 4
        ready = [contest.ready_made(rows) for rows in contest.batches(0)[:count]] * (1 + _ROUNDS)
        models = {"eager": contest.pyg_model, "compiled": contest.pyg_compiled}
        peers = {name: _pyg_steps(contest, model, ready, count) for name, model in models.items()}
        for name, peer in peers.items():
            yield Row(f"{what}, replayed: PyG ready-made, {name}", "ms", ours, peer)
        fastest = models[min(peers, key=peers.__getitem__)]
        for workers in (0, bench.threads - 1):
            count = max(1, workers * 2) * max(1, 128 // batch)
            peer = _pyg_steps(contest, fastest, _on_the_fly(contest, workers, count), count)
            yield Row(f"{what}, replayed: PyG on the fly, {workers} workers", "ms", ours, peer)
        by_threads = {
            f"replayed, {threads} prefetch threads": (*_FAST, f"runtime.prefetch_threads={threads}")
            for threads in (1, 2, 8)
        }
        for variant, settings in (_VARIANTS | by_threads).items():
            changed, milliseconds = _ours(bench, batch, *settings)
            best = min(peers.values())
            yield Row(f"{what}, {variant}", "ms", milliseconds, best, _waiting(changed))


def gpu(bench: Bench) -> Iterator[Row]:
    if not torch.cuda.is_available():
        raise KdeckError("the gpu benchmark needs a CUDA device")
    yield from agreement(bench)
    yield from speed(bench)
