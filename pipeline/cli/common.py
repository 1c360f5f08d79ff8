"""What all commands share: logging, and errors without tracebacks.

Commands import their work inside the function, which keeps `--help` fast.
"""

import atexit
import gc
import logging
import sys
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

import typer

from pipeline.errors import KdeckError
from pipeline.progress import log

CacheOption = Annotated[str, typer.Option("--cache", help="The cache: a folder or an fsspec URL.")]
StoredDatasetOption = Annotated[
    str | None, typer.Option("--dataset", help="The dataset's name in the cache.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]
K_HELP = "Card size: n-1, n-2, any n-L, half, a fixed size, or n for the graph itself."
# With Python's 700, collecting garbage takes a sixth of the time that imports do.
_OBJECTS_BETWEEN_COLLECTIONS = 100_000


def make_app(description: str, **settings: bool) -> typer.Typer:
    return typer.Typer(
        help=description,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        **settings,  # type: ignore[arg-type]
    )


def command(function: Callable[..., None]) -> Callable[..., None]:
    """Log to standard error, and turn a user's mistake into a message and exit status 1."""

    @wraps(function)
    def run(*args: Any, **kwargs: Any) -> None:
        handler, level = logging.StreamHandler(sys.stderr), log.level
        atexit.register(gc.freeze)  # or Python spends half a second collecting on its way out
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        log.addHandler(handler)
        log.setLevel(logging.INFO)
        try:
            function(*args, **kwargs)
        except BrokenPipeError:
            raise  # typer exits quietly
        except (KdeckError, OSError) as error:
            typer.echo(f"Error: {error}", err=True)
            raise typer.Exit(1) from error
        finally:
            log.removeHandler(handler)
            log.setLevel(level)

    return run
