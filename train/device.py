"""Where the model runs."""

import ctypes
import platform
from collections.abc import Callable

import torch

from pipeline.errors import KdeckError
from train.config import RuntimeConfig

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def _reuse_freed_memory() -> None:
    """glibc hands each freed tensor back to the kernel, and faulting the pages in again takes a
    sixth of a step. Let it keep up to 1 GiB for the next one."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 32 * 2**20)  # the most that it accepts
        libc.mallopt(_M_TRIM_THRESHOLD, 2**30)


def mark_queue(device: torch.device) -> Callable[[], bool]:
    """Says later, without waiting, whether the device has done the work that is queued now."""
    if device.type != "cuda":
        return lambda: True
    return torch.cuda.current_stream(device).record_event().query


def set_up_device(runtime: RuntimeConfig) -> torch.device:
    _reuse_freed_memory()
    if runtime.threads:
        torch.set_num_threads(runtime.threads)
    if runtime.device == "auto":
        return torch.device(
            f"cuda:{torch.cuda.current_device()}" if torch.cuda.is_available() else "cpu"
        )
    try:
        return torch.zeros(1, device=runtime.device).device
    except (RuntimeError, AssertionError) as error:
        reason = str(error).splitlines()[0]
        raise KdeckError(f"cannot use runtime.device={runtime.device}: {reason}") from error
