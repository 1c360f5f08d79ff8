"""`reproduce` and `kernel`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from pipeline.cli.common import CacheOption, StoredDatasetOption
from train.cli.fit import SetOption, print_table

Only = Annotated[list[str] | None, typer.Option(help="Run only this one; repeatable.")]


def reproduce(
    table: Annotated[Path, typer.Argument(help="A file such as configs/tables/csl.yaml.")],
    cache: CacheOption = "shards/",
    data_root: Annotated[str, typer.Option(help="Where named sets are kept.")] = "data",
    dataset: Only = None,
    config: Only = None,
    k: Only = None,
    repeats: Annotated[int | None, typer.Option(min=1, help="Seeds. Default: the table's.")] = None,
    assignments: SetOption = None,
    out: Annotated[Path | None, typer.Option(help="Default: runs/TABLE.")] = None,
) -> None:
    """Build the decks and train every cell of a paper's table. Run it again to resume."""
    from train import reproduce as tables
    from train.config_files import parse_assignments

    plan = tables.Table.read(table).narrowed(dataset or [], config or [], k or [])
    plan = plan.model_copy(update={"repeats": repeats or plan.repeats})
    folder, changes = out or Path("runs") / table.stem, parse_assignments(assignments or [])
    print_table(tables.reproduce(plan, cache, data_root, folder, changes))


def kernel(
    cache: CacheOption = "shards/",
    dataset: StoredDatasetOption = None,
    folds: Annotated[int, typer.Option(min=3, help="Stratified folds.")] = 10,
) -> None:
    """Cross-validate the WL subtree kernel with an SVM."""
    from pipeline.store.reader import Cache
    from train.wl_kernel import cross_validate

    stored = Cache(cache).dataset(dataset)
    typer.echo(json.dumps({"dataset": stored.name, **cross_validate(stored, folds)}))
