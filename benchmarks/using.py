"""`predict`, `embed`, `explain` and start-up, as whole processes."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.inputs import stored
from benchmarks.measure import Bench, Row, race, run_python


def _trained_run(bench: Bench) -> Path:
    cache, run = Path(stored(bench, "molesol", "n-1", 32).folder.url).parent, bench.scratch / "run"
    run_python("-m", "train", "--cache", cache, "--epochs", 1, "--out", run)
    return run


def _race(bench: Bench, run: Path, command: str, molecules: int) -> Row:
    table = bench.scratch / "molecules.csv"
    lines = (bench.data / "csv/Lipophilicity.csv").read_text().splitlines()
    table.write_text("\n".join(lines[: 1 + molecules]))
    output = bench.scratch / f"{command}.parquet"
    return race(
        f"{command}, {molecules:,} molecules",
        lambda _: ["-m", "train", command, "--run", run, "--input", table, "--output", output],
        lambda _: ["-m", "benchmarks.peers.use", command, run, table, bench.scratch / "peer.pt"],
        rounds=3 if molecules < 10 else 1,
    )


def use(bench: Bench) -> Iterator[Row]:
    run = _trained_run(bench)
    for command, many in (("predict", 4200), ("embed", 4200), ("explain", 100)):
        for molecules in (4, many):
            yield _race(bench, run, command, molecules)


def start_up(bench: Bench) -> Iterator[Row]:
    for package in ("pipeline", "train"):
        yield Row(f"python -m {package} --help", "s", run_python("-m", package, "--help").seconds)
    cache = Path(stored(bench, "molesol", "n-1", 32).folder.url).parent
    run_python("-m", "benchmarks.scale", cache)
    yield race(
        "from launch to the end of the first step, against importing PyG",
        lambda _: ["-m", "benchmarks.scale", cache],
        lambda _: ["-c", "import torch_geometric"],
        rounds=3,
    )
