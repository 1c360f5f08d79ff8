"""Graphs in, cache out: read a source, sample its cards and store both as shards."""

from pipeline.cli import app
from pipeline.cli.runner import add_commands_to_typer_runner

__all__ = ["app"]

add_commands_to_typer_runner(app)
