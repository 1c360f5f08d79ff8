"""`inspect`, `verify` and `export`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from pipeline.cli.common import K_HELP, CacheOption, JsonOption, StoredDatasetOption
from pipeline.errors import CacheError


def inspect(
    cache: CacheOption = "shards/", dataset: StoredDatasetOption = None, as_json: JsonOption = False
) -> None:
    """Describe the datasets and decks in the cache."""
    from pipeline.store.reader import Cache
    from pipeline.store.summary import describe, summarise

    store = Cache(cache)
    datasets = [store.dataset(name) for name in ([dataset] if dataset else store.names())]
    if as_json:
        typer.echo(json.dumps({stored.name: summarise(stored) for stored in datasets}, indent=2))
    else:
        typer.echo("\n".join(map(describe, datasets)))


def verify(cache: CacheOption = "shards/", dataset: StoredDatasetOption = None) -> None:
    """Check every file against its hash, and name those that fail."""
    from pipeline.store.reader import Cache
    from pipeline.store.verify import cache_faults

    if faults := list(cache_faults(Cache(cache), dataset)):
        typer.echo("\n".join(faults))
        raise CacheError(f"{cache} failed {len(faults)} of its checks")
    typer.echo(f"{cache} is intact")


def export(
    k: Annotated[str, typer.Option(help=K_HELP)],
    output: Annotated[Path, typer.Option(help="The Parquet file to write.")],
    cache: CacheOption = "shards/",
    dataset: StoredDatasetOption = None,
) -> None:
    """Write a deck as a Parquet table with a row a card, for other tools."""
    from pipeline.cards.size import CardSize
    from pipeline.export import export_deck
    from pipeline.store.reader import Cache

    stored = Cache(cache).dataset(dataset)
    count = export_deck(stored, CardSize.parse(k), output)
    typer.echo(f"Wrote {count:,} cards of {stored.name} to {output}")
