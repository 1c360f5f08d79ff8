"""The loss and the metric of a task, and whether its splits can support them."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from pipeline.errors import KdeckError
from pipeline.graphs import Array
from pipeline.schema import Metric
from train.data.stream import Stream
from train.metrics import METRICS_OF
from train.models.base import GraphModel


class Objective:
    def __init__(self, stream: Stream) -> None:
        self.kind, self.config = stream.task.kind, stream.config.train
        self.metric: Metric = self.config.metric or stream.task.metric
        if self.metric not in METRICS_OF[self.kind]:
            known = ", ".join(METRICS_OF[self.kind])
            raise KdeckError(f"train.metric is {self.metric}, but a {self.kind} task has: {known}")
        for split in stream.rows:
            self._check_split(stream, split)

    def _check_split(self, stream: Stream, split: str) -> None:
        low = high = np.full(len(stream.task.targets), np.nan)
        needs_two = self.kind != "regression" and (split != "test" or self.metric != "acc")
        for targets in stream.targets(split):
            low, high = (
                np.fmin(low, np.fmin.reduce(targets)),
                np.fmax(high, np.fmax.reduce(targets)),
            )
            if (low < high if needs_two else low <= high).any():
                return
        fault = "has only one class" if (low <= high).any() else "has no labelled graph"
        name = stream.dataset.name
        remedy = (
            "Use fewer folds"
            if stream.config.folds
            else f"Split it another way: `pipeline ingest --dataset {name} --split stratified`, "
            "or give this split more rows in your own"
        )
        raise KdeckError(f"the {split} split of {name} {fault}. {remedy}")

    def summed_loss(self, model: GraphModel, outputs: Tensor, targets: Tensor) -> Tensor:
        """Over the labels that are there. A mask, unlike a selection, never waits for a GPU."""
        known, targets = ~targets.isnan(), targets.nan_to_num().to(outputs.dtype)
        if self.kind == "multiclass":
            losses = functional.cross_entropy(outputs, targets[:, 0].long(), reduction="none")
            losses = losses.unsqueeze(1)
        elif self.kind == "binary":
            losses = functional.binary_cross_entropy_with_logits(outputs, targets, reduction="none")
        else:
            errors = outputs - (targets - model.target_mean) / model.target_scale
            losses = errors.square() if self.config.regression_loss == "mse" else errors.abs()
        return torch.where(known, losses, 0).sum()


def training_moments(stream: Stream) -> tuple[Array, Array]:
    """The mean and deviation of each target over the training graphs."""
    counts = sum((~np.isnan(part)).sum(axis=0) for part in stream.targets("train"))
    counts = np.maximum(counts, 1)
    mean = (
        sum(np.nansum(part, axis=0, dtype=np.float64) for part in stream.targets("train")) / counts
    )
    variance = (
        sum(np.nansum((part - mean) ** 2, axis=0) for part in stream.targets("train")) / counts
    )
    return mean, np.where(variance > 0, np.sqrt(variance), 1)
