"""Record a step's kernels once for each padded shape, as a CUDA graph, and replay them."""

from collections.abc import Callable, Hashable, Iterator
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from train.data.loader import Piece

#: A piece's loss to differentiate, and its summed loss.
Losses = Callable[[Piece], tuple[Tensor, Tensor]]


class _Recording(NamedTuple):
    """The graph reads `inputs`, and writes `summed_loss` and `gradients`."""

    graph: torch.cuda.CUDAGraph
    inputs: list[Tensor]
    summed_loss: Tensor
    gradients: tuple[Tensor, ...]


def _leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, tuple):
        for part in value:
            yield from _leaves(part)
    else:
        yield value


def shape_of(piece: Piece) -> Hashable:
    """Pieces with equal shapes run the same kernels on buffers of the same sizes."""
    return tuple(leaf.shape if isinstance(leaf, Tensor) else leaf for leaf in _leaves(piece))


def tensors_of(piece: Piece) -> list[Tensor]:
    return [leaf for leaf in _leaves(piece) if isinstance(leaf, Tensor) and leaf.numel()]


class Replay:
    """A small step is hundreds of kernels, which take longer to launch than to run."""

    def __init__(self, model: nn.Module) -> None:
        self.model = model
        self.parameters = [p for p in model.parameters() if p.requires_grad]
        self.device = self.parameters[0].device
        self.recordings: dict[Hashable, _Recording] = {}
        self._stream = torch.cuda.Stream(self.device)
        # One pool serves all shapes, as each replay's results are used before the next.
        self._pool = torch.cuda.graph_pool_handle()

    def __call__(self, piece: Piece, losses: Losses) -> Tensor:
        """Set the gradients to those of a whole batch, and return its summed loss.

        `losses` is not kept: in a cycle with its owner, the recordings would be freed by the
        garbage collector, perhaps in the middle of another recording.
        """
        with torch.cuda.device(self.device):
            if (recording := self.recordings.get(shape := shape_of(piece))) is None:
                recording = self.recordings[shape] = self._record(piece, losses)
            for buffer, tensor in zip(recording.inputs, tensors_of(piece), strict=True):
                buffer.copy_(tensor)
            recording.graph.replay()
        for parameter, gradient in zip(self.parameters, recording.gradients, strict=True):
            parameter.grad = gradient
        return recording.summed_loss.clone()

    def _differentiate(self, piece: Piece, losses: Losses) -> tuple[Tensor, tuple[Tensor, ...]]:
        loss, summed = losses(piece)
        gradients = torch.autograd.grad(loss, self.parameters, materialize_grads=True)
        return summed, tuple(gradient.contiguous() for gradient in gradients)

    def _record(self, piece: Piece, losses: Losses) -> _Recording:
        own, graph = _cloned(piece), torch.cuda.CUDAGraph()
        self._stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self._stream):
            if not self.recordings:
                self._warm_up(own, losses)
            # Prefetch threads go on copying meanwhile, which the default mode would refuse.
            graph.capture_begin(self._pool, capture_error_mode="thread_local")
            try:
                results = self._differentiate(own, losses)
            finally:
                graph.capture_end()
        torch.cuda.current_stream().wait_stream(self._stream)
        return _Recording(graph, tensors_of(own), *results)

    def _warm_up(self, piece: Piece, losses: Losses) -> None:
        """Let the libraries set themselves up, and leave no trace on the run."""
        statistics = [buffer.clone() for buffer in self.model.buffers()]
        with torch.random.fork_rng([self.device]):
            self._differentiate(piece, losses)
        for buffer, before in zip(self.model.buffers(), statistics, strict=True):
            buffer.copy_(before)


def _cloned(value: Any) -> Any:
    if isinstance(value, tuple):
        return type(value)(*map(_cloned, value))
    return value.clone() if isinstance(value, Tensor) else value
