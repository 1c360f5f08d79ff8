"""Principal Neighbourhood Aggregation."""

import torch
from torch import Tensor, nn

from pipeline import schema
from train.config import ModelConfig
from train.data.batch import CardBatch, Layer
from train.data.sparse import GatheredSum
from train.models.conv import Conv
from train.models.linear import Linear

_AGGREGATORS, _SCALERS = 4, 3
_SMALLEST_VARIANCE = 1e-5  # below this the deviation counts as zero, as in PyG


class PnaConv(Conv):
    """Corso et al. 2020, as PyG's `PNAConv` with `divide_input`. In each tower,

        m_uv = A h_v + B h_u + C e_uv + b
        h_v = U [h_v, scalers(degree) ⊗ (mean, min, max, std)_u m_uv]

    and a linear layer mixes the towers. A h_v is the same for all of v's messages, so it moves
    outside the aggregators, and a message is shared by every class that receives it.
    """

    mean_log_degree: Tensor

    def __init__(self, config: ModelConfig, edges: schema.Features) -> None:
        towers = config.pna.towers
        part = config.width // towers
        super().__init__(config, edges, edge_width=part)

        def uniform(fan_in: int, *shape: int) -> nn.Parameter:
            return nn.Parameter(torch.empty(shape).uniform_(-(fan_in**-0.5), fan_in**-0.5))

        message_in = part * (3 if edges.columns else 2)
        update_in = part * (1 + _AGGREGATORS * _SCALERS)
        self.target_weight = uniform(message_in, towers, part, part)
        self.source_weight = uniform(message_in, towers, part, part)
        self.edge_weight = uniform(message_in, part, config.width) if edges.columns else None
        self.message_bias = uniform(message_in, config.width)
        self.own_weight = uniform(update_in, towers, part, part)
        self.update_weight = uniform(update_in, towers, _AGGREGATORS * part, _SCALERS * part)
        self.update_bias = uniform(update_in, config.width)
        self.mix = Linear(config.width, config.width)
        self.register_buffer("mean_log_degree", torch.ones(1))

    @property
    def last_linear(self) -> nn.Linear:
        return self.mix

    def forward(self, h: Tensor, layer: Layer, batch: CardBatch) -> Tensor:
        messages = (h @ torch.block_diag(*self.source_weight)).to(h.dtype)
        if self.edge_encoder is not None:
            edges = (self.edge_encoder(batch.edges) @ self.edge_weight).to(h.dtype)
            messages = GatheredSum.apply(layer.source, messages, layer.edge, edges)
        degrees = layer.incoming.row_lengths(h)
        offset = layer.own @ _by_tower(h, self.target_weight, self.message_bias)
        aggregates = _aggregate(messages, offset * (degrees > 0), layer)

        # Scaling the product, and not its 4 times wider input, saves most of the memory traffic.
        towers, part, _ = self.own_weight.shape
        by_tower = torch.cat([a.view(-1, towers, part).transpose(0, 1) for a in aggregates], dim=2)
        same, amplified, attenuated = torch.bmm(by_tower, self.update_weight).split(part, dim=2)
        amplify = degrees.log1p() / self.mean_log_degree
        attenuate = self.mean_log_degree / degrees.clamp(min=1).log1p()
        update = same.addcmul(amplified, amplify).addcmul_(attenuated, attenuate)
        own = layer.own @ _by_tower(h, self.own_weight, self.update_bias)
        return own.add_(update.transpose(0, 1).flatten(1))


def _by_tower(h: Tensor, weights: Tensor, bias: Tensor) -> Tensor:
    return torch.addmm(bias, h, torch.block_diag(*weights)).to(h.dtype)


def _aggregate(messages: Tensor, offset: Tensor, layer: Layer) -> tuple[Tensor, ...]:
    mean = layer.incoming.mean(messages)
    variance = layer.incoming.mean(messages.square()) - mean.square()
    deviation = variance.clamp(min=_SMALLEST_VARIANCE).sqrt() * (variance > _SMALLEST_VARIANCE)
    least, most = -layer.incoming.max(-messages), layer.incoming.max(messages)
    return mean + offset, least + offset, most + offset, deviation
