"""Make builds of one dataset take turns."""

import time
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from threading import Event, Thread

from pipeline.errors import KdeckError
from pipeline.progress import log
from pipeline.store.folder import Folder

LOCK = ".kdeck.lock"
RENEW_SECONDS = 2.0
_RENEWALS_MISSED_WHEN_DEAD = 15


def build_lock(dataset: Folder) -> AbstractContextManager[None]:
    return _file_lock(dataset) if dataset.is_local else _lease(dataset)


@contextmanager
def _file_lock(dataset: Folder) -> Iterator[None]:
    from filelock import FileLock, Timeout

    Path(dataset.url).mkdir(parents=True, exist_ok=True)
    lock = FileLock(dataset.path_of(LOCK))
    try:
        lock.acquire(timeout=0)
    except Timeout:
        log.info("Waiting for another build of %s", dataset)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


@contextmanager
def _lease(dataset: Folder) -> Iterator[None]:
    """An object store cannot tell that a process died, so the holder keeps rewriting the lock."""
    seen, unchanged = None, 0
    while not dataset.create(LOCK, uuid.uuid4().bytes):
        if seen is None:
            log.info("Waiting for another build of %s", dataset)
        time.sleep(RENEW_SECONDS)
        current = dataset.read_if_present(LOCK)
        seen, unchanged = current, unchanged + 1 if current == seen else 0
        if current and unchanged >= _RENEWALS_MISSED_WHEN_DEAD:
            dataset.remove(LOCK)

    def renew() -> None:
        while not released.wait(RENEW_SECONDS):
            with suppress(OSError, KdeckError):
                dataset.write(LOCK, uuid.uuid4().bytes)

    released, renewer = Event(), Thread(target=renew, daemon=True)
    renewer.start()
    try:
        yield
    finally:
        released.set()
        renewer.join()
        dataset.remove(LOCK)
