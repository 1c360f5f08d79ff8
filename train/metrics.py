"""OGB's metrics, for any task. A missing label is NaN, and each task is scored on its own."""

from collections.abc import Callable

import numpy as np

from pipeline.graphs import Array
from pipeline.schema import Metric, TaskKind

METRICS_OF: dict[TaskKind, tuple[Metric, ...]] = {
    "regression": ("rmse", "mae", "logmse"),
    "binary": ("rocauc", "ap", "acc"),
    "multiclass": ("acc",),
}


def _counts_by_threshold(labels: Array, scores: Array) -> tuple[Array, Array]:
    """True and false positives at each distinct score, from the highest down."""
    order = np.argsort(-scores, kind="stable")
    ends = np.append(np.flatnonzero(np.diff(scores[order])), len(scores) - 1)
    true = np.cumsum(labels[order])[ends]
    return true, ends + 1 - true


def _roc_auc(labels: Array, scores: Array) -> float:
    true, false = _counts_by_threshold(labels, scores)
    return float(np.trapezoid(np.append(0, true), np.append(0, false)) / (true[-1] * false[-1]))


def _average_precision(labels: Array, scores: Array) -> float:
    true, false = _counts_by_threshold(labels, scores)
    return float(np.diff(true, prepend=0) @ (true / (true + false)) / true[-1])


_SCORERS: dict[Metric, Callable[[Array, Array], float]] = {
    "rmse": lambda labels, values: np.sqrt(np.mean((labels - values) ** 2)),
    "mae": lambda labels, values: np.mean(np.abs(labels - values)),
    "logmse": lambda labels, values: np.log10(max(np.mean((labels - values) ** 2), 1e-300)),
    "rocauc": _roc_auc,
    "ap": _average_precision,
    "acc": lambda labels, logits: np.mean(labels == (logits > 0)),
}


def higher_is_better(metric: Metric) -> bool:
    return metric not in METRICS_OF["regression"]


def can_score(metric: Metric, labels: Array) -> bool:
    """Whether one task's labels give a score: ranking metrics need both classes."""
    if metric in ("rocauc", "ap"):
        return bool((labels == 0).any() and (labels == 1).any())
    return not np.isnan(labels).all()


def task_scores(metric: Metric, targets: Array, outputs: Array) -> list[float | None]:
    """Each task's score, or None where it has none. `outputs` are values or logits."""
    if outputs.shape[1] > targets.shape[1]:
        known = ~np.isnan(targets[:, 0])
        return [float(np.mean(outputs.argmax(axis=1)[known] == targets[known, 0]))]
    scores: list[float | None] = []
    for labels, values in zip(targets.T, outputs.T, strict=True):
        known = ~np.isnan(labels)
        pair = labels[known].astype(np.float64), values[known].astype(np.float64)
        scores.append(float(_SCORERS[metric](*pair)) if can_score(metric, labels) else None)
    return scores


def score(metric: Metric, targets: Array, outputs: Array) -> float:
    """The mean over the tasks that have a score, as OGB's Evaluator takes it."""
    return float(np.mean([s for s in task_scores(metric, targets, outputs) if s is not None]))
