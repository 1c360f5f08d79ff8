"""Change a dataset in one step, and remove only what kdeck wrote."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from pipeline.errors import CacheError, KdeckError, NewerFormatError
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

_MARK = b"kdeck_format"
_OPENING = b'{\n "' + _MARK  # all that may be left of a truncated file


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
        if not beside_shards and _MARK not in content and not _OPENING.startswith(content):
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
    listed = {"graphs": graphs.shards} | {part: m.all_shards for part, m in dependents.items()}
    for part, shards in listed.items():
        if absent := {shard.name for shard in shards} - set((dataset / part).names()):
            raise CacheError(
                f"{(dataset / part).path_of(absent.pop())} was written, but is not there. "
                "With --scheduler, the cache must be a place that all workers share"
            )
    if graphs_folder.read_if_present(MANIFEST) != encoded:
        for part, manifest in dependents.items():
            (dataset / part).write(NEXT_MANIFEST, manifest.encode())
        graphs_folder.write(MANIFEST, encoded)
    for part, manifest in dependents.items():
        (dataset / part).write(MANIFEST, manifest.encode())
    for part, shards in listed.items():
        _sweep(dataset / part, shards)


def discard_unpublished(dataset: Folder) -> None:
    """Remove the shards of a refused first build, which would look like a damaged dataset."""
    if MANIFEST not in (dataset / "graphs").names() + (dataset / "labels").names():
        for part in ("graphs", "labels"):
            _sweep(dataset / part, [])


def _sweep(folder: Folder, shards: Sequence[Shard]) -> None:
    """Remove replaced shards, and what a killed build left half written."""
    listed = {shard.name for shard in shards}
    for name in folder.names():
        stem = PARTIAL_SUFFIX.sub("", name)
        ours = SHARD_NAME.fullmatch(stem) or stem in (MANIFEST, NEXT_MANIFEST)
        if ours and name != MANIFEST and name not in listed:
            folder.remove(name)
    if folder.is_local:
        for partial in Path(folder.url).glob("*.zarr/**/*.partial"):
            if partial.relative_to(folder.url).parts[0] in listed:
                partial.unlink()
