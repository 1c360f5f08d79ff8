"""`ingest` and `build-deck`."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from pipeline.cli.common import K_HELP, CacheOption
from pipeline.errors import KdeckError

if TYPE_CHECKING:
    from pipeline.sources.options import SourceOptions

Option = typer.Option
Dataset = Annotated[
    str, Option(help="An OGB or TU name, a built-in set, a path, or a dataset in the cache.")
]
Name = Annotated[str | None, Option(help="Its name in the cache. Default: the source's.")]
DataRoot = Annotated[str | None, Option(help="Where named sets are kept. Default: data/.")]
Split = Annotated[
    Literal["default", "scaffold", "random", "stratified"] | None,
    Option(help="The default is the source's own split, or scaffold for molecules."),
]
SplitSeed = Annotated[int | None, Option(min=0, help="Seed of a random or stratified split.")]
SplitColumn = Annotated[str | None, Option(help="A column that says train, valid or test.")]
Features = Annotated[
    Literal["all", "labels", "degree"] | None,
    Option(help="For TU, graph6 and PyG: all features, the categorical ones, or degrees instead."),
]
SmilesColumn = Annotated[str | None, Option(help="Default: found from the table.")]
Targets = Annotated[list[str] | None, Option("--target", help="A column to predict; repeatable.")]
TaskKind = Annotated[
    Literal["regression", "binary", "multiclass"] | None,
    Option(help="Default: found from the labels."),
]
Censored = Annotated[
    Literal["bound", "missing"] | None, Option(help="Read a label such as >10 as 10, or as a gap.")
]
WorkerCount = Annotated[int | None, Option(min=1, help="Local workers. Default: one a core.")]
Scheduler = Annotated[str | None, Option(help="Address of a dask.distributed scheduler.")]


def source_options(arguments: dict[str, Any]) -> "SourceOptions":
    """The source options that were given among a command's arguments."""
    from pipeline.sources.options import SourceOptions

    given = {key: arguments.get(key) for key in SourceOptions.model_fields}
    return SourceOptions.model_validate({k: v for k, v in given.items() if v is not None})


def ingest(
    dataset: Dataset,
    name: Name = None,
    data_root: DataRoot = None,
    cache: CacheOption = "shards/",
    split: Split = None,
    split_seed: SplitSeed = None,
    split_column: SplitColumn = None,
    features: Features = None,
    smiles_column: SmilesColumn = None,
    targets: Targets = None,
    task: TaskKind = None,
    censored: Censored = None,
    workers: WorkerCount = None,
    scheduler: Scheduler = None,
) -> None:
    """Write a source's graphs, labels and split to the cache."""
    options = source_options(locals())
    from pipeline.build import build
    from pipeline.store.summary import describe
    from pipeline.workers import Workers

    stored = build(options, cache, name, workers=Workers(workers, scheduler), keep_options=False)
    typer.echo(describe(stored))


def build_deck(
    dataset: Dataset,
    k: Annotated[list[str], Option(help=f"{K_HELP} Repeatable.")],
    cards: Annotated[str, Option(help="Cards a graph, or 'all'.")] = "32",
    seed: Annotated[int, Option(help="Seed of the sample.")] = 0,
    name: Name = None,
    data_root: DataRoot = None,
    cache: CacheOption = "shards/",
    split: Split = None,
    split_seed: SplitSeed = None,
    split_column: SplitColumn = None,
    features: Features = None,
    smiles_column: SmilesColumn = None,
    targets: Targets = None,
    task: TaskKind = None,
    censored: Censored = None,
    workers: WorkerCount = None,
    scheduler: Scheduler = None,
    remember: Annotated[bool, Option(help="Make this the deck that training takes.")] = True,
) -> None:
    """Sample each graph's cards and write them to the cache, ingesting first if needed."""
    options = source_options(locals())
    if cards != "all" and not cards.isdecimal():
        raise KdeckError(f"--cards is '{cards}'; give a positive number, or all")
    from pipeline.build import build, remember_deck
    from pipeline.store.summary import describe
    from pipeline.workers import Workers

    count = None if cards == "all" else int(cards)
    stored = build(options, cache, name, k, count, seed, Workers(workers, scheduler))
    if remember:
        remember_deck(cache, stored.name, k[-1])
    typer.echo(describe(stored))
