"""A GNN from a batch of cards to one vector a card."""

import torch
from torch import Tensor, nn

from pipeline.schema import Schema
from train.config import ModelConfig
from train.data.batch import CardBatch, Classes
from train.models.conv import Conv
from train.models.dropout import dropout
from train.models.encoder import FeatureEncoder
from train.models.gcn import GcnConv
from train.models.gin import GinConv
from train.models.norm import WeightedBatchNorm
from train.models.pna import PnaConv

CONVS: dict[str, type[Conv]] = {"gin": GinConv, "gcn": GcnConv, "pna": PnaConv}


class Backbone(nn.Module):
    """Each layer is a convolution, batch norm, ReLU and dropout, on one row a colour class."""

    #: The training graphs' mean vertex count, which keeps a sum near the scale of a mean.
    typical_size: Tensor

    def __init__(self, config: ModelConfig, schema: Schema) -> None:
        super().__init__()
        self.config = config
        self.encoder = FeatureEncoder(schema.vertex, config.width)
        conv = CONVS[config.backbone]
        self.convs = nn.ModuleList(conv(config, schema.edge) for _ in range(config.layers))
        self.norms = nn.ModuleList(WeightedBatchNorm(config.width) for _ in range(config.layers))
        self.mark = nn.Parameter(torch.randn(config.width)) if config.left_out == "mark" else None
        concatenated = config.layers + 1 if config.jumping_knowledge == "concat" else 1
        self.width = config.width * concatenated
        if config.readout == "mean_and_sum":
            self.width *= 2
            self.register_buffer("typical_size", torch.ones(()))

    def forward(self, batch: CardBatch) -> Tensor:
        config = self.config
        read_all = config.jumping_knowledge != "last"
        h = self.encoder(batch.vertices)
        if self.mark is not None:
            h = h + batch.marks.unsqueeze(1) * self.mark
        readouts = [self._readout(h, batch.first)] if read_all else []
        reduced = self.training and config.precision == "bfloat16"
        for conv, norm, layer in zip(self.convs, self.norms, batch.layers, strict=True):
            last = layer is batch.layers[-1]
            relu = config.last_activation or not last
            with torch.autocast(h.device.type, torch.bfloat16, reduced, cache_enabled=False):
                update = conv(h, layer, batch)
                # If all that is left is affine, it can run on cards, which are fewer than classes.
                early = not (relu or norm.training or config.residual) and config.readout == "mean"
                if early:
                    update = self._readout(update, layer.after)
                update = norm(update, conv.last_linear, layer.after.census, relu)
            update = dropout(update, config.dropout, self.training)
            h = (layer.own @ h).add_(update) if config.residual else update
            if read_all or last:
                readouts.append(h if early else self._readout(h, layer.after))
        if config.jumping_knowledge == "concat":
            return torch.cat(readouts, dim=1)
        return sum(readouts[1:], readouts[0])

    def _readout(self, h: Tensor, classes: Classes) -> Tensor:
        if self.config.readout == "mean":
            return classes.readout.mean(h)
        total = classes.readout @ h
        if self.config.readout == "sum":
            return total
        sizes = classes.readout.row_lengths(h).clamp(min=1)
        return torch.cat([total / sizes, total / self.typical_size], dim=1)
