"""The one sparse operation that the models need."""

import math
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor

_SUM, _MAX = 0, 2  # embedding_bag's modes
_LONG_ROW = 32  # entries, on average


class SparseMatrix(NamedTuple):
    """A matrix of counts: row r has a 1 for each column in `index[ptr[r]:ptr[r + 1]]`, or, where
    `ptr` is empty, for `index[r]` alone.

    The loader supplies the transpose, so the gradient is the same product. Neither direction
    scatters, sorts or makes a row for each entry, and both are deterministic on a GPU.
    """

    ptr: Tensor
    index: Tensor  # type: ignore[assignment]
    transposed_ptr: Tensor
    transposed_index: Tensor

    def __matmul__(self, rows: Tensor) -> Tensor:
        return _Product.apply(rows, self)

    def row_lengths(self, like: Tensor) -> Tensor:
        """[rows, 1], in the type of `like`."""
        return self.ptr.diff().to(like.dtype).unsqueeze(1)

    def mean(self, rows: Tensor) -> Tensor:
        """The mean of each row's columns; zero where it has none."""
        return (self @ rows) / self.row_lengths(rows).clamp(min=1)

    def max(self, rows: Tensor) -> Tensor:
        """The elementwise maximum of each row's columns; zero where it has none."""
        return _Maximum.apply(rows, self)


def _bags(rows: Tensor, ptr: Tensor, index: Tensor, mode: int) -> tuple[Tensor, ...]:
    return torch.embedding_bag(
        rows.detach().contiguous(), index, ptr, False, mode, False, None, True
    )


def _multiply(ptr: Tensor, index: Tensor, rows: Tensor) -> Tensor:
    if not len(ptr):
        return rows.index_select(0, index)
    if not len(index):
        return rows.new_zeros(len(ptr) - 1, rows.shape[1])
    if rows.is_cuda and len(index) > _LONG_ROW * len(ptr):
        return sum_in_stretches(ptr, index, rows)
    return _bags(rows, ptr, index, _SUM)[0]


def _multiply_transposed(matrix: SparseMatrix, rows: Tensor) -> Tensor:
    if not len(matrix.transposed_ptr):
        raise RuntimeError("this batch was planned for evaluation, and has no gradients")
    return _multiply(matrix.transposed_ptr, matrix.transposed_index, rows)


def sum_in_stretches(ptr: Tensor, index: Tensor, rows: Tensor) -> Tensor:
    """A GPU gives each row to one warp, so long rows are cut up, and their parts summed after."""
    count = partial(torch.arange, dtype=ptr.dtype, device=ptr.device)
    cuts = torch.cat([ptr, count(0, len(index), math.isqrt(len(index)) // 4 + 1)]).sort()[0]
    parts = _bags(rows, cuts, index, _SUM)[0]
    firsts = torch.searchsorted(cuts, ptr, out_int32=ptr.dtype == torch.int32)
    firsts[-1:].fill_(len(parts))
    return _bags(parts, firsts, count(len(parts)), _SUM)[0]


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, rows: Tensor, matrix: SparseMatrix) -> Tensor:
        ctx.matrix = matrix
        return _multiply(matrix.ptr, matrix.index, rows)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return _multiply_transposed(ctx.matrix, gradient), None


class GatheredSum(torch.autograd.Function):
    """`first @ a + second @ b` for matrices with one entry a row, written in a single pass."""

    @staticmethod
    def forward(
        ctx: Any, first: SparseMatrix, a: Tensor, second: SparseMatrix, b: Tensor
    ) -> Tensor:
        ctx.matrices = first, second
        index = torch.stack([first.index, second.index + len(a)], dim=1).flatten()
        ptr = torch.arange(0, len(index) + 1, 2, dtype=index.dtype, device=index.device)
        return _multiply(ptr, index, torch.cat([a, b]))

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        a, b = (_multiply_transposed(matrix, gradient) for matrix in ctx.matrices)
        return None, a, None, b


class _Maximum(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, rows: Tensor, matrix: SparseMatrix) -> Tensor:
        ctx.shape, ctx.matrix = rows.shape, matrix
        if not len(matrix.index):
            return _multiply(matrix.ptr, matrix.index, rows)
        maxima, _, _, winners = _bags(rows, matrix.ptr, matrix.index, _MAX)
        ctx.save_for_backward(winners)
        return maxima

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        result = gradient.new_zeros(ctx.shape)
        if len(ctx.matrix.index):
            winners = ctx.saved_tensors[0].long().clamp(min=0)
            result.scatter_add_(0, winners, gradient * (ctx.matrix.row_lengths(gradient) > 0))
        return result, None
