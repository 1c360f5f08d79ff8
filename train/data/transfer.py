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
    """The copies of one prefetch job. To a GPU they go through pinned memory, and no thread waits
    for them. With `overlap`, they have a stream of their own, and run beside the step before."""

    def __init__(self, device: torch.device, overlap: bool) -> None:
        self.device = device
        self._reader = torch.cuda.current_stream(device) if device.type == "cuda" else None
        self._copier = _copy_stream(device) if overlap and device.type == "cuda" else self._reader
        self._copied: torch.cuda.Event | None = None

    @contextmanager
    def sending(self) -> Iterator[None]:
        if self._copier is None:
            yield
            return
        # A new thread would pin through GPU 0.
        with torch.cuda.device(self.device), torch.cuda.stream(self._copier):
            yield
            self._copied = self._copier.record_event()

    def move(self, array: Array) -> Tensor:
        tensor = torch.from_numpy(array)
        if self._reader is None:
            return tensor.to(self.device)
        moved = tensor.pin_memory().to(self.device, non_blocking=True)
        if self._copier is not self._reader:
            moved.record_stream(self._reader)  # or its memory could be reused while a step reads it
        return moved

    def hand_over(self) -> None:
        """Make the device's later work follow the copies."""
        if self._reader is not None and self._copied is not None:
            self._reader.wait_event(self._copied)
