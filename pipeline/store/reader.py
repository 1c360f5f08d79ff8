"""Open a cache and read its graphs, cards and labels."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
import pyarrow as pa

from pipeline.cards.deck import Deck, concatenate_decks, take_deck, take_graphs
from pipeline.cards.sample import sample_deck
from pipeline.cards.size import CardSize
from pipeline.errors import CacheError, KdeckError
from pipeline.graphs import Array, Graphs, concatenate_graphs, pointers, rows_by_run
from pipeline.store import parts
from pipeline.store.folder import Folder
from pipeline.store.format import (
    DATASET_NAME,
    DECK_NAME,
    LAST_DECK,
    MANIFEST,
    NEXT_MANIFEST,
    SHARD_NAME,
    DeckManifest,
    DependentManifest,
    GraphsManifest,
    LabelsManifest,
    LastDeck,
)
from pipeline.store.shards import read_table

Dependent = TypeVar("Dependent", bound=DependentManifest)


class Examples(NamedTuple):
    """Graphs in memory with their cards, and float32 targets that are NaN where missing."""

    graphs: Graphs
    deck: Deck
    targets: Array

    def take(self, rows: Array) -> "Examples":
        targets = self.targets[rows]  # first, because it checks the bounds
        return Examples(take_graphs(self.graphs, rows), take_deck(self.deck, rows), targets)


def concatenate_examples(pieces: Sequence[Examples]) -> Examples:
    return Examples(
        concatenate_graphs([piece.graphs for piece in pieces]),
        concatenate_decks([piece.deck for piece in pieces]),
        np.concatenate([piece.targets for piece in pieces]),
    )


def read_dependent(folder: Folder, kind: type[Dependent], graphs: str) -> Dependent:
    """The manifest in `folder` that belongs to the graphs with this fingerprint."""
    for name in (MANIFEST, NEXT_MANIFEST):
        if (content := folder.read_if_present(name)) is not None:
            manifest = kind.decode(content, folder.path_of(name))
            if manifest.graphs == graphs:
                return manifest
    folder.read(MANIFEST)
    raise CacheError(f"{folder.path_of(MANIFEST)} was built for other graphs. Build it again")


class Dataset:
    """One dataset of a cache. Manifests are read once, and shards when asked for."""

    def __init__(self, folder: Folder) -> None:
        self.folder = folder
        self.name = Path(folder.url).name
        graphs = folder / "graphs"
        self.graphs = GraphsManifest.decode(graphs.read(MANIFEST), graphs.path_of(MANIFEST))
        self.shard_ptr = pointers(self.graphs.graphs_by_shard)
        self._decks: dict[CardSize, DeckManifest] = {}

    def __len__(self) -> int:
        return self.graphs.graph_count

    @cached_property
    def labels(self) -> LabelsManifest:
        return read_dependent(self.folder / "labels", LabelsManifest, self.graphs.fingerprint)

    def deck_names(self) -> list[str]:
        return list(filter(DECK_NAME.fullmatch, (self.folder / "decks").names()))

    def deck(self, k: CardSize) -> DeckManifest:
        if k not in self._decks:
            folder = self.folder / f"decks/{k}"
            if not folder.names():
                raise KdeckError(
                    f"{self.folder} has no deck for k = {k}. Build it with "
                    f"`pipeline build-deck --dataset {self.name} --k {k}`"
                )
            manifest = read_dependent(folder, DeckManifest, self.graphs.fingerprint)
            if manifest.k != str(k):
                raise CacheError(f"{folder.path_of(MANIFEST)} is for k = {manifest.k}, not {k}")
            self._decks[k] = manifest
        return self._decks[k]

    def read_split(self) -> Array:
        return parts.read_split(self.folder / "labels", self.labels.split)

    def read_graphs(self, shard: int) -> Graphs:
        manifest = self.graphs
        return parts.read_graphs(
            self.folder / "graphs",
            manifest.shards[shard],
            manifest.features,
            manifest.graphs_by_shard[shard],
        )

    def read_targets(self, shard: int) -> Array:
        if self.labels.task is None:
            return np.empty((self.graphs.graphs_by_shard[shard], 0), np.float32)
        folder = self.folder / "labels"
        return parts.read_targets(folder, self.labels.shards[shard], self.labels.task.targets)

    def read_labels(self, shard: int, columns: list[str] | None = None) -> pa.Table:
        return read_table(self.folder / "labels", self.labels.shards[shard], columns)

    def read_shard(self, shard: int, k: CardSize) -> Examples:
        graphs = self.read_graphs(shard)
        if k.is_whole_graph:
            deck = sample_deck(graphs, k, cards=1)
        else:
            deck = parts.read_deck(self.folder / f"decks/{k}", self.deck(k).shards[shard], graphs)
        return Examples(graphs, deck, self.read_targets(shard))

    def shards(self, k: CardSize) -> Iterator[Examples]:
        return (self.read_shard(shard, k) for shard in range(len(self.graphs.shards)))

    def read(self, k: CardSize, rows: Array) -> Examples:
        """The graphs at the ascending `rows`, reading each shard that holds one, once."""
        if not len(rows) or rows[0] < 0 or rows[-1] >= len(self):
            raise KdeckError(f"{self.name} has graphs 0 to {len(self) - 1}")
        return concatenate_examples(
            [
                self.read_shard(shard, k).take(own - self.shard_ptr[shard])
                for shard, own in enumerate(rows_by_run(rows, self.shard_ptr))
                if len(own)
            ]
        )


class Cache:
    """A folder or fsspec URL that holds datasets."""

    def __init__(self, location: str | Path | Folder) -> None:
        self.folder = Folder.at(location)

    def folder_of(self, name: str) -> Folder:
        if not DATASET_NAME.fullmatch(name):
            raise KdeckError(
                f"'{name}' cannot name a dataset: use letters, digits and . _ + -, with --name"
            )
        return self.folder / name

    def __contains__(self, name: str) -> bool:
        entries = (self.folder / name / "graphs").names() if DATASET_NAME.fullmatch(name) else []
        return any(SHARD_NAME.fullmatch(entry) or entry == MANIFEST for entry in entries)

    def names(self) -> list[str]:
        names = [name for name in self.folder.names() if name in self]
        if not names:
            raise KdeckError(
                f"{self.folder} holds no dataset. Build one with `pipeline build-deck`"
            )
        return names

    def dataset(self, name: str | None = None) -> Dataset:
        """The named dataset; with no name, the only one, or that of the last deck built."""
        if name is not None and name in self:
            return Dataset(self.folder / name)
        names = self.names()
        if name is None and (only := names[0] if len(names) == 1 else self._last_dataset()):
            return self.dataset(only)
        fault = "holds several datasets" if name is None else f"has no dataset '{name}'"
        raise KdeckError(f"{self.folder} {fault}. Choose with --dataset from: {', '.join(names)}")

    def _last_dataset(self) -> str | None:
        return last.dataset if (last := self.last_deck()) else None

    def last_deck(self) -> LastDeck | None:
        content = self.folder.read_if_present(LAST_DECK)
        return None if content is None else LastDeck.decode(content, self.folder.path_of(LAST_DECK))
