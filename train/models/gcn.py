"""The Graph Convolutional Network."""

import torch
from torch import Tensor, nn

from pipeline import schema
from train.config import ModelConfig
from train.data.batch import CardBatch, Layer
from train.models.conv import Conv
from train.models.linear import Linear


class GcnConv(Conv):
    """Kipf and Welling 2017, where d is the degree within the card, plus one:

        h_v = W h_v / d_v + Σ_u W h_u / √(d_u d_v)

    With edge features it takes OGB's form: x = W h + b, a message is ReLU(x_u + e_uv), and the
    vertex's own term is ReLU(x_v + root).
    """

    reads_neighbour_degrees = True

    def __init__(self, config: ModelConfig, edges: schema.Features) -> None:
        super().__init__(config, edges)
        # Without edge features, the batch norm that follows would cancel a bias.
        self.linear = Linear(config.width, config.width, bias=edges.columns > 0)
        self.root = nn.Parameter(torch.randn(1, config.width)) if edges.columns else None

    def forward(self, h: Tensor, layer: Layer, batch: CardBatch) -> Tensor:
        x = self.linear(h).to(h.dtype)
        scale = (layer.before.degrees + 1).to(x.dtype).rsqrt().unsqueeze(1)
        if self.root is None:
            own = messages = x * scale
        else:
            own = (x + self.root).relu_() * scale
            messages = self.messages(x, layer, batch) * (layer.source @ scale)
        return (layer.incoming @ messages).add_(layer.own @ own).mul_(layer.own @ scale)
