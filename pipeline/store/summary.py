"""What a dataset holds, from its manifests alone."""

from collections.abc import Iterable
from typing import Any

from pipeline.cards.size import CardSize
from pipeline.errors import KdeckError
from pipeline.store.format import Shard
from pipeline.store.reader import Dataset


def _bytes(shards: Iterable[Shard]) -> int:
    return sum(shard.size for shard in shards)


def _summarise_deck(dataset: Dataset, k: str) -> dict[str, Any]:
    try:
        deck = dataset.deck(CardSize.parse(k))
    except KdeckError as error:
        return {"error": str(error)}
    return {
        "cards": deck.card_count,
        "cards_a_graph": deck.cards or "all",
        "seed": deck.seed,
        "bytes": _bytes(deck.shards),
    }


def summarise(dataset: Dataset) -> dict[str, Any]:
    graphs, labels = dataset.graphs, dataset.labels
    return {
        "graphs": graphs.graph_count,
        "vertices": graphs.vertices,
        "edges": graphs.edges,
        "largest_graph": max(graphs.graphs_by_size),
        "shards": len(graphs.shards),
        "bytes": _bytes(graphs.shards) + _bytes(labels.all_shards),
        "features": graphs.features.model_dump(mode="json"),
        "task": labels.task and labels.task.model_dump(mode="json"),
        "split": labels.split_sizes,
        "rejected_rows": labels.rejected_rows,
        "decks": {k: _summarise_deck(dataset, k) for k in dataset.deck_names()},
    }


def describe(dataset: Dataset) -> str:
    facts, task = summarise(dataset), dataset.labels.task
    lines = [
        f"{dataset.name}: {facts['graphs']:,} graphs, {facts['vertices']:,} vertices, "
        f"{facts['edges']:,} edges, {facts['bytes'] / 1e6:.2f} MB",
        "  split: " + ", ".join(f"{size:,} {name}" for name, size in facts["split"].items()),
    ]
    if task:
        targets = (
            ", ".join(task.targets) if len(task.targets) < 4 else f"{len(task.targets)} targets"
        )
        lines.append(f"  task: {task.kind} ({targets}), scored by {task.metric}")
    if task and len(task.classes) == 1:
        (classes,) = task.classes
        positive = f"; {classes[1]} is the positive one" if task.kind == "binary" else ""
        lines.append(f"  {len(classes)} classes: {', '.join(classes[:12])}{positive}")
    if rejected := dataset.labels.rejected:
        listed = dataset.folder.path_of(f"labels/{rejected.name}")
        lines.append(f"  unreadable rows: {facts['rejected_rows']:,}, listed in {listed}")
    for k, deck in facts["decks"].items():
        state = deck.get("error") or (
            f"{deck['cards']:,} cards ({deck['cards_a_graph']} a graph, seed {deck['seed']}), "
            f"{deck['bytes'] / 1e6:.2f} MB"
        )
        lines.append(f"  deck {k}: {state}")
    return "\n".join(lines)
