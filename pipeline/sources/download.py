"""Fetch a zip archive, resuming where a download stopped, and unpack it in one step."""

import shutil
import tempfile
import urllib.error
import urllib.request
import zipfile
import zlib
from http import HTTPStatus
from http.client import HTTPException
from pathlib import Path

from pipeline.errors import KdeckError
from pipeline.progress import log, progress

_TIMEOUT_SECONDS = 30


def fetch_and_unpack(url: str, destination: Path) -> None:
    """Make `destination` the archive's top folder. An archive already beside it is used as is."""
    from filelock import FileLock

    root = destination.parent
    root.mkdir(parents=True, exist_ok=True)
    archive = root / url.rsplit("/", 1)[-1]
    with FileLock(root / f".{archive.name}.lock"):
        if destination.exists():
            return
        if archive.exists():
            _unpack(archive, destination)
            return
        partial = archive.with_name(f"{archive.name}.part")
        try:
            _download(url, partial)
        except (OSError, HTTPException) as error:
            raise KdeckError(
                f"could not download {url}: {getattr(error, 'reason', error)}. Run this again to "
                f"resume, or fetch that file yourself and save it as {archive}"
            ) from error
        try:
            _unpack(partial, destination)
        except KdeckError:
            partial.unlink()  # whole but unreadable, so there is nothing to resume
            raise
        partial.unlink()


def _download(url: str, partial: Path) -> None:
    have = partial.stat().st_size if partial.exists() else 0
    request = urllib.request.Request(url, headers={"Range": f"bytes={have}-"} if have else {})
    log.info("Downloading %s", url)
    try:
        response = urllib.request.urlopen(request, timeout=_TIMEOUT_SECONDS)
    except urllib.error.HTTPError as error:
        if have and error.code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
            return  # nothing is left to fetch
        raise
    if response.status != HTTPStatus.PARTIAL_CONTENT:
        have = 0
    length = response.headers.get("Content-Length")
    total = have + int(length) if length else None
    bar = progress(total=total, initial=have, unit="B", unit_scale=True, delay=0)
    with response, bar, partial.open("ab" if have else "wb") as file:
        while chunk := response.read1(2**20):
            have += file.write(chunk)
            bar.update(len(chunk))
    if total is not None and have < total:
        raise ConnectionError(f"the connection closed after {have} of {total} bytes")


def _unpack(archive: Path, destination: Path) -> None:
    staging = Path(tempfile.mkdtemp(prefix=f".{destination.name}.", dir=destination.parent))
    try:
        with zipfile.ZipFile(archive) as contents:
            for member in contents.namelist():
                if not (staging / member).resolve().is_relative_to(staging.resolve()):
                    raise KdeckError(f"{archive} holds a path outside its folder: {member}")
            contents.extractall(staging)
        folders = [path for path in staging.iterdir() if path.is_dir() and path.name != "__MACOSX"]
        if len(folders) != 1:
            raise KdeckError(f"{archive} should hold one folder, and holds {len(folders)}")
        folders[0].rename(destination)
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise KdeckError(f"{archive} is not a whole zip file ({error}). Fetch it again") from error
    finally:
        shutil.rmtree(staging)
