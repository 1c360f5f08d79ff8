"""The names and manifests of a cache."""

import json
import re
from typing import Self

from pipeline.digest import digest_json
from pipeline.errors import CacheError, NewerFormatError
from pipeline.schema import Record, Schema, Task
from pipeline.sources.options import SourceOptions

FORMAT = 1

MANIFEST = "manifest.json"
# Written ahead of a change of graphs, so that replacing graphs/manifest.json switches everything.
NEXT_MANIFEST = "manifest.next.json"
LAST_DECK = "last-deck.json"

DATASET_NAME = re.compile(r"\w[\w.+-]{0,99}")
DECK_NAME = re.compile(r"half|(n-)?[1-9][0-9]*")
SHARD_NAME = re.compile(r"([0-9]{5,}|split|rejected)-[0-9a-f]{16}\.(zarr|parquet|csv)")
TARGET_PREFIX = "y_"


class Document(Record):
    """A JSON file that carries the format version and a checksum of itself."""

    def encode(self) -> bytes:
        return _with_checksum({"kdeck_format": FORMAT, **self.model_dump(mode="json")})

    @classmethod
    def decode(cls, content: bytes, path: str) -> Self:
        try:
            fields = json.loads(content)
            if fields["kdeck_format"] > FORMAT:
                raise NewerFormatError(
                    f"{path} has format {fields['kdeck_format']}, and this kdeck reads up to "
                    f"{FORMAT}: upgrade kdeck"
                )
            del fields["checksum"]
            if _with_checksum(fields) != content:
                raise CacheError(f"{path} is damaged: its checksum does not match")
            del fields["kdeck_format"]
            return cls.model_validate(fields)
        except (ValueError, KeyError, TypeError) as error:
            raise CacheError(f"{path} is damaged, or is not the file that kdeck wrote") from error


def _with_checksum(fields: dict[str, object]) -> bytes:
    return (json.dumps({**fields, "checksum": digest_json(fields)}, indent=1) + "\n").encode()


class Shard(Record):
    """A Zarr group or a single file, named for its content.

    Attributes:
        files: the SHA-256 of each file, by its path below the manifest's folder.
        size: their bytes in all.
    """

    name: str
    files: dict[str, str]
    size: int


class GraphsManifest(Document):
    """Holds nothing about labels, splits or the source, so that those never outdate a deck."""

    features: Schema
    shards: tuple[Shard, ...]
    graphs_by_shard: tuple[int, ...]
    graphs_by_size: dict[int, int]
    most_edges_by_size: dict[int, int]
    edges: int

    @property
    def fingerprint(self) -> str:
        # Without defaults, so that a field added in a later release leaves old caches whole.
        return digest_json(
            [
                self.features.model_dump(exclude_defaults=True),
                [shard.files for shard in self.shards],
            ]
        )

    @property
    def graph_count(self) -> int:
        return sum(self.graphs_by_shard)

    @property
    def vertices(self) -> int:
        return sum(n * count for n, count in self.graphs_by_size.items())


class DependentManifest(Document):
    """A part with one shard for each graph shard.

    Attributes:
        graphs: the fingerprint of the graphs that it belongs to.
        fingerprint: of the input, parameters and code that made it.
    """

    graphs: str
    fingerprint: str
    shards: tuple[Shard, ...]

    @property
    def all_shards(self) -> tuple[Shard, ...]:
        return self.shards


class LabelsManifest(DependentManifest):
    source: SourceOptions | None
    task: Task | None
    split: Shard
    split_sizes: dict[str, int]
    rejected: Shard | None
    rejected_rows: int

    @property
    def all_shards(self) -> tuple[Shard, ...]:
        return (*self.shards, self.split, *([self.rejected] if self.rejected else []))


class DeckManifest(DependentManifest):
    k: str
    cards: int | None
    seed: int
    card_count: int


class LastDeck(Document):
    """The deck that `python -m train` takes when it is told nothing else."""

    dataset: str
    k: str
