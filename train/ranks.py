"""The processes that `torchrun` starts. Alone, a process is rank 0 of 1, and nothing here acts."""

import atexit
import logging
import os
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

import torch
from torch import Tensor, distributed, nn

from pipeline.progress import log

Value = TypeVar("Value")


@dataclass(frozen=True)
class Ranks:
    """Every rank visits the same batches, and takes every `count`-th graph of each."""

    rank: int = 0
    count: int = 1

    @property
    def writes(self) -> bool:
        return self.rank == 0

    def gather(self, own: Value) -> list[Value]:
        if self.count == 1:
            return [own]
        values: list[Any] = [None] * self.count
        distributed.all_gather_object(values, own)
        return values

    def decide(self, choose: Callable[[], Value]) -> Value:
        """Rank 0's choice, for all."""
        choice: Any = self.gather(choose() if self.writes else None)[0]
        return choice

    def sum_gradients(self, parameters: Iterable[nn.Parameter], loss: Tensor) -> Tensor:
        """Add up the ranks' gradients and losses, in one exchange. Returns the loss."""
        if self.count == 1:
            return loss
        parameters = list(parameters)
        parts = [torch.zeros_like(p) if p.grad is None else p.grad for p in parameters]
        flat = torch.cat([*(part.flatten() for part in parts), loss.view(1)])
        distributed.all_reduce(flat)
        for parameter, total in zip(
            parameters, flat[:-1].split([p.numel() for p in parts]), strict=True
        ):
            parameter.grad = total.view_as(parameter)
        return flat[-1].clone()

    def share_statistics(self, model: nn.Module) -> None:
        """Give every rank the batch-norm statistics of rank 0, which are the ones saved."""
        if self.count > 1:
            for buffer in model.buffers():
                distributed.broadcast(buffer, src=0)


@cache
def join_ranks() -> Ranks:
    count = int(os.environ.get("WORLD_SIZE", 1))
    if count == 1:
        return Ranks()
    if os.environ.get("LOCAL_WORLD_SIZE") == str(count):
        # One machine needs no other interface, so nothing listens on one.
        for variable in ("GLOO_SOCKET_IFNAME", "NCCL_SOCKET_IFNAME"):
            os.environ.setdefault(variable, "lo0" if sys.platform == "darwin" else "lo")
    if torch.cuda.is_available():
        torch.cuda.set_device(int(os.environ.get("LOCAL_RANK", 0)) % torch.cuda.device_count())
    # NCCL refuses two ranks on one GPU.
    own_gpu = torch.cuda.device_count() >= int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    distributed.init_process_group("cpu:gloo,cuda:nccl" if own_gpu else "gloo")
    atexit.register(distributed.destroy_process_group)
    if distributed.get_rank():
        log.setLevel(logging.ERROR)
    return Ranks(distributed.get_rank(), count)
