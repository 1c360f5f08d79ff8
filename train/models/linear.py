"""The linear maps of the message-passing layers, where most of the time goes."""

from functools import cache

import torch
from torch import Tensor, nn
from torch.nn import functional

# Multiplications, below which a convolution's overhead outweighs its speed.
_LARGE_PRODUCT, _LARGE_WITH_GRADIENTS = 2**25, 2**27
# oneDNN compiles and keeps a kernel for each shape, and thousands of them pin gigabytes of freed
# memory. So the row count is rounded up to this many binary digits.
_DIGITS = 4


@cache
def _prefers_onednn() -> bool:
    """On AMD processors, MKL leaves AVX-512 unused, and runs at half of oneDNN's speed."""
    processor = torch.cpu.get_capabilities()
    return "AMD" in processor.get("cpu_name", "") and processor.get("avx512_f", False)


def as_convolution(rows: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """torch gives a product to MKL, but a 1 × 1 convolution to oneDNN. The dilation changes no
    result, and makes it do so on a single thread too."""
    count = len(rows)
    spare = -count % (1 << max(count.bit_length() - _DIGITS, 0))
    padded = torch.cat([rows, rows.new_zeros(spare, rows.shape[1])])
    image = padded.view(1, 1, count + spare, -1).permute(0, 3, 1, 2)
    result = functional.conv2d(image, weight[:, :, None, None], bias, dilation=2)
    return result.permute(0, 2, 3, 1).reshape(count + spare, -1)[:count]


def linear(rows: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    limit = _LARGE_WITH_GRADIENTS if torch.is_grad_enabled() else _LARGE_PRODUCT
    large = len(rows) * weight.numel() >= limit
    plain = rows.is_cpu and rows.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
    if large and plain and _prefers_onednn():
        return as_convolution(rows, weight, bias)
    return functional.linear(rows, weight, bias)


class Linear(nn.Linear):
    def forward(self, rows: Tensor) -> Tensor:
        return linear(rows, self.weight, self.bias)
