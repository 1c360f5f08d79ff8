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

    def __init__(self, config: ModelConfig, schema: Schema) -> None:
        super().__init__()
        self.config = config
        self.encoder = FeatureEncoder(schema.vertex, config.width)
        conv = CONVS[config.backbone]
        self.convs = nn.ModuleList(conv(config, schema.edge) for _ in range(config.layers))
        self.norms = nn.ModuleList(WeightedBatchNorm(config.width) for _ in range(config.layers))
        concatenated = config.layers + 1 if config.jumping_knowledge == "concat" else 1
        self.width = config.width * concatenated

    def forward(self, batch: CardBatch) -> Tensor:
        config = self.config
        read_all = config.jumping_knowledge != "last"
        h = self.encoder(batch.vertices)
        readouts = [self._readout(h, batch.first)] if read_all else []
        for conv, norm, layer in zip(self.convs, self.norms, batch.layers, strict=True):
            last = layer is batch.layers[-1]
            relu = config.last_activation or not last
            update = norm(conv(h, layer, batch), layer.after.sizes, batch.vertex_count, relu)
            update = dropout(update, config.dropout, self.training)
            h = (layer.own @ h).add_(update) if config.residual else update
            if read_all or last:
                readouts.append(self._readout(h, layer.after))
        if config.jumping_knowledge == "concat":
            return torch.cat(readouts, dim=1)
        return sum(readouts[1:], readouts[0])

    def _readout(self, h: Tensor, classes: Classes) -> Tensor:
        return classes.readout.mean(h) if self.config.readout == "mean" else classes.readout @ h
