"""From numeric labels to a task."""

from collections.abc import Sequence

import numpy as np

from pipeline.errors import KdeckError
from pipeline.graphs import Array
from pipeline.schema import Task, TaskKind
from pipeline.sources.options import SourceOptions

MAX_CLASSES = 1000


def make_task(kind: TaskKind, names: Sequence[str], values: Array) -> tuple[Task, Array]:
    """Classes, whatever their numbers, become 0, 1, ... in ascending order. NaN stays missing."""
    if kind == "regression":
        return Task(kind=kind, metric="rmse", targets=tuple(names)), values
    if kind == "multiclass" and len(names) > 1:
        raise KdeckError(
            f"a multiclass task has one target, not {len(names)}: choose with --target"
        )
    targets, classes = np.full(values.shape, np.nan, np.float32), []
    for column, name in enumerate(names):
        known = ~np.isnan(values[:, column])
        distinct = np.unique(values[known, column])
        if kind == "binary" and np.isin(distinct, (0, 1)).all():
            distinct = np.arange(2)
        if not 2 <= len(distinct) <= (2 if kind == "binary" else MAX_CLASSES):
            raise KdeckError(
                f"'{name}' has {len(distinct)} values, which does not fit a {kind} task"
            )
        targets[known, column] = np.searchsorted(distinct, values[known, column])
        classes.append(tuple(f"{value:.15g}" for value in distinct))
    task = Task(
        kind=kind,
        metric="rocauc" if kind == "binary" else "acc",
        targets=tuple(names),
        classes=tuple(classes),
    )
    return task, targets


def task_of_array(
    labels: Array | None, count: int, options: SourceOptions
) -> tuple[Task | None, Array]:
    """For labels whose type says what they are: one column of integers is a class, other 0s and
    1s are binary tasks, and anything else is regression."""
    kind = options.task
    if labels is None or not options.labelled:
        return None, np.empty((count, 0), np.float32)
    if len(labels) != count or not count:
        raise KdeckError(f"there are {count} graphs and {len(labels)} labels")
    labels = labels.reshape(count, -1)
    if labels.dtype.kind not in "biuf":
        if labels.shape[1] > 1 or kind == "regression":
            raise KdeckError("labels that are not numbers must be one class name a graph")
        words, codes = np.unique(labels.astype(str), return_inverse=True)
        task, targets = make_task(kind or "multiclass", ["y"], codes.reshape(-1, 1).astype(float))
        return task.model_copy(update={"classes": (tuple(words.tolist()),)}), targets
    values = labels.astype(np.float64)
    if kind is None and labels.shape[1] == 1 and labels.dtype.kind in "iu":
        kind = "multiclass"
    elif kind is None:
        kind = "binary" if np.isin(values[~np.isnan(values)], (0, 1)).all() else "regression"
    names = ["y"] if values.shape[1] == 1 else [f"y{i}" for i in range(values.shape[1])]
    return make_task(kind, names, values)
