"""The Graph Isomorphism Network and its weaker relatives."""

import torch
from torch import Tensor, nn

from pipeline import schema
from train.config import ModelConfig
from train.data.batch import CardBatch, Layer
from train.models.conv import Conv
from train.models.linear import Linear
from train.models.norm import WeightedBatchNorm


class GinConv(Conv):
    """Xu, Hu, Leskovec and Jegelka 2019, with edge features as in Hu et al. 2020:

        h_v = MLP((1 + ε) h_v + Σ_u ReLU(h_u + e_uv))

    With the mean or the maximum in place of the sum, and one layer in place of the MLP, it is the
    paper's GCN-like or GraphSAGE-like variant.
    """

    epsilon: Tensor

    def __init__(self, config: ModelConfig, edges: schema.Features) -> None:
        super().__init__(config, edges)
        gin, width = config.gin, config.width
        self.aggregation = gin.aggregation
        self.epsilon = nn.Parameter(torch.zeros(1), requires_grad=gin.learn_epsilon)
        inner = width * gin.expansion if gin.mlp_layers == 2 else width
        self.hidden = Linear(width, inner) if gin.mlp_layers == 2 else None
        self.norm = WeightedBatchNorm(inner) if gin.mlp_layers == 2 else None
        self.output = Linear(inner, width)

    @property
    def last_linear(self) -> nn.Linear:
        return self.output

    def forward(self, h: Tensor, layer: Layer, batch: CardBatch) -> Tensor:
        messages, incoming = self.messages(h, layer, batch), layer.incoming
        aggregate = {"sum": incoming.__matmul__, "mean": incoming.mean, "max": incoming.max}
        h = aggregate[self.aggregation](messages).add_(layer.own @ (h * (1 + self.epsilon)))
        return self.norm(h, self.hidden, layer.after.census, relu=True) if self.norm else h
