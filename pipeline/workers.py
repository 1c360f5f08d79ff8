"""Run one Dask task a shard, on threads, processes or a cluster."""

import multiprocessing
import os
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import Any, TypeVar

from pipeline.errors import KdeckError
from pipeline.progress import log

Result = TypeVar("Result")

# Workers idle at the end of each wave, so waves are as long as their inputs' size allows.
_ARRAY_TASKS_A_WORKER, _PYTHON_TASKS_A_WORKER = 4, 32


@dataclass(frozen=True)
class Workers:
    """`count` local workers (by default one a core), or the dask.distributed `scheduler`."""

    count: int | None = None
    scheduler: str | None = None

    def run(
        self, tasks: Iterable[Callable[[], Result]], holds_gil: bool = False
    ) -> Iterator[Result]:
        """The tasks' results, in order.

        Tasks are taken a few a worker at a time, so a source is never read whole.
        """
        import dask.multiprocessing
        import dask.threaded
        from dask.system import CPU_COUNT

        count, pending = self.count or CPU_COUNT, iter(tasks)
        with ExitStack() as stack:
            # Given a scheduler's name in place of its function, Dask imports all of `distributed`.
            how: dict[str, Any] = {"scheduler": dask.threaded.get, "num_workers": count}
            if self.scheduler:
                client = stack.enter_context(self._connect())
                count, how = max(1, sum(client.nthreads().values())), {"scheduler": client}
            length = count * (_PYTHON_TASKS_A_WORKER if holds_gil else _ARRAY_TASKS_A_WORKER)
            while wave := list(islice(pending, length)):
                if (
                    holds_gil
                    and how["scheduler"] is dask.threaded.get
                    and min(count, len(wave)) > 1
                ):
                    pool = stack.enter_context(_process_pool(count))
                    how = {"scheduler": dask.multiprocessing.get, "pool": pool, "chunksize": 1}
                delayed = [dask.delayed(_call, pure=False)(_Opaque(task)) for task in wave]
                for result in dask.compute(*delayed, **how):
                    if isinstance(result, KdeckError | OSError):
                        raise result
                    yield result

    @contextmanager
    def _connect(self) -> Iterator[Any]:
        from distributed import Client, KilledWorker

        try:
            client = Client(self.scheduler, timeout=10, set_as_default=False)
        except (OSError, ValueError) as error:
            raise KdeckError(f"no Dask scheduler answers at {self.scheduler}: {error}") from error
        with client:
            if not client.nthreads():
                log.warning("%s has no workers yet. Waiting for one", self.scheduler)
            try:
                yield client
            except KilledWorker as error:
                raise KdeckError(
                    f"workers keep dying, perhaps for lack of memory: {error}"
                ) from error


class _Opaque:
    """Keeps Dask from searching a task's arrays for other tasks."""

    def __init__(self, task: Callable[[], Any]) -> None:
        self.task = task


def _call(wrapped: _Opaque) -> Any:
    try:
        return wrapped.task()
    except (KdeckError, OSError) as error:
        return error  # raised by the caller, as Dask would append a traceback to its message


def _process_pool(count: int) -> Any:
    # Forked workers inherit the imports, which saves a second. That is safe only with no threads.
    if sys.platform == "linux" and threading.active_count() == 1 and "torch" not in sys.modules:
        return ProcessPoolExecutor(count, multiprocessing.get_context("fork"), _exit_with_parent)
    # loky's workers start afresh without importing __main__, so users' scripts need no guard.
    from joblib.externals import loky

    return loky.ProcessPoolExecutor(count, initializer=_exit_with_parent)


def _exit_with_parent() -> None:
    """A killed build must not leave workers behind: they would hold its lock."""

    def watch(parent: int) -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, args=[os.getppid()], daemon=True).start()
