"""A folder on disk or at an fsspec URL, in which each file appears whole or not at all."""

import os
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from pipeline.errors import CacheError, KdeckError

PARTIAL_SUFFIX = re.compile(r"\.[0-9a-f]{32}\.partial$")


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` in one step, once it is written without error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{path.name}.{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as file:
            yield file
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_atomically(path: Path, content: bytes, durable: bool = False) -> None:
    """With `durable`, the content also survives a power cut."""
    try:
        with replacing(path) as file:
            file.write(content)
            if durable:
                file.flush()
                os.fsync(file.fileno())
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error


@dataclass(frozen=True)
class Folder:
    """Holds only its address, so that each worker process opens its own connection."""

    url: str

    @classmethod
    def at(cls, location: "str | Path | Folder") -> "Folder":
        text = str(location).removeprefix("file://")
        return cls(text.rstrip("/") if "://" in text else str(Path(text).expanduser()))

    def __str__(self) -> str:
        return self.url

    def __truediv__(self, name: str) -> "Folder":
        return Folder(self.path_of(name))

    def path_of(self, name: str) -> str:
        return f"{self.url}/{name}"

    @property
    def is_local(self) -> bool:
        return "://" not in self.url

    def absolute(self) -> "Folder":
        return Folder(str(Path(self.url).absolute())) if self.is_local else self

    def _locate(self, name: str) -> tuple[Any, str]:
        import fsspec

        if self.is_local:
            return fsspec.filesystem("file"), str(Path(self.path_of(name)).absolute())
        return fsspec.url_to_fs(self.path_of(name), use_listings_cache=False)

    @contextmanager
    def _open(self, name: str) -> Iterator[tuple[Any, str]]:
        try:
            yield self._locate(name)
        except OSError:
            raise
        except Exception as error:  # each back end has its own errors for access and connection
            raise KdeckError(f"cannot reach {self.path_of(name)}: {error}") from error

    def read_if_present(self, name: str) -> bytes | None:
        with (
            self._open(name) as (filesystem, path),
            suppress(FileNotFoundError, NotADirectoryError),
        ):
            return filesystem.cat_file(path)
        return None

    def read(self, name: str) -> bytes:
        content = self.read_if_present(name)
        if content is None:
            raise CacheError(f"{self.path_of(name)} is missing")
        return content

    def write(self, name: str, content: bytes) -> None:
        """Write the file, unless it already holds exactly this."""
        if self.read_if_present(name) == content:
            return
        with self._open(name) as (filesystem, path):
            if self.is_local:
                write_atomically(Path(path), content)
            else:
                filesystem.pipe_file(path, content)

    def create(self, name: str, content: bytes) -> bool:
        """Write the file only if there is none, in one step. Says whether it did."""
        with self._open(name) as (filesystem, path), suppress(FileExistsError):
            filesystem.pipe_file(path, content, mode="create")
            return True
        return False

    def names(self) -> list[str]:
        with self._open("") as (filesystem, path):
            entries = filesystem.ls(path, detail=False) if filesystem.isdir(path) else []
        return sorted(Path(entry).name for entry in entries)

    def remove(self, name: str) -> None:
        with self._open(name) as (filesystem, path), suppress(FileNotFoundError):
            filesystem.rm(path, recursive=True)
