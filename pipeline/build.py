"""Bring a dataset of the cache up to date: ingest it if needed, then write its decks."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from pipeline import sources
from pipeline.cards.size import CardSize
from pipeline.decks import DeckRequest, write_decks
from pipeline.errors import CacheError, KdeckError
from pipeline.ingest import ingest
from pipeline.progress import log
from pipeline.sources.options import SourceOptions
from pipeline.sources.source import Source
from pipeline.store.folder import Folder
from pipeline.store.format import (
    LAST_DECK,
    MANIFEST,
    DeckManifest,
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
    discard_unpublished,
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
        try:
            stored = _stored_manifests(folder, requests)
            if isinstance(source, Source):
                graphs, labels = ingest(source, None, "", folder, workers)
            else:
                options = _with_kept_options(source, folder, keep_options)
                graphs, labels = _ingest_if_needed(options, stored, folder, workers)
            decks = _decks(folder, graphs, requests, workers)
        except KdeckError:
            discard_unpublished(folder)
            raise
        commit(folder, graphs, {"labels": labels, **decks})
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


def _with_kept_options(options: SourceOptions, folder: Folder, keep: bool) -> SourceOptions | None:
    """The options to ingest with; None for a dataset that came from Python and has no source."""
    try:
        labels = Dataset(folder).labels
    except KdeckError:  # the graphs may be damaged, and the options still there
        if (content := (folder / "labels").read_if_present(MANIFEST)) is None:
            return options
        try:
            labels = LabelsManifest.decode(content, (folder / "labels").path_of(MANIFEST))
        except CacheError as error:
            if not keep:
                return options
            raise CacheError(
                f"{error}. It held the dataset's options: run `pipeline ingest` again"
            ) from error
    previous = labels.source
    if previous and previous.dataset == options.dataset:
        return options.over(previous) if keep else options
    if options.dataset != Path(folder.url).name:
        return options
    if previous is None and options.model_fields_set > {"dataset"}:
        raise KdeckError(f"{folder} was ingested from Python: change its options there")
    return previous and options.over(previous)


def _ingest_if_needed(
    options: SourceOptions | None, stored: Manifests | None, folder: Folder, workers: Workers
) -> Manifests:
    fault: str | None = f"{folder} is damaged"
    if stored:
        graphs, labels = stored
        fault = _first_fault(
            (folder / "graphs", graphs.shards), (folder / "labels", labels.all_shards)
        )
        current = options and sources.fingerprint(options)
        if not fault and options and current == labels.fingerprint:
            log.info("%s is up to date with %s", folder, options.dataset)
            return stored
        if not fault and current is None and options == labels.source:
            log.info("%s is used as it is: its source is not here to compare with", folder)
            return stored
    if options is None:
        raise CacheError(f"{fault}. It was ingested from Python, so build it again there")
    source = sources.read(options)
    return ingest(source, options, sources.fingerprint(options) or "", folder, workers)


def _decks(
    folder: Folder, graphs: GraphsManifest, requests: Sequence[DeckRequest], workers: Workers
) -> dict[str, DeckManifest]:
    decks = {r.part: deck for r in requests if (deck := _reusable_deck(folder, graphs, r))}
    if missing := [request for request in requests if request.part not in decks]:
        written = write_decks(folder, graphs, missing, workers)
        decks.update(zip((request.part for request in missing), written, strict=True))
    return decks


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
