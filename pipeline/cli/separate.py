"""`separate`."""

import json
from dataclasses import asdict
from typing import Annotated

import typer

from pipeline.cli import build
from pipeline.cli.common import K_HELP, CacheOption, JsonOption


def separate(
    dataset: build.Dataset,
    k: Annotated[
        list[str] | None, typer.Option(help=f"{K_HELP} Repeatable. Default: n, n-1 and n-2.")
    ] = None,
    rounds: Annotated[
        int | None, typer.Option(min=0, help="The GNN's layers. Default: as many as can help.")
    ] = None,
    data_root: build.DataRoot = None,
    cache: CacheOption = "shards/",
    features: build.Features = None,
    smiles_column: build.SmilesColumn = None,
    targets: build.Targets = None,
    task: build.TaskKind = None,
    as_json: JsonOption = False,
) -> None:
    """Count the pairs of graphs that a GNN cannot tell apart, on the graph and on whole decks."""
    options = build.source_options(locals())
    from pipeline import separate as separation
    from pipeline import sources
    from pipeline.cards.size import CardSize
    from pipeline.sources.load import load_dataset, load_source
    from pipeline.store.reader import Cache

    sizes, store = [CardSize.parse(text) for text in k or ("n", "n-1", "n-2")], Cache(cache)
    if dataset in store and options.model_fields_set == {"dataset"}:
        loaded = load_dataset(store.dataset(dataset))
    else:
        loaded = load_source(sources.read(options))
    results = (separation.separate(*loaded, size, rounds) for size in sizes)
    if as_json:
        records = [asdict(result) for result in results]
        typer.echo(json.dumps(records if len(records) > 1 else records[0]))
        return
    for result in results:
        line = (
            f"k = {result.k}: {result.graphs:,} graphs in {result.classes:,} classes; "
            f"unseparated pairs: {result.unseparated_pairs:,}"
        )
        if result.conflicts:
            pairs = ", ".join(f"{a} and {b}" for a, b in result.conflicts[:3])
            line += f", with different labels: {result.conflicting_pairs:,} (such as {pairs})"
        typer.echo(line)
