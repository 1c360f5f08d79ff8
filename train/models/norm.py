"""Batch norm over rows that each stand for many vertices."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional


class WeightedBatchNorm(nn.BatchNorm1d):
    """`BatchNorm1d` of the matrix in which row i stands `sizes[i]` times, `count` in all."""

    running_mean: Tensor
    running_var: Tensor
    num_batches_tracked: Tensor

    def forward(self, rows: Tensor, sizes: Tensor, count: int, relu: bool) -> Tensor:  # type: ignore[override]
        """Overwrites `rows`, which must be a linear layer's fresh output."""
        if not self.training:
            statistics = self.running_mean, self.running_var
            rows = functional.batch_norm(rows, *statistics, self.weight, self.bias, eps=self.eps)
            return rows.relu_() if relu else rows
        shares = sizes.to(rows.dtype) / count
        normalised, mean, variance = _Normalise.apply(
            rows, self.weight, self.bias, shares, self.eps, relu
        )
        if count > 1:  # one vertex has no variance to learn from
            self.num_batches_tracked += 1
            momentum = self.momentum or 1 / self.num_batches_tracked.to(rows.dtype)
            self.running_mean.lerp_(mean, momentum)
            self.running_var.lerp_(variance * (count / (count - 1)), momentum)
        return normalised


class _Normalise(torch.autograd.Function):
    """Written by hand, with the ReLU, because autograd would keep five matrices and make twenty."""

    @staticmethod
    def forward(
        ctx: Any, rows: Tensor, weight: Tensor, bias: Tensor, shares: Tensor, eps: float, relu: bool
    ) -> tuple[Tensor, Tensor, Tensor]:
        mean = shares @ rows
        centred = rows.detach().sub_(mean)
        output = centred.square()
        variance = shares @ output
        torch.addcmul(bias, centred, weight * (variance + eps).rsqrt(), out=output)
        if relu:
            output.relu_()
        ctx.save_for_backward(centred, output if relu else None, weight, shares, variance)
        ctx.eps = eps
        ctx.mark_non_differentiable(mean, variance)
        ctx.set_materialize_grads(False)
        return output, mean, variance

    @staticmethod
    def backward(ctx: Any, gradient: Tensor, *_: None) -> tuple[Tensor | None, ...]:
        centred, output, weight, shares, variance = ctx.saved_tensors
        if output is not None:
            gradient = torch.ops.aten.threshold_backward(gradient, output, 0)
        inverse = (variance + ctx.eps).rsqrt()
        scale = weight * inverse
        # A row's gradient is already the sum over its vertices, so these sums need no weights.
        result = gradient * centred
        weight_gradient, bias_gradient = result.sum(0) * inverse, gradient.sum(0)
        # What flows through the mean and the variance reaches each row in proportion to its share.
        torch.addcmul(
            -scale * bias_gradient, centred, -scale * inverse * weight_gradient, out=result
        )
        result.mul_(shares.unsqueeze(1)).addcmul_(gradient, scale)
        return result, weight_gradient, bias_gradient, None, None, None
