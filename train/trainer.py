"""Train a model, choose its epoch on validation data and score the test split once."""

import math
import time
from collections.abc import Iterator
from contextlib import closing
from typing import Any

import numpy as np
import torch
from torch import Tensor

from pipeline.cards.sample import make_salt
from pipeline.errors import KdeckError
from pipeline.progress import log, progress
from train.checkpoint import (
    Progress,
    Weights,
    copy_weights,
    encode_checkpoint,
    encode_tensors,
    restore_checkpoint,
)
from train.data.loader import Deal, Loader, Piece, checked_costs
from train.data.shapes import Shapes
from train.data.stream import Stream
from train.device import mark_queue, set_up_device
from train.evaluation import Evaluator
from train.metrics import higher_is_better
from train.models import make_model
from train.objective import Objective, training_moments
from train.ranks import join_ranks
from train.replay import Replay
from train.run_folder import CHECKPOINT, WEIGHTS, RunFolder
from train.schedule import learning_rate, patience, weight_decay

# Reading the loss waits for a GPU, so it is read only now and then.
_STEPS_BETWEEN_LOSS_CHECKS = 50
_BATCHES_FOR_SHAPES = 8


class Trainer:
    def __init__(self, stream: Stream) -> None:
        self.stream, self.config = stream, stream.config
        config, dataset = stream.config, stream.dataset
        self.objective = Objective(stream)
        self.ranks = join_ranks()
        self.device = set_up_device(config.runtime)
        torch.manual_seed(config.seed)
        self.model = make_model(config, dataset.graphs.features, stream.task.outputs)
        self._check_sizes()
        self.model.prepare(stream)
        if stream.task.kind == "regression" and config.train.standardise_targets:
            mean, scale = map(torch.from_numpy, training_moments(stream))
            self.model.target_mean.copy_(mean)
            self.model.target_scale.copy_(scale)
        self.model.to(self.device)
        self.optimiser = torch.optim.AdamW(
            [parameter for parameter in self.model.parameters() if parameter.requires_grad],
            weight_decay=weight_decay(config.train, stream.steps_per_epoch),
            fused=True,
        )
        self.loader = Loader(
            self.model.collate,
            self.device,
            config.train.vertex_budget,
            config.runtime.prefetch_threads,
            self.ranks,
            config.runtime.overlap_copies,
        )
        self.evaluator = Evaluator(self.model, self.loader, stream, self.objective)
        replays = self.device.type == "cuda" and config.runtime.cuda_graphs
        self.shapes = self.choose_shapes() if replays else None
        self.replay = Replay(self.model) if replays else None
        self.progress = Progress()
        self.best: Weights = {}
        self._saved_at = time.monotonic()
        self._batch_loss = torch.zeros((), device=self.device)

    def _check_sizes(self) -> None:
        """Refuse now a graph that would otherwise be met only when the test split is scored."""
        graphs = self.stream.dataset.graphs
        self.model.check_size(max(graphs.graphs_by_size))
        sizes = list(graphs.graphs_by_size)
        edges = np.array([graphs.most_edges_by_size.get(n, 0) for n in sizes])
        for limit in (self.config.train.cards, self.config.train.eval_cards):
            cards = np.array([self.stream.most_cards(n, limit) for n in sizes])
            checked_costs(cards, np.array(sizes), edges)

    def choose_shapes(self) -> Shapes | None:
        size = self.config.train.batch_size
        deal = Deal.for_training(self.config.train.cards, self.config.seed, 0)
        examples, rows = self.stream.sample(_BATCHES_FOR_SHAPES * size)
        batches = self.loader.whole_batches(examples, rows, size, deal)
        return self.model.shapes(examples, batches, deal) if batches else None

    def fit(self, run: RunFolder) -> dict[str, Any]:
        """Train, from the run's checkpoint if it has one, and return the metrics."""
        if (checkpoint := run.path / CHECKPOINT).exists():
            self.best, self.progress = restore_checkpoint(checkpoint, self.model, self.optimiser)
            log.info("Resuming at epoch %d, step %d", self.progress.epoch + 1, self.progress.step)
        while not self._is_done():
            started = time.perf_counter()
            self.train_epoch(run)
            self._close_epoch(run, started)
            self._save_if_due(run)
        if self.progress.epoch < self.config.train.epochs:
            log.info("Stopping early: no better score since epoch %d", self.progress.best_epoch)
        run.write(WEIGHTS, encode_tensors(self.best))
        run.write_history(self.progress.history)
        self.model.load_state_dict(self.best)
        best_epoch = self.progress.best_epoch
        return {
            "metric": self.objective.metric,
            "valid": self.progress.history[best_epoch - 1]["valid"],
            **self.evaluator.test_metrics(),
            "epoch": best_epoch,
        }

    def learn(self, piece: Piece, rate: float) -> Tensor | None:
        """Add a piece's gradient. After a batch's last, update and return its summed loss."""
        if self.replay and getattr(piece.inputs, "padded", False):
            self._batch_loss = self.replay(piece, self._losses)
        elif piece.inputs is not None:
            loss, summed = self._losses(piece)
            loss.backward()
            self._batch_loss = self._batch_loss + summed
        if not piece.ends_batch:
            return None
        (group,) = self.optimiser.param_groups
        total = self.ranks.sum_gradients(group["params"], self._batch_loss)
        group["lr"] = rate
        self.optimiser.step()
        self.optimiser.zero_grad()
        self._batch_loss = torch.zeros_like(total)
        return total

    def _losses(self, piece: Piece) -> tuple[Tensor, Tensor]:
        """The piece's part of its batch's mean loss, and its summed loss."""
        summed = self.objective.summed_loss(self.model, self.model(piece.inputs), piece.targets)
        return summed / piece.batch_labels.clamp(min=1), summed.detach()

    def _is_done(self) -> bool:
        train, epoch = self.config.train, self.progress.epoch
        return epoch >= train.epochs or epoch - self.progress.best_epoch >= patience(train)

    def train_epoch(self, run: RunFolder) -> None:
        train, state, length = self.config.train, self.progress, self.stream.steps_per_epoch
        deal = Deal.for_training(train.cards, self.config.seed, state.epoch, self.shapes)
        windows = self.stream.epoch(state.epoch, skip_steps=state.step)
        pieces = self.loader.pieces(windows, train.batch_size, deal)
        bar = progress(delay=5, total=length, initial=state.step, desc=f"Epoch {state.epoch + 1}")
        losses: list[Tensor] = []
        labels: list[Tensor] = []
        self.model.train()
        with closing(pieces), bar:
            while state.step < length:
                started = time.perf_counter()
                loss, known = self._step(
                    pieces, learning_rate(train, state.epoch, state.step, length)
                )
                losses.append(loss)
                labels.append(known)
                save = self._is_save_due()
                if save or state.step == length or len(losses) == _STEPS_BETWEEN_LOSS_CHECKS:
                    state.loss_sum = sum(torch.stack(losses).tolist(), state.loss_sum)
                    self._check_finite(state.loss_sum, "training loss", run)
                    state.labels += int(torch.stack(labels).sum())
                    losses, labels = [], []
                state.train_seconds += time.perf_counter() - started
                bar.update()
                if save:
                    self._save_if_due(run)

    def _step(self, pieces: Iterator[Piece], rate: float) -> tuple[Tensor, Tensor]:
        """The batch's summed loss, and how many labels it has."""
        state, loss = self.progress, None
        if self.ranks.count > 1:  # a checkpoint holds only rank 0's random state
            salt = make_salt("dropout", self.config.seed, state.epoch, state.step, self.ranks.rank)
            torch.manual_seed(int(salt))
        while loss is None:
            asked = time.perf_counter()
            is_done = mark_queue(self.device)
            piece = next(pieces)
            if is_done():  # while a GPU is still on the step before, nothing is lost
                state.data_wait_seconds += time.perf_counter() - asked
            loss = self.learn(piece, rate)
        state.step += 1
        return loss, piece.batch_labels

    def _close_epoch(self, run: RunFolder, started: float) -> None:
        state, metric = self.progress, self.objective.metric
        self.evaluator.refresh_norms()
        self.ranks.share_statistics(self.model)
        valid = self.evaluator.evaluate("valid")
        self._check_finite(
            valid.loss if np.isfinite(valid.outputs).all() else math.nan, "validation loss", run
        )
        row = {
            "epoch": state.epoch + 1,
            "train_loss": state.loss_sum / max(state.labels, 1),
            "valid_loss": valid.loss,
            "valid": valid.score(metric),
            "train_seconds": round(state.train_seconds, 4),
            "data_wait_seconds": round(state.data_wait_seconds, 4),
        }
        history, sign = [*state.history, row], -1 if higher_is_better(metric) else 1
        # Accuracy often ties, and the loss then decides.
        best = min(history, key=lambda past: (sign * past["valid"], past["valid_loss"]))
        if best is row:
            self.best = copy_weights(self.model)
            run.write(WEIGHTS, encode_tensors(self.best))
        self.progress = Progress(state.epoch + 1, best_epoch=int(best["epoch"]), history=history)
        run.write_history(history)
        epochs = self.config.train.epochs
        log.info(
            "epoch %d/%d  loss %.4f  valid %s %.4f%s  (%.0f s left)",
            *(row["epoch"], epochs, row["train_loss"], metric, row["valid"]),
            " *" if best is row else "  ",
            (time.perf_counter() - started) * (epochs - row["epoch"]),
        )

    def _check_finite(self, loss: float, name: str, run: RunFolder) -> None:
        if not math.isfinite(loss):
            best = self.progress.best_epoch
            kept = f" The weights of epoch {best} are kept in {run.path / WEIGHTS}." if best else ""
            raise KdeckError(
                f"the {name} is not finite ({loss}) in epoch {self.progress.epoch + 1}: training "
                f"diverged.{kept} Lower train.lr, or look for extreme features or targets"
            )

    def _is_save_due(self) -> bool:
        return time.monotonic() - self._saved_at >= self.config.runtime.checkpoint_seconds

    def _save_if_due(self, run: RunFolder) -> None:
        if self._is_save_due():
            run.write(
                CHECKPOINT, encode_checkpoint(self.model, self.optimiser, self.best, self.progress)
            )
            self._saved_at = time.monotonic()
