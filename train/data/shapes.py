"""A few shapes that any batch can be padded to, so that its step can be recorded and replayed."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from pipeline.cards.pad import most_classes, pad_plan, plan_sizes
from pipeline.cards.share import Plan
from pipeline.graphs import Array

# A finer ladder wastes fewer rows, and has more steps to record.
_RUNG = 1.12
# Small counts vary the most, and this many more rows cost nothing.
_SLACK = 64
# Keeps enough rows of padding for the padding's entries to be spread over.
_MARGIN = 1.01
# Past this many numbers in a layer's output, launching kernels is a small part of a step.
_LARGEST_LAYER = 2**23


@dataclass(frozen=True)
class Shapes:
    """The typical batch's sizes, times each power of `_RUNG`. A batch's shape depends on that
    batch alone, and not on where a run was resumed."""

    typical: Array
    width: int

    @classmethod
    def around(cls, plans: Iterable[Plan], width: int) -> "Shapes":
        return cls(np.mean([plan_sizes(plan) for plan in plans], axis=0) + 1, width)

    def pad(self, plan: Plan) -> Plan | None:
        """The plan in the smallest shape that holds it; None if that is too large to gain."""
        excess = np.maximum(plan_sizes(plan) * _MARGIN - _SLACK / 2, 1)
        rung = math.ceil(math.log((excess / self.typical).max(), _RUNG))
        sizes = (self.typical * _RUNG**rung).astype(np.int64) + _SLACK
        return pad_plan(plan, sizes) if most_classes(sizes) * self.width <= _LARGEST_LAYER else None
