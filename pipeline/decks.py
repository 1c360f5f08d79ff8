"""Write the decks of a dataset's graphs as shards."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from pipeline.cards.compile import CARDS_CODE
from pipeline.cards.sample import check_deck_size, sample_deck
from pipeline.cards.size import CardSize
from pipeline.digest import digest_code, digest_json
from pipeline.progress import progress
from pipeline.schema import Schema
from pipeline.store import parts
from pipeline.store.folder import Folder
from pipeline.store.format import DeckManifest, GraphsManifest, Shard
from pipeline.workers import Workers


@dataclass(frozen=True)
class DeckRequest:
    """`cards` k-cards a graph, or all of them if None, sampled with `seed`."""

    k: CardSize
    cards: int | None
    seed: int

    @property
    def part(self) -> str:
        return f"decks/{self.k}"

    def fingerprint(self, graphs: GraphsManifest) -> str:
        parameters = [str(self.k), self.cards, self.seed]
        return digest_json([graphs.fingerprint, *parameters, digest_code(CARDS_CODE)])


def write_decks(
    dataset: Folder, graphs: GraphsManifest, requests: Sequence[DeckRequest], workers: Workers
) -> list[DeckManifest]:
    """Write the shards, reading each graph shard once for all the requests."""
    for request in requests:
        check_deck_size(graphs.graphs_by_size, request.k, request.cards, len(graphs.shards))
    tasks = (
        partial(_write_shard, dataset.absolute(), index, shard, graphs.features, count, requests)
        for index, (shard, count) in enumerate(
            zip(graphs.shards, graphs.graphs_by_shard, strict=True)
        )
    )
    results = workers.run(tasks)
    written = list(progress(results, total=len(graphs.shards), desc="Sampling", unit=" shards"))
    return [
        DeckManifest(
            graphs=graphs.fingerprint,
            fingerprint=request.fingerprint(graphs),
            shards=shards,
            k=str(request.k),
            cards=request.cards,
            seed=request.seed,
            card_count=sum(
                request.k.cards_dealt(n, request.cards) * count
                for n, count in graphs.graphs_by_size.items()
            ),
        )
        for request, shards in zip(requests, zip(*written, strict=True), strict=True)
    ]


def _write_shard(
    dataset: Folder,
    index: int,
    shard: Shard,
    schema: Schema,
    count: int,
    requests: Sequence[DeckRequest],
) -> list[Shard]:
    graphs = parts.read_graphs(dataset / "graphs", shard, schema, count)
    return [
        parts.write_deck(
            dataset / request.part,
            index,
            sample_deck(graphs, request.k, request.cards, request.seed),
        )
        for request in requests
    ]
