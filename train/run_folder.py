"""The files of a run. None is a pickle. See docs/formats.md."""

import csv
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml

from pipeline.digest import digest_json
from pipeline.errors import CacheError, KdeckError
from pipeline.progress import log
from pipeline.schema import Schema, Task, validate
from pipeline.spreadsheet import csv_bytes
from pipeline.store.folder import PARTIAL_SUFFIX, write_atomically
from pipeline.store.format import Document
from train.config import Config
from train.config_files import read_yaml

RECORD, CONFIG, WEIGHTS = "run.json", "config.yaml", "weights.safetensors"
METRICS, HISTORY, CHECKPOINT = "metrics.json", "history.csv", "checkpoint.safetensors"
_FILES = (METRICS, CHECKPOINT, WEIGHTS, HISTORY, CONFIG, RECORD)


class RunRecord(Document):
    """What prediction needs besides the config and the weights, so that it needs no cache.

    Attributes:
        settings: the fingerprint of the config, without its `runtime` section.
        data: the fingerprint of the graphs, labels, split and cards.
        cards: cards a graph in the deck that it trained on; None for whole decks.
    """

    settings: str
    data: str
    features: Schema
    task: Task
    cards: int | None
    deck_seed: int


def settings_fingerprint(settings: Mapping[str, Any]) -> str:
    return digest_json({key: value for key, value in settings.items() if key != "runtime"})


class RunFolder:
    """A run is finished once it has its metrics. Unless `writable`, writes are skipped."""

    def __init__(self, path: str | Path, writable: bool = True) -> None:
        self.path, self.writable = Path(path), writable

    @property
    def is_finished(self) -> bool:
        return (self.path / METRICS).exists()

    def read_record(self) -> RunRecord:
        path = self.path / RECORD
        if not path.exists():
            raise KdeckError(f"{self.path} is not a run: it has no {RECORD}")
        return RunRecord.decode(path.read_bytes(), str(path))

    def read_config(self) -> Config:
        record, settings = self.read_record(), read_yaml(self.path / CONFIG)
        if settings_fingerprint(settings) != record.settings:
            raise CacheError(f"{self.path / CONFIG} has changed since the run was trained")
        return validate(Config, settings)

    def read_metrics(self) -> dict[str, Any]:
        try:
            return json.loads((self.path / METRICS).read_bytes())
        except ValueError as error:
            raise CacheError(f"{self.path / METRICS} is damaged: {error}") from error

    def read_history(self) -> list[dict[str, float]]:
        rows = csv.DictReader((self.path / HISTORY).read_text().splitlines())
        return [{key: float(value) for key, value in row.items()} for row in rows]

    @contextmanager
    def locked(self) -> Iterator[None]:
        from filelock import FileLock, Timeout

        if not self.writable:
            yield
            return
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            with FileLock(self.path / ".kdeck.lock", timeout=0):
                yield
        except Timeout:
            raise KdeckError(f"another process is training in {self.path}") from None

    def claim(self, record: RunRecord, config: Config, overwrite: bool) -> bool:
        """Start this run here, or leave it to be resumed. Says whether it is already finished."""
        same = self._holds(record)
        if not same and not overwrite and any((self.path / name).exists() for name in _FILES):
            raise KdeckError(
                f"{self.path} holds another run. Choose another --out, or delete it. A plain "
                "`python -m train` can replace it with --overwrite, or resume it with "
                f"--config {self.path / CONFIG}"
            )
        if not same or (overwrite and (self.is_finished or not self._can_resume())):
            for name in _FILES:
                (self.path / name).unlink(missing_ok=True)
        for file in self.path.glob("*.partial"):
            if PARTIAL_SUFFIX.sub("", file.name) in _FILES:
                file.unlink()
        if not self.is_finished:
            self.write(RECORD, record.encode())
            self.write(CONFIG, yaml.safe_dump(config.model_dump(), sort_keys=False).encode())
        return self.is_finished

    def _holds(self, record: RunRecord) -> bool:
        try:
            stored = self.read_record()
            # The fingerprint of an earlier release lacks the settings that were added since.
            settings = stored.settings
            if settings != record.settings:
                settings = settings_fingerprint(self.read_config().model_dump())
        except KdeckError:
            return False
        return stored.model_copy(update={"settings": settings}) == record

    def _can_resume(self) -> bool:
        from train.checkpoint import is_current

        return is_current(self.path / CHECKPOINT)

    def write(self, name: str, content: bytes) -> None:
        if self.writable:
            write_atomically(self.path / name, content, durable=name != HISTORY)

    def write_history(self, history: Sequence[Mapping[str, float]]) -> None:
        self.write(HISTORY, csv_bytes(list(history[0]), [list(row.values()) for row in history]))

    def finish(self, metrics: Mapping[str, Any]) -> None:
        self.write(METRICS, (json.dumps(metrics, indent=2) + "\n").encode())
        if self.writable:
            (self.path / CHECKPOINT).unlink(missing_ok=True)


def find_runs(folders: Iterable[Path]) -> list[RunFolder]:
    """The finished runs in or below these folders."""
    runs = []
    for folder in folders:
        if not (records := sorted(folder.rglob(RECORD))):
            raise KdeckError(f"{folder} is not a run, and holds none: it has no {RECORD}")
        runs += [RunFolder(record.parent) for record in records]
    for run in runs:
        if not run.is_finished:
            log.warning("%s is not finished, and is left out", run.path)
    if not (finished := [run for run in runs if run.is_finished]):
        raise KdeckError("found no finished run there")
    return finished


def new_folder(stem: Path) -> Path:
    """Create and return `stem-1`, or `stem-2` if that is taken, and so on."""
    number = 1
    while True:
        try:
            (path := stem.with_name(f"{stem.name}-{number}")).mkdir(parents=True)
            return path
        except FileExistsError:
            number += 1
