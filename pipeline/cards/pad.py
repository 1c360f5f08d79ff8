"""Pad a plan to given sizes, without changing what it computes.

Padding refers only to padding, and its classes have no members, so no statistic counts it.
"""

import numpy as np

from pipeline.cards.compile import kernel
from pipeline.cards.deck import copy_run
from pipeline.cards.share import ZERO, Plan
from pipeline.graphs import Array


def plan_sizes(plan: Plan) -> Array:
    """The rows or entries in each of the plan's arrays, and then its vertex and edge rows."""
    sizes = np.append(plan.lengths, (len(plan.vertex_rows), len(plan.edge_rows)))
    pointers = sizes[: 4 * plan.matrices : 2]
    pointers -= pointers > 0
    return sizes


def most_classes(sizes: Array) -> int:
    """The last round's, whose sizes come before their degrees and the vertex and edge rows."""
    return int(sizes[-4])


def pad_plan(plan: Plan, sizes: Array) -> Plan:
    """The plan, which must have its transposes, with these `plan_sizes`. Each must be larger than
    the plan's own, and those that count the same thing must be equal."""

    def with_zeros(rows: Array, length: int) -> Array:
        return np.concatenate([rows, np.zeros(length - len(rows), rows.dtype)])

    indices, lengths = _pad_arrays(plan.indices, plan.lengths, plan.matrices, sizes)
    vertex_rows, edge_rows = map(with_zeros, (plan.vertex_rows, plan.edge_rows), sizes[-2:])
    return Plan(indices, lengths, plan.matrices, vertex_rows, edge_rows)


@kernel
def _pad_arrays(indices: Array, lengths: Array, matrices: int, sizes: Array) -> tuple[Array, Array]:
    new = sizes[: len(lengths)].copy()
    for i in range(0, 4 * matrices, 2):
        new[i] = new[i] + 1 if lengths[i] else 0
    padded = np.zeros(new.sum(), np.uint32)
    source = target = ZERO
    for i in range(len(lengths)):
        copy_run(indices, source, padded, target, lengths[i])
        if i < 4 * matrices:
            _spread(padded[target + lengths[i] : target + new[i]], i, lengths, new)
        source, target = source + lengths[i], target + new[i]
    return padded, new


@kernel
def _spread(padding: Array, array: int, old: Array, new: Array) -> None:
    """Point an array's padding evenly at the padding of what it refers to, so that no row of a
    matrix gets many entries."""
    if array % 2 == 0:  # pointers into the entries that follow
        for j in range(len(padding)):
            padding[j] = old[array + 1] + (j + 1) * (new[array + 1] - old[array + 1]) // len(
                padding
            )
        return
    other = array ^ 3  # the pointers of the opposite direction, which has a row for each column
    first, stop = (old[other] - 1, new[other] - 1) if old[other] else (old[array], new[array])
    for j in range(len(padding)):
        padding[j] = first + j * (stop - first) // len(padding)
