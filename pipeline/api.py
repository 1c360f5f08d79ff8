"""Build and read a cache from Python. See docs/python.md."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pipeline.build import build, remember_deck
from pipeline.cards.size import CardSize
from pipeline.errors import KdeckError
from pipeline.schema import validate
from pipeline.sources.objects import object_source, table_or_graphs
from pipeline.sources.options import SourceOptions
from pipeline.sources.source import Source
from pipeline.splits import SPLIT_NAMES
from pipeline.store.reader import Cache, Dataset, Examples
from pipeline.workers import Workers


class CachedDataset(Dataset):
    """A dataset whose graphs and cards can be read one at a time, as PyG `Data`."""

    _recent: tuple[tuple[int, CardSize], Examples] | None = None

    def graph(self, index: int) -> Any:
        """The graph, with its targets as `y`."""
        return self.card(index, 0, "n")

    def card(self, index: int, card: int, k: str | int = "n-1") -> Any:
        cards = self.cards(index, k)
        if not 0 <= card < len(cards):
            raise KdeckError(f"graph {index} has cards 0 to {len(cards) - 1}")
        return cards[card]

    def cards(self, index: int, k: str | int = "n-1") -> list[Any]:
        """The graph's stored cards. `vertex` gives each vertex's id in the graph."""
        import torch

        from pipeline.pyg import cards_as_batch

        if not 0 <= index < len(self):
            raise KdeckError(f"{self.name} has graphs 0 to {len(self) - 1}")
        shard = int(np.searchsorted(self.shard_ptr, index, side="right")) - 1
        key = shard, CardSize.parse(k)
        if self._recent is None or self._recent[0] != key:
            self._recent = key, self.read_shard(*key)
        graphs, deck, targets = self._recent[1].take(np.array([index - self.shard_ptr[shard]]))
        cards = cards_as_batch(graphs, deck, self.graphs.features).to_data_list()
        for data in cards:
            data.y = torch.from_numpy(targets)
            del data.graph
        return cards


def open_cache(cache: str | Path = "shards", dataset: str | None = None) -> CachedDataset:
    """The named dataset; with no name, the only one, or the one built last."""
    return CachedDataset(Cache(cache).dataset(dataset).folder)


def build_cache(
    source: str | Path | Iterable[Any],
    cache: str | Path = "shards",
    *,
    name: str | None = None,
    k: str | int | Sequence[str | int] = "n-1",
    cards: int | None = 32,
    seed: int = 0,
    labels: ArrayLike | None = None,
    split: str | Sequence[str] | None = None,
    workers: int | None = None,
    **options: Any,
) -> CachedDataset:
    """What `pipeline build-deck` does.

    Args:
        source: anything that `--dataset` takes, a data frame, a PyG dataset, or any iterable
            of SMILES strings, PyG `Data` or networkx graphs.
        cards: cards a graph, or None for whole decks.
        labels: a row a graph, in place of the graphs' own `y`.
        split: a method's name, or "train", "valid" or "test" for each graph.
        options: the other options of `pipeline ingest`, such as `targets=["logP"]`.
    """
    options |= {"split": split} if isinstance(split, str) else {}
    given = None if split is None or isinstance(split, str) else _split_codes(split)
    opened: Source | SourceOptions
    if isinstance(source, str | Path):
        if labels is not None or given is not None:
            raise KdeckError("a file brings its own labels and split: use targets and split_column")
        opened = validate(SourceOptions, {"dataset": str(source), **options})
    else:
        name = name or "graphs"
        opened = object_source(
            table_or_graphs(source),
            validate(SourceOptions, {"dataset": name, **options}),
            labels,
            given,
        )
    ks = [k] if isinstance(k, str | int) else list(k)
    dataset = build(opened, cache, name, ks, cards, seed, Workers(workers))
    if ks:
        remember_deck(cache, dataset.name, str(ks[-1]))
    return CachedDataset(dataset.folder)


def _split_codes(split: Sequence[str]) -> Any:
    if unknown := set(split) - set(SPLIT_NAMES):
        raise KdeckError(
            f"the split holds '{unknown.pop()}', which is none of train, valid and test"
        )
    return np.array([SPLIT_NAMES.index(name) for name in split], np.int8)
