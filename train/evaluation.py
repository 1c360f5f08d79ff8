"""Score a model on a split."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import torch

from pipeline.graphs import Array
from pipeline.progress import progress
from pipeline.schema import Metric
from train import metrics
from train.data.loader import Deal, Loader, Piece
from train.data.stream import Stream
from train.models.base import GraphModel
from train.models.norm import WeightedBatchNorm
from train.objective import Objective, training_moments

# Validation batches never change, so those of a split with up to this many vertices and edges
# in its cards (about 200 MB of indices) are assembled once.
_KEPT_SIZE = 10_000_000


class Evaluation(NamedTuple):
    """The mean loss, and the outputs (values or logits) beside their targets."""

    loss: float
    targets: Array
    outputs: Array

    def score(self, metric: Metric) -> float:
        return metrics.score(metric, self.targets, self.outputs)


def _with_progress(pieces: Iterable[Piece], graphs: int, title: str) -> Iterator[Piece]:
    with progress(delay=5, total=graphs, desc=title) as bar:
        for piece in pieces:
            yield piece
            bar.update(len(piece.targets))


class Evaluator:
    def __init__(
        self, model: GraphModel, loader: Loader, stream: Stream, objective: Objective
    ) -> None:
        self.model, self.loader, self.stream, self.objective = model, loader, stream, objective
        self.config = stream.config.train
        self.deal = Deal.for_evaluation(self.config.eval_cards)
        self._kept: dict[str, list[Piece]] = {}

    def _pieces(self, split: str) -> Iterable[Piece]:
        if split in self._kept:
            return self._kept[split]
        stream, batch_size = self.stream, self.config.eval_batch_size
        pieces = self.loader.for_scoring().pieces(stream.in_order(split), batch_size, self.deal)
        graphs, count = stream.dataset.graphs, len(stream.rows[split])
        cards = stream.deck.card_count / graphs.graph_count if stream.deck else 1
        size = min(cards, self.deal.cards) * (graphs.vertices + graphs.edges) / graphs.graph_count
        if split == "valid" and count * size <= _KEPT_SIZE and self.model.config.kind == "gnn":
            return self._kept.setdefault(split, list(pieces))
        return _with_progress(pieces, count // self.loader.ranks.count, f"Scoring {split}")

    @torch.no_grad()
    def evaluate(self, split: str) -> Evaluation:
        model = self.model.eval()
        parts = []
        for inputs, targets, _, _ in self._pieces(split):
            if inputs is not None:
                raw = model(inputs)
                loss = self.objective.summed_loss(model, raw, targets).view(1)
                parts.append((loss, targets, model.in_target_units(raw)))
        own = [torch.cat(column).cpu().numpy() for column in zip(*parts, strict=True)]
        shares = filter(None, self.loader.ranks.gather(own))
        losses, labels, outputs = map(np.concatenate, zip(*shares, strict=True))
        return Evaluation(float(losses.sum() / np.isfinite(labels).sum()), labels, outputs)

    @torch.no_grad()
    def refresh_norms(self) -> None:
        """Replace batch norm's running statistics, which lag behind the weights, by averages
        over a fixed sample of training graphs."""
        norms = [module for module in self.model.modules() if isinstance(module, WeightedBatchNorm)]
        if not norms or not self.config.norm_refresh_graphs:
            return
        if "sample" not in self._kept:
            sample = self.stream.sample(self.config.norm_refresh_graphs)
            deal = Deal.for_evaluation(self.config.cards)
            self._kept["sample"] = list(
                self.loader.pieces([sample], self.config.eval_batch_size, deal)
            )
        self.model.eval()
        momentum = norms[0].momentum
        for norm in norms:
            norm.train().reset_running_stats()
            norm.momentum = None
        for piece in self._kept["sample"]:
            if piece.inputs is not None:
                self.model(piece.inputs)
        for norm in norms:
            norm.eval().momentum = momentum

    def test_metrics(self) -> dict[str, Any]:
        """The test score, beside that of a model that ignores the graph."""
        test, metric, task = self.evaluate("test"), self.objective.metric, self.stream.task
        constant = test._replace(
            outputs=np.broadcast_to(self._constant_guess(), test.outputs.shape)
        )
        result: dict[str, Any] = {
            "test": test.score(metric),
            "test_constant": constant.score(metric),
        }
        if len(task.targets) > 1:
            scores = metrics.task_scores(metric, test.targets, test.outputs)
            result["test_by_target"] = dict(zip(task.targets, scores, strict=True))
        return result

    def _constant_guess(self) -> Array:
        """The training mean, or outputs that favour the commonest training class."""
        task = self.stream.task
        if task.kind == "multiclass":
            classes = np.arange(task.outputs)
            return np.sum(
                [(part == classes).sum(axis=0) for part in self.stream.targets("train")], 0
            )
        mean, _ = training_moments(self.stream)
        return mean if task.kind == "regression" else mean - 0.5
