"""`inspect`, `verify`, `export` and `show`."""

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
    found, faults = {}, []
    for name in [dataset] if dataset else store.names():
        try:
            found[name] = (summarise if as_json else describe)(store.dataset(name))
        except CacheError as error:
            faults.append(str(error))
    typer.echo(json.dumps(found, indent=2) if as_json else "\n".join(map(str, found.values())))
    if faults:
        raise CacheError("\n".join(faults))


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


def show(
    graph: Annotated[int, typer.Option(help="The graph's position in the dataset, from 0.")],
    k: Annotated[str, typer.Option(help=K_HELP)],
    output: Annotated[Path, typer.Option(help="A .png, .svg or .pdf file.")],
    cache: CacheOption = "shards/",
    dataset: StoredDatasetOption = None,
    cards: Annotated[int, typer.Option(min=1, max=63, help="The most cards to draw.")] = 11,
) -> None:
    """Draw a graph and some of its stored cards."""
    from pipeline.cards.size import CardSize
    from pipeline.show import show_deck
    from pipeline.store.reader import Cache

    show_deck(Cache(cache).dataset(dataset), graph, CardSize.parse(k), output, cards)
    typer.echo(f"Wrote {output}")
