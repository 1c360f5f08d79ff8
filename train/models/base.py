"""What training needs from any model."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

from pipeline.cards.size import CardSize
from pipeline.graphs import Array
from pipeline.schema import Schema
from pipeline.store.reader import Examples
from train.config import ModelConfig
from train.data.batch import Move
from train.data.loader import Deal
from train.data.shapes import Shapes
from train.data.stream import Stream
from train.models.deep_sets import DeepSets
from train.models.encoder import FeatureEncoder

_GRAPHS_FOR_CATEGORIES = 4096


class GraphModel(nn.Module, ABC):
    """Maps what `collate` made to [graphs, outputs]: logits, or standardised targets."""

    deep_sets: DeepSets
    target_mean: Tensor
    target_scale: Tensor

    def __init__(self, config: ModelConfig, k: CardSize, schema: Schema, outputs: int) -> None:
        super().__init__()
        self.config, self.k = config, k
        self.register_buffer("target_mean", torch.zeros(outputs))
        self.register_buffer("target_scale", torch.ones(outputs))

    @abstractmethod
    def collate(self, examples: Examples, rows: Array, deal: Deal, move: Move) -> Any:
        """The inputs for the graphs at `rows`. Runs on a prefetch thread."""

    @abstractmethod
    def embed(self, inputs: Any) -> Tensor:
        """One vector a graph: what rho is given."""

    def forward(self, inputs: Any) -> Tensor:
        return self.deep_sets(self.embed(inputs))

    def shapes(self, examples: Examples, batches: Iterable[Array], deal: Deal) -> Shapes | None:
        """The shapes to pad batches like these to, if this model can pad."""
        return None

    def check_size(self, n: int) -> None:
        """Refuse, with the cost, a graph on n vertices if it is too large for this model."""

    def prepare(self, stream: Stream) -> None:
        """Take from the training cards whatever is counted and not learned."""
        if self.config.blank_unseen:
            examples, rows = stream.sample(_GRAPHS_FOR_CATEGORIES)
            graphs = examples.take(rows).graphs
            for name, module in self.named_modules():
                if isinstance(module, FeatureEncoder):
                    on_edges = name.endswith("edge_encoder")
                    module.keep_only(graphs.edge_codes if on_edges else graphs.vertex_codes)

    def in_target_units(self, outputs: Tensor) -> Tensor:
        return outputs * self.target_scale + self.target_mean
