"""`report`."""

from pathlib import Path
from typing import Annotated

import typer


def report(
    folders: Annotated[list[Path], typer.Argument(help="Runs, or folders that hold runs.")],
    output: Annotated[Path, typer.Option(help="Where the table and plots go.")] = Path(
        "reports/latest"
    ),
    each_run: Annotated[bool, typer.Option("--each-run", help="List every run's score.")] = False,
) -> None:
    """Tabulate runs as mean ± deviation over folds and seeds, and plot scores and curves."""
    from pipeline.progress import log
    from train.plots import plot_curves, plot_scores
    from train.report import markdown_table, summarise, table_rows
    from train.run_folder import find_runs

    results = summarise(find_runs(folders))
    table = markdown_table(table_rows(results, each_run))
    output.mkdir(parents=True, exist_ok=True)
    (output / "report.md").write_text(
        f"{table}\n\n![Test scores](scores.png)\n\n![Validation curves](curves.png)\n", "utf-8"
    )
    plot_scores(results, output / "scores.png")
    plot_curves(results, output / "curves.png")
    typer.echo(table)
    log.info("Wrote report.md, scores.png and curves.png to %s", output)
