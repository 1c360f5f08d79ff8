"""`predict`, `embed` and `explain`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from pipeline.cli.build import SmilesColumn
from pipeline.errors import KdeckError
from pipeline.progress import log

Option = typer.Option
Runs = Annotated[
    list[Path],
    Option("--run", help="A run's folder. Several, or a folder of runs, form an ensemble."),
]
InputFile = Annotated[Path, Option("--input", help="Anything that `pipeline ingest` reads.")]
Device = Annotated[str, Option(help="auto, cpu, cuda or any torch device.")]
_TABLES = (".csv", ".tsv", ".parquet")


def _finish(table: Any, output: Path) -> None:
    from train.inference.output import write_table

    write_table(table, output)
    failed = table.num_rows - table["error"].null_count
    if failed and failed == table.num_rows:
        raise KdeckError(f"no row could be used ({table['error'][0]}). See `error` in {output}")
    if failed:
        log.warning("%d of the rows could not be used; their `error` column says why", failed)
    typer.echo(f"Wrote {table.num_rows:,} rows to {output}")


def predict(
    runs: Runs,
    source: InputFile,
    output: Annotated[Path, Option(help="A .csv, .tsv or .parquet file.")],
    smiles_column: SmilesColumn = None,
    device: Device = "auto",
) -> None:
    """Write a prediction for every row of the input."""
    from train.inference.output import check_output
    from train.inference.predictor import Predictor

    check_output(output, source, _TABLES)
    _finish(Predictor(runs, device).predict(source, smiles_column), output)


def embed(
    runs: Runs,
    source: InputFile,
    output: Annotated[Path, Option(help="A .parquet file.")],
    smiles_column: SmilesColumn = None,
    device: Device = "auto",
) -> None:
    """Write the model's vector for every row of the input."""
    from train.inference.output import check_output
    from train.inference.predictor import Predictor

    check_output(output, source, [".parquet"])
    _finish(Predictor(runs, device).embed(source, smiles_column), output)


def explain(
    runs: Runs,
    source: InputFile,
    output: Annotated[Path, Option(help="The table or the picture; the other goes beside it.")],
    rows: Annotated[
        list[int] | None, Option("--row", help="Only this row, counted from 0; repeatable.")
    ] = None,
    cards: Annotated[int, Option(min=1, help="Cards a graph. More mean less noise.")] = 128,
    smiles_column: SmilesColumn = None,
    device: Device = "auto",
) -> None:
    """Score each vertex by how much the output falls when it is deleted, and draw the result."""
    from pipeline.drawing import PICTURE_SUFFIXES
    from pipeline.tables.files import without_gz
    from train.inference.output import check_output
    from train.inference.predictor import Predictor

    check_output(output, source, [*_TABLES, *PICTURE_SUFFIXES])
    if output.suffix.lower() in PICTURE_SUFFIXES:
        table, picture = output.with_suffix(".csv"), output
    else:
        table, picture = output, without_gz(output).with_suffix(".png")
    # The file beside the output was not named by the user, so it never replaces one of theirs.
    if not output.exists() and (other := picture if table == output else table).exists():
        raise KdeckError(f"{other} exists, and would be replaced. Choose another --output")
    check_output(table, source, _TABLES)
    _finish(Predictor(runs, device).explain(source, smiles_column, picture, rows, cards), table)
    typer.echo(f"Wrote the picture to {picture}")
