"""Ordinary PyG batches of cards, and Deep Sets around any PyG model.

Nothing is shared here: a user's model runs on every vertex of every card.
"""

import inspect
from collections.abc import Iterator
from functools import partial
from typing import Any, Literal

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch_geometric.nn import global_mean_pool

from pipeline.cards.deck import draw_batch
from pipeline.errors import KdeckError
from pipeline.graphs import Array
from pipeline.pyg import cards_as_batch
from pipeline.schema import Features, Schema
from pipeline.store.reader import Dataset, Examples
from train.config_files import resolve
from train.data.batch import Move
from train.data.loader import Deal, Loader
from train.data.stream import Stream
from train.models.deep_sets import DeepSets


def pyg_batches(
    dataset: Dataset,
    split: Literal["train", "valid", "test"] = "train",
    k: str | int = "n-1",
    batch_size: int = 32,
    cards: int | None = None,
    epoch: int = 0,
    seed: int = 0,
    one_hot: bool = False,
) -> Iterator[Any]:
    """One pass over a split. Each card is a graph of the `Batch`, `batch.graph` gives each card's
    parent, and `batch.y` has a row a parent.

    Args:
        cards: how many of a graph's stored cards to draw; None takes them all.
        epoch: with `seed`, fixes the order and the draw of the training split.
        one_hot: give `x` and `edge_attr` as floats, with categories one-hot encoded.
    """
    stream = Stream(dataset, resolve([{"k": k, "seed": seed, "train": {"batch_size": batch_size}}]))
    if split not in stream.rows:
        raise KdeckError(f"the split is '{split}', which is none of train, valid and test")
    training = split == "train"
    windows = stream.epoch(epoch) if training else stream.in_order(split)
    deal = Deal.for_training(cards, seed, epoch) if training else Deal.for_evaluation(cards)
    collate = partial(_collate, dataset.graphs.features, one_hot)
    for piece in Loader(collate, torch.device("cpu"), None).pieces(windows, batch_size, deal):
        piece.inputs.y = piece.targets
        yield piece.inputs


def _collate(
    schema: Schema, one_hot: bool, examples: Examples, rows: Array, deal: Deal, _: Move
) -> Any:
    drawn = draw_batch(examples.graphs, examples.deck, rows, deal.salt, deal.cards, False)
    batch = cards_as_batch(drawn[0], drawn[1], None if one_hot else schema)
    if one_hot:
        x = _as_floats(batch.x, batch.pop("vertex_values", None), schema.vertex)
        batch.x = torch.ones(batch.num_nodes, 1) if x is None else x
        batch.edge_attr = _as_floats(batch.edge_attr, batch.pop("edge_values", None), schema.edge)
        for record in (batch._slice_dict, batch._inc_dict):
            record["x"] = record["vertex"]
            record.pop("vertex_values", None)
            record.pop("edge_values", None)
    return batch


def _as_floats(first: Tensor, second: Tensor | None, features: Features) -> Tensor | None:
    if not features.categories:
        return first
    parts = [functional.one_hot(first[:, i], n).float() for i, n in enumerate(features.categories)]
    return torch.cat(parts if second is None else [*parts, second], dim=1)


class OverCards(nn.Module):
    """rho(mean over cards of phi(gnn(card))), for any `gnn`.

    Args:
        gnn: its `forward` takes the `Batch`, or whichever it names of `x`, `edge_index`,
            `edge_attr` and `batch`. It returns a row a card, or a row a vertex to be averaged.
        width: of those rows.
    """

    def __init__(
        self, gnn: nn.Module, width: int, outputs: int, phi_layers: int = 1, rho_layers: int = 1
    ) -> None:
        super().__init__()
        self.gnn, self.width = gnn, width
        self.deep_sets = DeepSets(width, width, outputs, phi_layers, rho_layers)
        self._parameter_names = list(inspect.signature(gnn.forward).parameters)

    def forward(self, batch: Any) -> Tensor:
        if "edge_index" in self._parameter_names:
            wanted = [n for n in ("edge_index", "edge_attr", "batch") if n in self._parameter_names]
            rows = self.gnn(batch.x, **{name: getattr(batch, name) for name in wanted})
        else:
            rows = self.gnn(batch)
        if rows.shape not in ((batch.num_graphs, self.width), (batch.num_nodes, self.width)):
            raise KdeckError(
                f"the model gave the shape {tuple(rows.shape)}, "
                f"not a row of {self.width} for each vertex or card"
            )
        if len(rows) != batch.num_graphs:
            rows = global_mean_pool(rows, batch.batch, batch.num_graphs)
        return self.deep_sets(global_mean_pool(self.deep_sets.phi(rows), batch.graph))
