"""A k-Reconstruction GNN made of PyG's own layers, run on every vertex of every card.

It is both the baseline of the timings and the reference of the agreement tests, so the two
sides of each timing are known to compute the same function.
"""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch_geometric import nn as pyg
from torch_geometric.utils import degree

from pipeline.schema import Features, Schema
from train.config import ModelConfig


class Cards(NamedTuple):
    """A PyG `Batch` of cards as plain tensors, which `torch.compile` takes without a graph break.

    Attributes:
        owner: the graph of each card. With `join_graph`, graph g's cards have the owner 2g, and
            the graph itself 2g + 1.
        multiplier: for each owner's mean.
    """

    x: Tensor | None
    vertex_values: Tensor | None
    edge_index: Tensor
    edge_attr: Tensor | None
    edge_values: Tensor | None
    batch: Tensor
    owner: Tensor
    multiplier: Tensor

    @classmethod
    def of(cls, cards: Any, owner: Tensor, multiplier: Tensor | None = None) -> "Cards":
        fields = (cards.get(name) for name in cls._fields[:-2])
        ones = torch.ones(int(owner[-1]) + 1)
        return cls._make((*fields, owner, ones if multiplier is None else multiplier))

    def to(self, device: torch.device) -> "Cards":
        moved: list[Any] = [t if t is None else t.to(device, non_blocking=True) for t in self]
        return Cards(*moved)


class Encoder(nn.Module):
    """OGB's `AtomEncoder`, for any columns."""

    def __init__(self, features: Features, width: int) -> None:
        super().__init__()
        self.embeddings = nn.ModuleList(nn.Embedding(size, width) for size in features.categories)
        self.linear = nn.Linear(features.values, width) if features.values else None
        self.constant = None if features.columns else nn.Parameter(torch.randn(1, width))

    def forward(self, x: Tensor, second: Tensor, rows: int) -> Tensor:
        """The features come as `pipeline.pyg.cards_as_batch` lays them out."""
        if self.constant is not None:
            return self.constant.expand(rows, -1)
        parts = [embedding(x[:, i]) for i, embedding in enumerate(self.embeddings)]
        if self.linear is not None:
            values = second if parts else x
            parts.append(self.linear(values.to(self.linear.weight.dtype)))
        return sum(parts[1:], parts[0])


class EdgeGcnConv(pyg.MessagePassing):
    """OGB's GCN layer. PyG's `GCNConv` takes no edge features."""

    def __init__(self, width: int) -> None:
        super().__init__(aggr="add")
        self.linear = nn.Linear(width, width)
        self.root = nn.Parameter(torch.randn(1, width))

    def forward(self, x: Tensor, edge_index: Tensor, edge_attr: Tensor) -> Tensor:
        x = self.linear(x)
        degrees = degree(edge_index[0], x.shape[0], dtype=x.dtype) + 1
        norm = degrees.rsqrt()[edge_index].prod(dim=0)
        received = self.propagate(edge_index, x=x, edge_attr=edge_attr, norm=norm)
        return received + (x + self.root).relu() / degrees.unsqueeze(1)

    def message(self, x_j: Tensor, edge_attr: Tensor, norm: Tensor) -> Tensor:
        return norm.unsqueeze(1) * (x_j + edge_attr).relu()


def _conv(config: ModelConfig, has_edge_features: bool, degree_histogram: Tensor) -> nn.Module:
    width = config.width
    if config.backbone == "gcn":
        return EdgeGcnConv(width) if has_edge_features else pyg.GCNConv(width, width, bias=False)
    if config.backbone == "pna":
        conv = pyg.PNAConv(
            width,
            width,
            aggregators=["mean", "min", "max", "std"],
            scalers=["identity", "amplification", "attenuation"],
            deg=degree_histogram,
            edge_dim=width // config.pna.towers if has_edge_features else None,
            towers=config.pna.towers,
            divide_input=True,
        )
        conv.edge_encoder = nn.Identity()  # the embeddings already have a tower's width
        return conv
    gin, inner = config.gin, width * config.gin.expansion
    mlp = nn.Sequential(nn.Linear(width, width))
    if gin.mlp_layers == 2:
        mlp = nn.Sequential(
            nn.Linear(width, inner), nn.BatchNorm1d(inner), nn.ReLU(), nn.Linear(inner, width)
        )
    kind = pyg.GINEConv if has_edge_features else pyg.GINConv
    return kind(mlp, train_eps=gin.learn_epsilon, aggr=gin.aggregation)


