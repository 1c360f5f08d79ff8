"""Batch norm over rows that each stand for many vertices."""

from typing import Any

import torch
from torch import Tensor, nn

from train.data.batch import Census
from train.models.linear import linear as apply_linear


class WeightedBatchNorm(nn.BatchNorm1d):
    """`BatchNorm1d` of the matrix in which each row stands once for each vertex of its class."""

    running_mean: Tensor
    running_var: Tensor
    num_batches_tracked: Tensor

    def forward(  # type: ignore[override]
        self, rows: Tensor, linear: nn.Linear | None, census: Census, relu: bool
    ) -> Tensor:
        """Normalise `linear(rows)`. With no `linear`, it may overwrite `rows`."""
        if not self.training:
            rows = self._folded(rows, linear)
            return rows.relu_() if relu else rows
        rows = (linear(rows) if linear else rows).to(self.weight.dtype)
        with torch.autocast(rows.device.type, enabled=False):
            normalised, mean, variance = _Normalise.apply(
                rows, self.weight, self.bias, census, self.eps, relu
            )
        # One vertex has no variance to learn from.
        self.num_batches_tracked += census.varies.long()
        momentum = census.varies * (self.momentum or 1 / self.num_batches_tracked.clamp(min=1))
        self.running_mean.lerp_(mean, momentum)
        self.running_var.lerp_(variance * census.unbias, momentum)
        return normalised

    def _folded(self, rows: Tensor, linear: nn.Linear | None) -> Tensor:
        """With fixed statistics, the norm is a scale and a shift that `linear` can take in."""
        scale = self.weight * (self.running_var + self.eps).rsqrt()
        shift = self.bias - scale * self.running_mean
        if linear is None:
            return torch.addcmul(shift, rows, scale)
        weight, bias = linear.weight * scale.unsqueeze(1), shift + scale * linear.bias
        return apply_linear(rows, weight, bias)


class _Normalise(torch.autograd.Function):
    """Written by hand, with the ReLU, because autograd would keep five matrices and make twenty."""

    @staticmethod
    def forward(
        ctx: Any, rows: Tensor, weight: Tensor, bias: Tensor, census: Census, eps: float, relu: bool
    ) -> tuple[Tensor, Tensor, Tensor]:
        shares, centred = census.shares, rows.detach()
        mean = shares @ rows
        if census.real is not None:
            centred.mul_(census.real)  # or padding could overflow, as no statistic holds it in
        centred.sub_(mean)
        output = centred.square()
        variance = shares @ output
        inverse = (variance + eps).rsqrt_()
        scale = weight * inverse
        torch.addcmul(bias, centred, scale, out=output)
        if relu:
            output.relu_()
        ctx.save_for_backward(centred, bias if relu else None, shares, inverse, scale)
        ctx.mark_non_differentiable(mean, variance)
        ctx.set_materialize_grads(False)
        return output, mean, variance

    @staticmethod
    def backward(ctx: Any, gradient: Tensor, *_: None) -> tuple[Tensor | None, ...]:
        centred, bias, shares, inverse, scale = ctx.saved_tensors
        result = torch.empty_like(centred)
        if bias is not None:  # the ReLU's input is made again, to keep one matrix fewer
            torch.addcmul(bias, centred, scale, out=result)
            gradient = torch.ops.aten.threshold_backward(gradient, result, 0)
        # A row's gradient is already the sum over its vertices, so these sums need no weights.
        torch.mul(gradient, centred, out=result)
        weight_gradient, bias_gradient = result.sum(0) * inverse, gradient.sum(0)
        # What flows through the mean and the variance reaches each row in proportion to its share.
        torch.addcmul(bias_gradient, centred, inverse * weight_gradient, out=result)
        torch.addcmul(gradient, result, shares.unsqueeze(1), value=-1, out=result).mul_(scale)
        return result, weight_gradient, bias_gradient, None, None, None
