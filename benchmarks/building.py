"""The `pipeline` commands as whole processes, against PyG, ogb and networkx."""

import csv
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.inputs import FILES
from benchmarks.measure import Bench, Row, megabytes, race, run_python


def _pipeline(bench: Bench, command: str, source: Path, cache: object) -> list[object]:
    where = ["--dataset", source, "--cache", cache]
    return ["-m", "pipeline", command, *where, "--workers", bench.threads]


def _as_sdf(table: Path, file: Path) -> Path:
    from rdkit import Chem

    with Chem.SDWriter(str(file)) as writer:
        for row in csv.DictReader(table.read_text().splitlines()):
            molecule = Chem.MolFromSmiles(row["smiles"])
            molecule.SetProp("exp", row["exp"])
            writer.write(molecule)
    return file


def _ingest(bench: Bench, form: str, source: Path, options: str = "") -> Row:
    return race(
        f"ingest {source.name} {options}".strip(),
        lambda _: [
            *_pipeline(bench, "ingest", source, tempfile.mkdtemp(dir=bench.scratch)),
            *options.split(),
        ],
        lambda _: ["-m", "benchmarks.peers.read", form, source],
        rounds=1 if source.name == "HIV.csv" else 3,
    )


def ingest(bench: Bench) -> Iterator[Row]:
    data, lipophilicity = bench.data, bench.data / "csv/Lipophilicity.csv"
    for name in ("molesol", "molhiv"):
        yield _ingest(bench, "ogb", data / FILES[name])
    for name in ("MUTAG", "IMDB-BINARY"):
        yield _ingest(bench, "tu", data / "tu" / name)
    yield _ingest(bench, "graph6", data / "graph6/graph8c.g6")
    yield _ingest(bench, "csv", lipophilicity, "--target exp")
    yield _ingest(bench, "sdf", _as_sdf(lipophilicity, bench.scratch / "Lipophilicity.sdf"))
    for split in ("scaffold", "random"):
        yield _ingest(bench, "csv", data / "csv/HIV.csv", f"--target HIV_active --split {split}")


def _build(bench: Bench, name: str, k: str) -> Row:
    source, cache, theirs = bench.data / FILES[name], bench.scratch / "timed", bench.scratch / "pyg"
    ours = [*_pipeline(bench, "build-deck", source, cache), "--k", k]
    run_python(*ours)  # compiles the kernels, once an installation
    shutil.rmtree(cache)
    row = race(
        f"build-deck, {name}, {k}",
        lambda _: ours,
        lambda _: ["-m", "benchmarks.peers.build", source, cache, k, theirs],
    )
    sizes = f"; on disk {megabytes(cache):,.2f} against {megabytes(theirs):,.0f} MB"
    shutil.rmtree(cache)
    shutil.rmtree(theirs)
    return row._replace(note=row.note + sizes)


def build_deck(bench: Bench) -> Iterator[Row]:
    for k in ("n-1", "n-2", "n-3", "half"):
        yield _build(bench, "PROTEINS", k)
    for name in ("molesol", "IMDB-BINARY"):
        yield _build(bench, name, "n-1")


def build_molhiv(bench: Bench) -> Iterator[Row]:
    yield _build(bench, "molhiv", "n-1")


def _separate(file: Path) -> Row:
    ours = ["-m", "pipeline", "separate", "--dataset", file, "--k", "n-1"]
    run_python(*ours)
    peer = ["-m", "benchmarks.peers.separate", file]
    return race(f"separate, {file.stem}, n-1", lambda _: ours, lambda _: peer)


def separate(bench: Bench) -> Iterator[Row]:
    for name in ("graph7c", "graph8c"):
        yield _separate(bench.data / f"graph6/{name}.g6")
