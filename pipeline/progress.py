"""Logs and progress bars, all on standard error."""

import logging
import sys
from collections.abc import Iterable
from typing import Any

log = logging.getLogger("kdeck")


def progress(items: Iterable[Any] | None = None, delay: float = 1, **options: Any) -> Any:
    """A bar with the time left, shown once the work has taken `delay` seconds."""
    from tqdm import tqdm

    tqdm.monitor_interval = 0  # its thread would keep workers from being forked
    return tqdm(
        items,
        delay=delay,
        leave=False,
        miniters=1,
        mininterval=0.2 if sys.stderr.isatty() else 10,
        disable=not log.isEnabledFor(logging.INFO),
        **options,
    )
