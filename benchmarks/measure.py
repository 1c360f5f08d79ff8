"""Clocks and result rows."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pipeline.errors import KdeckError

Command = Callable[[int], Sequence[object]]


@dataclass(frozen=True)
class Bench:
    """Where the data is, a scratch folder, and the threads that both sides get."""

    data: Path
    scratch: Path
    threads: int


class Row(NamedTuple):
    """A cost on both sides, so that a ratio above 1 favours kdeck."""

    what: str
    unit: str
    ours: float
    theirs: float | None = None
    note: str = ""

    def cells(self) -> dict[str, str]:
        return {
            "what": self.what,
            "kdeck": f"{self.ours:.4g} {self.unit}",
            "peer": f"{self.theirs:.4g} {self.unit}" if self.theirs else "",
            "ratio": f"{self.theirs / self.ours:.2f}×" if self.theirs else "",
            "note": self.note,
        }


class Usage(NamedTuple):
    seconds: float
    peak_megabytes: float


# A child's peak memory starts at its parent's size, so a small process stands between.
_LAUNCHER = """
import os, sys, time
started = time.perf_counter()
child = os.posix_spawn(sys.executable, [sys.executable, *sys.argv[1:]], os.environ)
_, status, usage = os.wait4(child, 0)
print(time.perf_counter() - started, usage.ru_maxrss * 1024 / 1e6)
sys.exit(status != 0)
"""


def run_python(*arguments: object) -> Usage:
    """The wall time and peak memory of a whole process."""
    command = [sys.executable, "-c", _LAUNCHER, *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode:
        raise KdeckError(f"{arguments} failed:\n{result.stderr[-2000:]}")
    return Usage(*map(float, result.stdout.split()[-2:]))


def alternate(
    sides: Sequence[Callable[[int], object]], rounds: int, warm_up: int = 1
) -> list[float]:
    """Each side's median milliseconds a call. The sides take turns on the same input number, so
    that a machine whose speed drifts treats them alike."""
    seconds = np.zeros((warm_up + rounds, len(sides)))
    for turn in range(warm_up + rounds):
        for column, side in enumerate(sides):
            started = time.perf_counter()
            side(turn)
            seconds[turn, column] = time.perf_counter() - started
    return (1e3 * np.median(seconds[warm_up:], axis=0)).tolist()


def race(what: str, ours: Command, theirs: Command, rounds: int = 1) -> Row:
    """Two whole processes in turn. Each is given the turn, so that it can name a fresh folder."""
    usages = [(run_python(*ours(turn)), run_python(*theirs(turn))) for turn in range(rounds)]
    (seconds, peak), (peer_seconds, peer_peak) = np.median(usages, axis=0).tolist()
    return Row(what, "s", seconds, peer_seconds, f"peak {peak:,.0f} against {peer_peak:,.0f} MB")


@contextmanager
def one_core() -> Iterator[None]:
    import torch

    cores, threads = os.sched_getaffinity(0), torch.get_num_threads()
    os.sched_setaffinity(0, {min(cores)})
    torch.set_num_threads(1)
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)
        torch.set_num_threads(threads)


def megabytes(folder: Path) -> float:
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file()) / 1e6
