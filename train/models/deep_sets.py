"""Deep Sets over a graph's cards."""

from decimal import Decimal
from itertools import pairwise

import numpy as np
from torch import Tensor, nn

from pipeline.cards.size import CardSize
from pipeline.errors import KdeckError
from pipeline.graphs import Array
from train.config import ModelConfig
from train.data.sparse import SparseMatrix

MAX_POOLING_FACTOR = 10**6


def hidden_layers(inputs: int, width: int, count: int) -> tuple[nn.Sequential, int]:
    """`count` linear layers with ReLUs, and the width that comes out."""
    widths = [inputs] + [width] * count
    layers = [module for a, b in pairwise(widths) for module in (nn.Linear(a, b), nn.ReLU())]
    return nn.Sequential(*layers), widths[-1]


class DeepSets(nn.Module):
    """rho(mean over cards of phi(card)) (Zaheer et al. 2017).

    The paper's scaled sum, |deck| / |sample| · Σ phi(card), is the mean times the deck's size.
    """

    def __init__(
        self,
        inputs: int,
        width: int,
        outputs: int,
        phi_layers: int,
        rho_layers: int,
        dropout: float = 0,
        sets: int = 1,
    ) -> None:
        """Each graph has `sets` sets of cards, which are pooled apart and then joined."""
        super().__init__()
        self.phi, pooled = hidden_layers(inputs, width, phi_layers)
        self.pooled_width = pooled * sets
        self.rho, last = hidden_layers(self.pooled_width, width, rho_layers)
        self.dropout = nn.Dropout(dropout)
        self.output = nn.Linear(last, outputs)

    @classmethod
    def of(cls, config: ModelConfig, inputs: int, outputs: int) -> "DeepSets":
        layers = config.phi_layers, config.rho_layers
        return cls(
            inputs, config.width, outputs, *layers, config.head_dropout, 1 + config.join_graph
        )

    def pool(
        self,
        cards: Tensor,
        pooling: SparseMatrix,
        deck_sizes: Tensor | None = None,
        sets: int | None = None,
    ) -> Tensor:
        """Rows of `pooling` after the first `sets` are padding."""
        pooled = pooling.mean(self.phi(cards))[:sets]
        if deck_sizes is not None:
            pooled = pooled * deck_sizes.to(pooled.dtype).unsqueeze(1)
        return pooled.view(-1, self.pooled_width)

    def forward(self, pooled: Tensor) -> Tensor:
        return self.output(self.dropout(self.rho(pooled)))


def check_pooling_factor(k: CardSize, n: int, cards: int | None) -> None:
    sampled = k.cards_dealt(n, cards)
    if k.deck_size(n) > MAX_POOLING_FACTOR * sampled:
        raise KdeckError(
            f"the scaled sum would multiply {sampled} cards of a graph on {n} vertices by "
            f"{Decimal(k.deck_size(n)) / sampled:.3g}, past the limit of {MAX_POOLING_FACTOR:,}. "
            "Use model.pooling=mean"
        )


def deck_sizes(k: CardSize, vertex_counts: Array, card_counts: Array, join_graph: bool) -> Array:
    """The scaled sum's multiplier for each pooled row."""
    sizes = np.ones((len(vertex_counts), 1 + join_graph))
    for graph, (n, cards) in enumerate(
        zip(vertex_counts.tolist(), card_counts.tolist(), strict=True)
    ):
        check_pooling_factor(k, n, cards)
        sizes[graph, 0] = k.deck_size(n)
    return sizes.ravel()
