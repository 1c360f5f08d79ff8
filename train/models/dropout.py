"""Dropout, with a faster mask on the CPU."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

_LEVELS = 2**16


def dropout(rows: Tensor, probability: float, training: bool) -> Tensor:
    """torch's CPU generator takes 15 ns for each entry of a mask, a tenth of a whole step. Here
    each 64-bit draw serves four entries, so `probability` is rounded down to a 65,536th."""
    if not training or not probability or rows.device.type != "cpu":
        return functional.dropout(rows, probability, training)
    dropped = int(probability * _LEVELS)
    words = torch.empty(-(-rows.numel() // 4), dtype=torch.int64).random_(-(2**63), None)
    draws = words.view(torch.int16)[: rows.numel()].view(rows.shape)
    return _Drop.apply(rows, draws.ge_(dropped - _LEVELS // 2), _LEVELS / (_LEVELS - dropped))


class _Drop(torch.autograd.Function):
    """Keeps its mask as 16-bit integers, where autograd would keep floats."""

    @staticmethod
    def forward(ctx: Any, rows: Tensor, mask: Tensor, scale: float) -> Tensor:
        ctx.mask, ctx.scale = mask, scale
        return mask.to(rows.dtype).mul_(scale).mul_(rows)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return _Drop.apply(gradient, ctx.mask, ctx.scale), None, None
