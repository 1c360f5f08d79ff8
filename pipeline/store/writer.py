"""Change a dataset in one step, and remove only what kdeck wrote."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from pipeline.errors import CacheError, KdeckError, NewerFormatError
from pipeline.progress import log
from pipeline.store.folder import PARTIAL_SUFFIX, Folder
from pipeline.store.format import (
    MANIFEST,
    NEXT_MANIFEST,
    SHARD_NAME,
    DependentManifest,
    Document,
    GraphsManifest,
    Shard,
)


@contextmanager
def build_lock(dataset: Folder) -> Iterator[None]:
    """Make builds of one dataset on a file system take turns. Object stores have no lock."""
    if not dataset.is_local:
        yield
        return
    from filelock import FileLock, Timeout

    Path(dataset.url).mkdir(parents=True, exist_ok=True)
    lock = FileLock(dataset.path_of(".kdeck.lock"))
    try:
        lock.acquire(timeout=0)
    except Timeout:
        log.info("Waiting for another build of %s", dataset)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def check_replaceable(folder: Folder, name: str, kind: type[Document]) -> None:
    """Refuse to replace a file that another program, or a newer kdeck, wrote."""
    content = folder.read_if_present(name)
    if content is None:
        return
    try:
        kind.decode(content, folder.path_of(name))
    except NewerFormatError:
        raise
    except CacheError as error:
        beside_shards = any(SHARD_NAME.fullmatch(entry) for entry in folder.names())
        if not beside_shards and b"kdeck_format" not in content:
            raise KdeckError(
                f"{folder.path_of(name)} was not written by kdeck. Choose another --cache or --name"
            ) from error


def finish_interrupted_commit(folder: Folder, manifest: DependentManifest) -> None:
    """If readers are using this part's next manifest, free that name for the coming commit."""
    if NEXT_MANIFEST in folder.names():
        folder.write(MANIFEST, manifest.encode())


def commit(
    dataset: Folder, graphs: GraphsManifest, dependents: Mapping[str, DependentManifest]
) -> None:
    """Publish finished shards. Stopped at any point, this leaves the old dataset or the new one.

    `dependents` maps each part's path below `dataset` to its manifest.
    """
    graphs_folder, encoded = dataset / "graphs", graphs.encode()
    if graphs_folder.read_if_present(MANIFEST) != encoded:
        for part, manifest in dependents.items():
            (dataset / part).write(NEXT_MANIFEST, manifest.encode())
        graphs_folder.write(MANIFEST, encoded)
    for part, manifest in dependents.items():
        (dataset / part).write(MANIFEST, manifest.encode())
    for part, manifest in dependents.items():
        _sweep(dataset / part, manifest.all_shards)
    _sweep(graphs_folder, graphs.shards)


def _sweep(folder: Folder, shards: Sequence[Shard]) -> None:
    """Remove replaced shards, and what a killed build left half written."""
    listed = {shard.name for shard in shards}
    for name in folder.names():
        stem = PARTIAL_SUFFIX.sub("", name)
        ours = SHARD_NAME.fullmatch(stem) or stem in (MANIFEST, NEXT_MANIFEST)
        if ours and name != MANIFEST and name not in listed:
            with suppress(FileNotFoundError):
                folder.remove(name)
    if folder.is_local:
        for partial in Path(folder.url).glob("*.zarr/**/*.partial"):
            if partial.relative_to(folder.url).parts[0] in listed:
                partial.unlink()
