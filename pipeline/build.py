"""Bring a dataset of the cache up to date: ingest it if needed, then write its decks."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from pipeline import sources
from pipeline.cards.size import CardSize
from pipeline.decks import DeckRequest, write_decks
from pipeline.errors import KdeckError
from pipeline.ingest import ingest
from pipeline.progress import log
from pipeline.sources.options import SourceOptions
from pipeline.sources.source import Source
from pipeline.store.folder import Folder
from pipeline.store.format import (
    LAST_DECK,
    MANIFEST,
    DeckManifest,
    DependentManifest,
    GraphsManifest,
    LabelsManifest,
    LastDeck,
    Shard,
)
from pipeline.store.lock import build_lock
from pipeline.store.reader import Cache, Dataset, read_dependent
from pipeline.store.verify import shard_faults
from pipeline.store.writer import (
    check_replaceable,
    commit,
    finish_interrupted_commit,
)
from pipeline.workers import Workers

Manifests = tuple[GraphsManifest, LabelsManifest]


def build(
    source: SourceOptions | Source,
    cache: str | Path,
    name: str | None = None,
    ks: Sequence[str | int] = (),
    cards: int | None = 32,
    seed: int = 0,
    workers: Workers | None = None,
    keep_options: bool = True,
) -> Dataset:
    """Ingest `source` unless the cache already holds it, and write a deck for each of `ks`.

    Args:
        source: where to find the graphs, or graphs that are already open.
        name: the dataset's name in the cache; by default, the source's.
        cards: cards a graph, or None for whole decks.
        keep_options: take the options that `source` leaves unset from the dataset's last ingest.
    """
    if cards is not None and cards < 1:
        raise KdeckError(f"cards is {cards}; it must be at least 1")
    sizes = dict.fromkeys(CardSize.parse(k) for k in ks)
    requests = [DeckRequest(k, cards, seed) for k in sizes if not k.is_whole_graph]
    store, workers = Cache(cache), workers or Workers()
    if name is None:
        if isinstance(source, Source):
            raise KdeckError("give the dataset a name")
        name = source.dataset if source.dataset in store else sources.default_name(source)
    folder = store.folder_of(name)
    check_replaceable(folder / "graphs", MANIFEST, GraphsManifest)
    check_replaceable(folder / "labels", MANIFEST, LabelsManifest)
    for request in requests:
        check_replaceable(folder / request.part, MANIFEST, DeckManifest)

    with build_lock(folder):
        stored = _stored_manifests(folder, requests)
        if isinstance(source, Source):
            graphs, labels = ingest(source, None, "", folder, workers)
        else:
            graphs, labels = _ingest_if_needed(source, stored, folder, workers, keep_options)
        dependents: dict[str, DependentManifest] = {"labels": labels}
        for request in requests:
            if deck := _reusable_deck(folder, graphs, request):
                dependents[request.part] = deck
        if missing := [request for request in requests if request.part not in dependents]:
            decks = write_decks(folder, graphs, missing, workers)
            dependents.update(zip((request.part for request in missing), decks, strict=True))
        commit(folder, graphs, dependents)
        return Dataset(folder)


def remember_deck(cache: str | Path, dataset: str, k: str) -> None:
    """Make this the deck that training takes by default."""
    folder = Folder.at(cache)
    check_replaceable(folder, LAST_DECK, LastDeck)
    folder.write(LAST_DECK, LastDeck(dataset=dataset, k=str(CardSize.parse(k))).encode())


def _stored_manifests(folder: Folder, requests: Sequence[DeckRequest]) -> Manifests | None:
    try:
        dataset = Dataset(folder)
        finish_interrupted_commit(folder / "labels", dataset.labels)
    except KdeckError:
        return None
    for request in requests:
        with suppress(KdeckError):
            finish_interrupted_commit(folder / request.part, dataset.deck(request.k))
    return dataset.graphs, dataset.labels


def _ingest_if_needed(
    options: SourceOptions, stored: Manifests | None, folder: Folder, workers: Workers, keep: bool
) -> Manifests:
    if stored:
        graphs, labels = stored
        previous = labels.source
        by_name = options.dataset == Path(folder.url).name
        if by_name and (previous is None or previous.dataset != options.dataset):
            if previous is None and options.model_fields_set > {"dataset"}:
                raise KdeckError(f"{folder} was ingested from Python: change its options there")
            options = options.over(previous) if previous else options
        elif keep and previous and previous.dataset == options.dataset:
            options = options.over(previous)
        fault = _first_fault(
            (folder / "graphs", graphs.shards), (folder / "labels", labels.all_shards)
        )
        if by_name and previous is None:
            if fault:
                raise KdeckError(fault)
            return stored
        # A cache that was copied or pulled without its source is still good.
        fingerprint = sources.fingerprint(options)
        unchanged = (
            options == previous if fingerprint is None else fingerprint == labels.fingerprint
        )
        if unchanged and not fault:
            log.info("%s: graphs and labels are up to date", folder)
            return stored
    source = sources.read(options)
    return ingest(source, options, sources.fingerprint(options) or "", folder, workers)


def _reusable_deck(
    folder: Folder, graphs: GraphsManifest, request: DeckRequest
) -> DeckManifest | None:
    try:
        deck = read_dependent(folder / request.part, DeckManifest, graphs.fingerprint)
    except KdeckError:
        return None
    if deck.fingerprint != request.fingerprint(graphs):
        return None
    return None if _first_fault((folder / request.part, deck.shards)) else deck


def _first_fault(*parts: tuple[Folder, Iterable[Shard]]) -> str | None:
    return next((fault for part in parts for fault in shard_faults(*part)), None)
