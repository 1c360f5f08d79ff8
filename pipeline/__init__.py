"""Graphs in, cache out: read a source, sample its cards and store both as shards."""

from typing import TYPE_CHECKING

from pipeline.cli import app
from pipeline.cli.runner import add_commands_to_typer_runner
from pipeline.errors import KdeckError
from pipeline.lazy import lazy_exports

if TYPE_CHECKING:
    from pipeline.api import CachedDataset, build_cache, open_cache

__all__ = ["CachedDataset", "KdeckError", "app", "build_cache", "open_cache"]
__getattr__ = lazy_exports(
    __name__, dict.fromkeys(("CachedDataset", "build_cache", "open_cache"), "api")
)

add_commands_to_typer_runner(app)