def _hidden(inputs: int, width: int, count: int) -> nn.Sequential:
    linears = [nn.Linear(width if i else inputs, width) for i in range(count)]
    return nn.Sequential(*(module for linear in linears for module in (linear, nn.ReLU())))


class PygModel(nn.Module):
    def __init__(
        self, config: ModelConfig, schema: Schema, outputs: int, degree_histogram: Tensor
    ) -> None:
        super().__init__()
        self.config, width, layers = config, config.width, range(config.layers)
        edge_width = width // config.pna.towers if config.backbone == "pna" else width
        self.encoder = Encoder(schema.vertex, width)
        self.edge_encoders = nn.ModuleList(
            Encoder(schema.edge, edge_width) for _ in layers if schema.edge.columns
        )
        self.convs = nn.ModuleList(
            _conv(config, schema.edge.columns > 0, degree_histogram) for _ in layers
        )
        self.norms = nn.ModuleList(nn.BatchNorm1d(width) for _ in layers)
        card = width * (config.layers + 1 if config.jumping_knowledge == "concat" else 1)
        if config.readout == "mean_and_sum":
            card *= 2
        self.typical_size = 1.0
        self.phi = _hidden(card, width, config.phi_layers)
        pooled = (width if config.phi_layers else card) * (1 + config.join_graph)
        self.rho = _hidden(pooled, width, config.rho_layers)
        self.output = nn.Linear(width if config.rho_layers else pooled, outputs)

    def card_vectors(self, cards: Cards) -> Tensor:
        config = self.config
        states = [self.encoder(cards.x, cards.vertex_values, cards.batch.shape[0])]
        for i, (conv, norm) in enumerate(zip(self.convs, self.norms, strict=True)):
            features = cards.edge_attr, cards.edge_values, cards.edge_index.shape[1]
            edges = [self.edge_encoders[i](*features)] if self.edge_encoders else []
            h = norm(conv(states[-1], cards.edge_index, *edges))
            if config.last_activation or i < config.layers - 1:
                h = h.relu()
            h = nn.functional.dropout(h, config.dropout, self.training)
            states.append(states[-1] + h if config.residual else h)
        read = states[-1:] if config.jumping_knowledge == "last" else states
        vectors = [self._readout(h, cards.batch, cards.owner.shape[0]) for h in read]
        if config.jumping_knowledge == "concat":
            return torch.cat(vectors, dim=1)
        return sum(vectors[1:], vectors[0])

    def _readout(self, h: Tensor, batch: Tensor, count: int) -> Tensor:
        if self.config.readout == "mean":
            return pyg.global_mean_pool(h, batch, count)
        total = pyg.global_add_pool(h, batch, count)
        if self.config.readout == "sum":
            return total
        sizes = degree(batch, count, h.dtype).unsqueeze(1)
        return torch.cat([total / sizes, total / self.typical_size], dim=1)

    def embed(self, cards: Cards) -> Tensor:
        vectors = self.phi(self.card_vectors(cards))
        pooled = pyg.global_mean_pool(vectors, cards.owner, cards.multiplier.shape[0])
        pooled = pooled * cards.multiplier.unsqueeze(1)
        return pooled.view(-1, pooled.shape[1] * (1 + self.config.join_graph))

    def forward(self, cards: Cards) -> Tensor:
        h = self.rho(self.embed(cards))
        return self.output(nn.functional.dropout(h, self.config.head_dropout, self.training))
