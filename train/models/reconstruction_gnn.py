"""The k-Reconstruction GNN."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from torch import Tensor

from pipeline.cards.expand import expand_cards, marked_cards
from pipeline.cards.share import Plan, PlanOptions, plan_batch
from pipeline.cards.size import CardSize
from pipeline.graphs import Array, budgeted_runs
from pipeline.schema import Schema
from pipeline.store.reader import Examples
from train.config import ModelConfig
from train.data.batch import Move, PackedBatch
from train.data.loader import Deal
from train.data.shapes import Shapes
from train.data.stream import Stream
from train.models.backbone import CONVS, Backbone
from train.models.base import GraphModel
from train.models.deep_sets import DeepSets, check_pooling_factor, deck_sizes
from train.models.pna import PnaConv

_GRAPHS_FOR_DEGREES, _GRAPHS_FOR_SIZES = 50_000, 4096
_ARCS_AT_ONCE = 2**22


class Inputs(NamedTuple):
    cards: PackedBatch
    deck_sizes: Tensor | None
    sets: int

    @property
    def padded(self) -> bool:
        return self.cards.padded


class ReconstructionGnn(GraphModel):
    """Cotta, Morris and Ribeiro 2021: rho(mean over cards S of phi(GNN(G[S])))."""

    def __init__(self, config: ModelConfig, k: CardSize, schema: Schema, outputs: int) -> None:
        super().__init__(config, k, schema, outputs)
        self.backbone = Backbone(config, schema)
        self.deep_sets = DeepSets.of(config, self.backbone.width, outputs)

    def embed(self, inputs: Inputs) -> Tensor:
        batch = inputs.cards.unpack(self.target_mean.dtype)
        cards = self.backbone(batch)
        return self.deep_sets.pool(cards, batch.pooling, inputs.deck_sizes, inputs.sets)

    def _plan(self, examples: Examples, rows: Array, deal: Deal) -> Plan:
        config = self.config
        options = PlanOptions(
            layers=config.layers,
            cards=deal.cards,
            shared=not (deal.training and config.dropout_mask == "vertex"),
            with_degree=CONVS[config.backbone].reads_neighbour_degrees,
            read_all_rounds=config.jumping_knowledge != "last",
            add_graph=config.join_graph,
            mark=config.left_out == "mark",
            backward=deal.training,
        )
        return plan_batch(examples.graphs, examples.deck, rows, deal.salt, options)

    def collate(self, examples: Examples, rows: Array, deal: Deal, move: Move) -> Inputs:
        plan, joined = self._plan(examples, rows, deal), self.config.join_graph
        padded_plan = deal.shapes.pad(plan) if deal.shapes else None
        cards = PackedBatch.of(padded_plan or plan, examples.graphs, padded_plan is not None, move)
        sizes = None
        if self.config.pooling == "scaled_sum":
            taken = examples.take(rows)
            drawn = np.minimum(taken.deck.card_counts, deal.cards)
            sizes = move(deck_sizes(self.k, taken.graphs.vertex_counts, drawn, joined))
        return Inputs(cards, sizes, len(rows) * (1 + joined))

    def shapes(self, examples: Examples, batches: Iterable[Array], deal: Deal) -> Shapes:
        plans = (self._plan(examples, rows, deal) for rows in batches)
        return Shapes.around(plans, self.config.width)

    def prepare(self, stream: Stream) -> None:
        super().prepare(stream)
        if self.config.readout == "mean_and_sum":
            examples, rows = stream.sample(_GRAPHS_FOR_SIZES)
            self.backbone.typical_size.fill_(examples.graphs.vertex_counts[rows].mean())
        if self.config.pooling == "scaled_sum":
            largest = max(stream.dataset.graphs.graphs_by_size)
            for limit in (stream.config.train.cards, stream.config.train.eval_cards):
                check_pooling_factor(self.k, largest, stream.most_cards(largest, limit))
        if convs := [conv for conv in self.backbone.convs if isinstance(conv, PnaConv)]:
            examples, rows = stream.sample(_GRAPHS_FOR_DEGREES)
            mean = mean_log_degree(examples.take(rows), marked=self.config.left_out == "mark")
            for conv in convs:
                conv.mean_log_degree.fill_(mean or 1)  # cards with no edges need no scale


def mean_log_degree(examples: Examples, marked: bool = False) -> float:
    """PNA's δ: the mean of log(degree + 1) over the vertices of all cards."""
    graphs, deck, _ = examples
    total = count = 0.0
    costs = deck.card_counts * (graphs.vertex_counts + graphs.edge_counts)
    for start, stop in budgeted_runs(costs, _ARCS_AT_ONCE):
        part = examples.take(np.arange(start, stop))
        cards = marked_cards(*part[:2])[0] if marked else expand_cards(*part[:2])
        histogram = np.bincount(np.diff(cards.arc_ptr))
        total += float(histogram @ np.log1p(np.arange(len(histogram))))
        count += int(histogram.sum())
    return total / count
