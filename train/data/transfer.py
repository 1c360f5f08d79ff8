"""Arrays to the model's device, from a prefetch thread."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import torch
from torch import Tensor

from pipeline.graphs import Array


@cache
def _copy_stream(device: torch.device) -> torch.cuda.Stream:
    # A priority of its own keeps it out of the pool that steps are recorded on.
    return torch.cuda.Stream(device, priority=-1)


class Transfer:
    """The copies of one prefetch job. On a GPU they go through pinned memory on a stream of their
    own, beside the step before, and no thread waits for them."""

    def __init__(self, device: torch.device) -> None:
        self.device = device
        self._user = torch.cuda.current_stream(device) if device.type == "cuda" else None
        self._copied: torch.cuda.Event | None = None

    @contextmanager
    def sending(self) -> Iterator[None]:
        if self._user is None:
            yield
            return
        stream = _copy_stream(self.device)
        with torch.cuda.device(self.device), torch.cuda.stream(stream):
            yield
            self._copied = stream.record_event()

    def move(self, array: Array) -> Tensor:
        tensor = torch.from_numpy(array)
        if self._user is None:
            return tensor.to(self.device)
        moved = (tensor.pin_memory() if array.size else tensor).to(self.device, non_blocking=True)
        moved.record_stream(self._user)  # so that its memory is not reused while a step reads it
        return moved

    def hand_over(self) -> None:
        """Make the device's later work follow the copies."""
        if self._user is not None and self._copied is not None:
            self._user.wait_event(self._copied)
