"""Circular skip link graphs (Murphy et al. 2019): ten 4-regular classes that 1-WL confuses."""

import re
from pathlib import Path

import numpy as np

from pipeline.graphs import make_graphs
from pipeline.schema import Schema, Task
from pipeline.sources.options import SourceOptions
from pipeline.sources.source import Source, source_in_memory

DESCRIPTION = "csl (generated); csl-N has N graphs a class"
OPTIONS = ()

VERTICES = 41
SKIPS = (2, 3, 4, 5, 6, 9, 11, 12, 13, 16)
COPIES = 15
_NAME = re.compile(r"csl(?:-([1-9][0-9]{0,3}))?", re.IGNORECASE)


def name_of(options: SourceOptions) -> str | None:
    return options.dataset.lower() if _NAME.fullmatch(options.dataset) else None


def inputs(options: SourceOptions) -> list[Path]:
    return []


def read(options: SourceOptions) -> Source:
    # The legacy generator's stream is frozen, so the set is the same under every numpy.
    random = np.random.RandomState(0)
    ring = np.arange(VERTICES)
    classes = np.repeat(np.arange(len(SKIPS)), int(_NAME.findall(options.dataset)[0] or COPIES))
    edges = []
    for label in classes:
        ends = [np.stack([ring, (ring + step) % VERTICES], axis=1) for step in (1, SKIPS[label])]
        edges.append(random.permutation(VERTICES)[np.concatenate(ends)])
    graphs = make_graphs([VERTICES] * len(classes), [2 * VERTICES] * len(classes), edges)
    task = Task(
        kind="multiclass", metric="acc", targets=("skip",), classes=(tuple(map(str, SKIPS)),)
    )
    targets = classes[:, None].astype(np.float32)
    return source_in_memory(graphs, targets, Schema(), task, options, split_parts=5)
