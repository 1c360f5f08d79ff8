"""Train a model, choose its epoch on validation data and score the test split once."""

import math
import time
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
from train.data.loader import Deal, Loader, Piece
from train.data.stream import Stream
from train.device import set_up_device
from train.evaluation import Evaluator
from train.metrics import higher_is_better
from train.models import make_model
from train.objective import Objective, training_moments
from train.run_folder import CHECKPOINT, WEIGHTS, RunFolder
from train.schedule import learning_rate

# Reading the loss waits for a GPU, so it is read only now and then.
_STEPS_BETWEEN_LOSS_CHECKS = 50


class Trainer:
    def __init__(self, stream: Stream) -> None:
        self.stream, self.config = stream, stream.config
        config, dataset = stream.config, stream.dataset
        self.objective = Objective(stream)
        self.device = set_up_device(config.runtime)
        torch.manual_seed(config.seed)
        self.model = make_model(config, dataset.graphs.features, stream.task.outputs)
        self.model.check_size(max(dataset.graphs.graphs_by_size))
        self.model.prepare(stream)
        if stream.task.kind == "regression" and config.train.standardise_targets:
            mean, scale = map(torch.from_numpy, training_moments(stream))
            self.model.target_mean.copy_(mean)
            self.model.target_scale.copy_(scale)
        self.model.to(self.device)
        self.optimiser = torch.optim.AdamW(
            [parameter for parameter in self.model.parameters() if parameter.requires_grad],
            weight_decay=config.train.weight_decay,
            fused=True,
        )
        self.loader = Loader(
            self.model.collate,
            self.device,
            config.train.vertex_budget,
            config.runtime.prefetch_threads,
        )
        self.evaluator = Evaluator(self.model, self.loader, stream, self.objective)
        self.progress = Progress()
        self.best: Weights = {}
        self._saved_at = time.monotonic()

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

    def learn(self, piece: Piece, rate: float) -> Tensor:
        """Add a piece's gradient, and update after a batch's last. Returns its summed loss."""
        loss = self.objective.summed_loss(self.model, self.model(piece.inputs), piece.targets)
        (loss / max(piece.batch_labels, 1)).backward()
        if piece.ends_batch:
            self.optimiser.param_groups[0]["lr"] = rate
            self.optimiser.step()
            self.optimiser.zero_grad()
        return loss.detach()

    def _is_done(self) -> bool:
        train, epoch = self.config.train, self.progress.epoch
        return epoch >= train.epochs or epoch - self.progress.best_epoch >= (
            train.patience or math.inf
        )

    def train_epoch(self, run: RunFolder) -> None:
        train, state, length = self.config.train, self.progress, self.stream.steps_per_epoch
        salt = make_salt("train", self.config.seed, state.epoch)
        windows = self.stream.epoch(state.epoch, skip_steps=state.step)
        pieces = self.loader.pieces(windows, train.batch_size, Deal.of(train.cards, salt, True))
        losses: list[Tensor] = []
        self.model.train()
        title = f"Epoch {state.epoch + 1}"
        with (
            closing(pieces),
            progress(delay=5, total=length, initial=state.step, desc=title) as bar,
        ):
            while state.step < length:
                asked = time.perf_counter()
                piece = next(pieces)
                state.data_wait_seconds += time.perf_counter() - asked
                losses.append(
                    self.learn(piece, learning_rate(train, state.epoch, state.step, length))
                )
                state.step += piece.ends_batch
                state.labels += piece.ends_batch * piece.batch_labels
                bar.update(piece.ends_batch)
                save = piece.ends_batch and self._is_save_due()
                if save or state.step == length or len(losses) == _STEPS_BETWEEN_LOSS_CHECKS:
                    state.loss_sum = sum(torch.stack(losses).tolist(), state.loss_sum)
                    self._check_finite(state.loss_sum, "training loss", run)
                    losses.clear()
                del piece
                state.train_seconds += time.perf_counter() - asked
                if save:
                    self._save_if_due(run)

    def _close_epoch(self, run: RunFolder, started: float) -> None:
        state, metric = self.progress, self.objective.metric
        self.evaluator.refresh_norms()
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
