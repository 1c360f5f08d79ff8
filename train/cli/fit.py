"""Training."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pipeline.cli.common import K_HELP, CacheOption, StoredDatasetOption

if TYPE_CHECKING:
    from train.run_folder import RunFolder

Option = typer.Option

SetOption = Annotated[
    list[str] | None,
    Option("--set", help="Change a setting, as in train.lr=0.01; repeatable.", metavar="KEY=VALUE"),
]


def fit(
    context: typer.Context,
    cache: CacheOption = "shards/",
    dataset: StoredDatasetOption = None,
    k: Annotated[str | None, Option(help=K_HELP)] = None,
    config: Annotated[
        list[Path] | None, Option(help="A YAML file of changes to the defaults; repeatable.")
    ] = None,
    seed: Annotated[int | None, Option(help="Seed of the weights and the order.")] = None,
    epochs: Annotated[int | None, Option(help="The most epochs to train.")] = None,
    assignments: SetOption = None,
    folds: Annotated[int | None, Option(min=3, help="Cross-validate: a run a fold.")] = None,
    repeats: Annotated[int, Option(min=1, help="Repeat with this many seeds.")] = 1,
    out: Annotated[
        Path | None, Option(help="The run's folder. Default: a new one in runs/.")
    ] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the run in --out.")] = False,
) -> None:
    if context.invoked_subcommand:
        return
    from pipeline.store.reader import Cache
    from train.config_files import merge, parse_assignments, read_layers
    from train.experiment import choose_config, default_folder, train_repeats, train_run

    given = {"dataset": dataset, "k": k, "seed": seed}
    flags = merge(
        parse_assignments(assignments or []), {key: v for key, v in given.items() if v is not None}
    )
    if epochs is not None:
        flags = merge(flags, {"train": {"epochs": epochs}})
    store = Cache(cache)
    layers = [layer for file in config or () for layer in read_layers(file)]
    settings = choose_config(store, layers, flags)
    if folds or repeats > 1:
        out = out or default_folder(settings)
        print_table(train_repeats(store, settings, out, folds, repeats, overwrite))
    elif (run := train_run(store, settings, out, overwrite)).writable:
        result = {"run": str(run.path), "dataset": settings.dataset, "k": settings.k}
        typer.echo(json.dumps(result | run.read_metrics(), indent=2))


def print_table(runs: Sequence["RunFolder"]) -> None:
    from train.report import markdown_table, summarise, table_rows

    if runs[0].writable:
        typer.echo(markdown_table(table_rows(summarise(runs), each_run=True)))
