"""The decorator that compiles every kernel."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.core import event

from pipeline.digest import digest_code
from pipeline.progress import log

CARDS_CODE = Path(__file__).parent

Function = TypeVar("Function", bound=Callable[..., object])


class _CompileNotice(event.Listener):
    """Explains the pause of a first run."""

    said = False

    def on_start(self, started: Any) -> None:
        if not self.said and started.data["dispatcher"].__module__.startswith("pipeline."):
            self.said = True
            log.info("Compiling kernels. This takes up to half a minute, and is done once")

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())


def kernel(function: Function) -> Function:
    """Compile `function` to run without the GIL, and keep the machine code on disk.

    numba recompiles only when a kernel's own file changes, not when one that it calls does.
    Naming the cache folder after all of this package's code closes that gap.
    """
    configured = numba.config.CACHE_DIR
    root = Path(configured) if configured else CARDS_CODE / "__pycache__"
    numba.config.CACHE_DIR = str(root / f"kernels-{digest_code(CARDS_CODE)[:12]}")
    try:
        return numba.njit(cache=True, nogil=True, error_model="numpy")(function)
    finally:
        numba.config.CACHE_DIR = configured
