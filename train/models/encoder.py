"""Features to vectors."""

from itertools import accumulate

import torch
from torch import Tensor, nn
from torch.nn import functional

from pipeline import schema
from pipeline.graphs import Array
from train.data.batch import Features

# Up to here, a lookup is done as a matrix product, whose gradient needs no sort.
_SMALL_TABLE = 256


class FeatureEncoder(nn.Module):
    """One embedding for each categorical column, summed, as in OGB's `AtomEncoder`, plus a linear
    map of the continuous columns. With no features, every row gets the same learned vector."""

    offsets: Tensor

    def __init__(self, features: schema.Features, width: int) -> None:
        super().__init__()
        *offsets, rows = accumulate(features.categories, initial=0)
        self.register_buffer("offsets", torch.tensor(offsets, dtype=torch.long), persistent=False)
        tables = [torch.empty(size, width) for size in features.categories]
        self.table = (
            nn.Parameter(torch.cat([*map(nn.init.xavier_uniform_, tables)])) if rows else None
        )
        self.linear = nn.Linear(features.values, width) if features.values else None
        self.constant = None if features.columns else nn.Parameter(torch.randn(1, width))

    @torch.no_grad()
    def keep_only(self, codes: Array) -> None:
        """Zero the vectors of all other categories. Those that never get a gradient stay zero."""
        if self.table is not None:
            seen = torch.zeros(len(self.table), 1)
            seen[torch.from_numpy(codes) + self.offsets] = 1
            self.table.mul_(seen)

    def forward(self, features: Features) -> Tensor:
        codes, values = features
        if self.constant is not None:
            return self.constant.expand(len(codes), -1)
        parts = []
        with torch.autocast(codes.device.type, enabled=False):
            if self.table is not None:
                parts.append(self._look_up(codes, self.table))
            if self.linear is not None:
                parts.append(self.linear(values.to(self.linear.weight.dtype)))
        return sum(parts[1:], parts[0])

    def _look_up(self, codes: Tensor, table: Tensor) -> Tensor:
        known = (codes >= 0).to(table.dtype)  # an unseen category adds nothing
        rows = codes.clamp(min=0) + self.offsets
        if len(table) > _SMALL_TABLE:
            return functional.embedding_bag(rows, table, mode="sum", per_sample_weights=known)
        return table.new_zeros(len(rows), len(table)).scatter_(1, rows, known) @ table
