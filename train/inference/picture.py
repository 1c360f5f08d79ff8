"""Explanations as a picture."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, Normalize

from pipeline import drawing
from pipeline.progress import log
from pipeline.schema import Schema, Task
from train.inference.explain import PICTURED, Explanation

# The ends of the scale are left off, so that labels stay readable on it.
_COLOURS = ListedColormap(colormaps["RdBu_r"](np.linspace(0.15, 0.85, 255)))


def draw_explanations(items: Sequence[Explanation], schema: Schema, task: Task, path: Path) -> None:
    """The first target's scores, on one scale for all the graphs."""
    largest = max(np.abs(item.scores[:, 0]).max() for item in items) or 1
    scale = ScalarMappable(Normalize(-largest, largest), _COLOURS)
    figure, panels = drawing.panels(len(items), inches=6 if len(items) == 1 else 4.2)
    for axes, item in zip(panels, items, strict=True):
        about = f" for class {item.label}" if item.label else ""
        title = f"row {item.row}: {item.output[0]:.3g}{about}"
        drawing.draw(
            axes, drawing.lay_out(item.graph, schema), title, scale.to_rgba(item.scores[:, 0])
        )
    quantity = task.targets[0][:40] if task.kind == "regression" else "the class's probability"
    if task.kind == "binary":
        quantity = f"P({task.targets[0][:40]} = {task.classes[0][1][:20]})"
    bar = figure.colorbar(scale, ax=panels, location="bottom", shrink=0.6, aspect=40)
    bar.set_label(f"fall in {quantity} when the vertex is deleted", parse_math=False)
    if len(items) == PICTURED:
        log.info("The picture shows the first %d graphs; choose others with --row", PICTURED)
    drawing.save(figure, path)
