"""graph6 files: one unlabelled graph a line."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pipeline.errors import KdeckError
from pipeline.sources.from_networkx import networkx_source
from pipeline.sources.options import SourceOptions
from pipeline.sources.source import Source

DESCRIPTION = "a graph6 file (.g6)"
OPTIONS = ("features",)


def name_of(options: SourceOptions) -> str | None:
    path = Path(options.dataset)
    return path.stem if path.suffix.lower() in (".g6", ".graph6") else None


def inputs(options: SourceOptions) -> list[Path]:
    return [Path(options.dataset)]


def read(options: SourceOptions) -> Source:
    return networkx_source(_graphs(Path(options.dataset)), options)


def _graphs(path: Path) -> Iterator[Any]:
    import networkx as nx

    for number, line in enumerate(path.read_text("utf-8-sig", "replace").splitlines(), start=1):
        if text := line.strip().removeprefix(">>graph6<<"):
            try:
                if min(text) < "?":  # networkx checks only the top of the range
                    raise ValueError(f"it holds '{min(text)}'")
                yield nx.from_graph6_bytes(text.encode())
            except (nx.NetworkXError, ValueError, IndexError) as error:
                raise KdeckError(f"{path}, line {number} is not graph6: {error}") from error
