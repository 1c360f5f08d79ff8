"""`python -m benchmarks --data FOLDER [NAME]...`"""

import logging
import os
import platform
import tempfile
from pathlib import Path
from typing import Annotated

import torch
import typer

from benchmarks import building, evaluation, gpu, loading, memory, scale, training, using
from benchmarks.measure import Bench
from pipeline.cli.common import command, make_app
from pipeline.errors import KdeckError
from pipeline.progress import log
from train.report import markdown_table

ON_CPU = {
    "ingest": building.ingest,
    "build": building.build_deck,
    "build-large": building.build_molhiv,
    "separate": building.separate,
    "loader": loading.loader,
    "wait": loading.wait,
    "train": training.epochs,
    "evaluate": evaluation.evaluations,
    "memory": memory.peak_memory,
    "use": using.use,
    "start-up": using.start_up,
    "stand-in": scale.stand_in,
    "mixing": scale.mixing,
    "large": scale.large_graphs,
}
BENCHMARKS = {**ON_CPU, "gpu": gpu.gpu}

app = make_app("Time kdeck beside its peers.")


@app.command()
@command
def main(
    data: Annotated[Path, typer.Option(help="Laid out as docs/performance.md says.")],
    names: Annotated[list[str] | None, typer.Argument(help=", ".join(BENCHMARKS))] = None,
    threads: Annotated[int, typer.Option(min=1, help="For both sides.")] = os.cpu_count() or 1,
) -> None:
    """Time kdeck beside its peers, and print a table. With no name, all but gpu are run."""
    if unknown := set(names or ()) - set(BENCHMARKS):
        raise KdeckError(
            f"no benchmark is named {unknown.pop()}; choose from {', '.join(BENCHMARKS)}"
        )
    log.setLevel(logging.WARNING)
    os.environ["OMP_NUM_THREADS"] = str(threads)
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        for name in names or ON_CPU:
            for row in BENCHMARKS[name](Bench(data.resolve(), Path(scratch), threads)):
                rows.append(row.cells())
                typer.echo("  ".join(rows[-1].values()), err=True)
    typer.echo(f"{threads} threads, {platform.machine()}, torch {torch.__version__}\n")
    typer.echo(markdown_table(rows))


if __name__ == "__main__":
    app()
