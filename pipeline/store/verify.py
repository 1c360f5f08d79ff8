"""Check every file of a cache against its manifests."""

from collections.abc import Iterable, Iterator

from pipeline.cards.size import CardSize
from pipeline.errors import CacheError, KdeckError
from pipeline.store.folder import Folder
from pipeline.store.format import Shard
from pipeline.store.reader import Cache, Dataset
from pipeline.store.shards import read_checked


def shard_faults(folder: Folder, shards: Iterable[Shard]) -> Iterator[str]:
    for shard in shards:
        for path, digest in shard.files.items():
            try:
                read_checked(folder, path, digest)
            except CacheError as error:
                yield str(error)


def cache_faults(cache: Cache, name: str | None = None) -> Iterator[str]:
    """A message for each file that is missing, damaged or out of date."""
    try:
        cache.last_deck()
    except CacheError as error:
        yield str(error)
    for dataset in cache.names() if name is None else [name]:
        try:
            yield from _dataset_faults(cache.dataset(dataset))
        except CacheError as error:
            yield str(error)


def _dataset_faults(dataset: Dataset) -> Iterator[str]:
    yield from shard_faults(dataset.folder / "graphs", dataset.graphs.shards)
    for k in (None, *dataset.deck_names()):
        try:
            manifest = dataset.labels if k is None else dataset.deck(CardSize.parse(k))
        except KdeckError as error:
            yield str(error)
        else:
            part = "labels" if k is None else f"decks/{k}"
            yield from shard_faults(dataset.folder / part, manifest.all_shards)
