"""What the message-passing layers have in common."""

from typing import ClassVar

from torch import Tensor, nn

from pipeline import schema
from train.config import ModelConfig
from train.data.batch import CardBatch, Layer
from train.data.sparse import GatheredSum
from train.models.encoder import FeatureEncoder


class Conv(nn.Module):
    """A layer from the rows of one round's classes to those of the next: `conv(h, layer, batch)`.

    It stops short of its `last_linear` map, which the batch norm that follows applies. If it has
    none, it returns a fresh tensor that its own backward pass does not read.
    """

    #: Whether a message depends on its sender's degree, which colours must then include.
    reads_neighbour_degrees: ClassVar[bool] = False

    def __init__(self, config: ModelConfig, edges: schema.Features, edge_width: int = 0) -> None:
        super().__init__()
        self.edge_encoder = (
            FeatureEncoder(edges, edge_width or config.width) if edges.columns else None
        )

    @property
    def last_linear(self) -> nn.Linear | None:
        return None

    def messages(self, h: Tensor, layer: Layer, batch: CardBatch) -> Tensor:
        """ReLU(h_u + e_uv) for each distinct message, or h_u where edges have no features."""
        if self.edge_encoder is None:
            return h
        return GatheredSum.apply(
            layer.source, h, layer.edge, self.edge_encoder(batch.edges)
        ).relu_()
