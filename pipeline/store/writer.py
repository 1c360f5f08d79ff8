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
            folder.remove(name)
    if folder.is_local:
        for partial in Path(folder.url).glob("*.zarr/**/*.partial"):
            if partial.relative_to(folder.url).parts[0] in listed:
                partial.unlink()
