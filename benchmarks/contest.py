"""kdeck and PyG set up for the same work: the same graphs, cards, model and threads."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from benchmarks.measure import Bench
from benchmarks.pyg_cards import batch_on_the_fly, vertex_masks, whole_graphs
from benchmarks.pyg_model import PygModel
from pipeline.build import build
from pipeline.graphs import Array
from pipeline.sources.options import SourceOptions
from train.config_files import parse_assignments, read_layers, resolve
from train.data.loader import Deal
from train.data.stream import Stream
from train.trainer import Trainer

OGB_GIN = "configs/paper/ogb-gin.yaml"


class Contest:
    """The deck stores exactly `cards` a graph and every step takes them all, on both sides."""

    def __init__(
        self,
        bench: Bench,
        source: Path,
        config: str,
        cards: int,
        settings: Sequence[str] = (),
        k: str = "n-1",
    ) -> None:
        cache = bench.scratch / f"cards-{cards}"
        dataset = build(SourceOptions(dataset=str(source)), cache, ks=[k], cards=cards)
        fixed = [f"dataset={dataset.name}", f"k={k}", f"runtime.threads={bench.threads}"]
        every_card = ["train.cards=null", "train.eval_cards=null", "runtime.device=cpu"]
        changes = parse_assignments([*fixed, *every_card, *settings])
        self.config = resolve([*read_layers(Path(config)), changes])
        self.trainer = Trainer(Stream(dataset, self.config))
        self.examples, self.order = next(self.trainer.stream.epoch(0))

    def rows(self, number: int, size: int) -> Array:
        """The batch with this number, in a shuffled epoch."""
        return self.order.take(range(number * size, (number + 1) * size), mode="wrap")

    def deal(self, training: bool) -> Deal:
        return Deal.for_training(None, 0, 0) if training else Deal.for_evaluation(None)

    def pyg_inputs(self, rows: Array) -> tuple[list[Any], list[Tensor]]:
        """What a PyG dataset would hold in memory: whole graphs, and the cards' vertex sets."""
        graphs, deck, _ = self.examples.take(rows)
        sizes = graphs.vertex_counts.tolist()
        return whole_graphs(graphs), [vertex_masks(deck, i, n) for i, n in enumerate(sizes)]

    def ready_made(self, rows: Array) -> tuple[Any, Tensor, Tensor]:
        targets = torch.from_numpy(self.examples.targets[rows])
        return *batch_on_the_fly(*self.pyg_inputs(rows)), targets

    @cached_property
    def pyg_model(self) -> PygModel:
        cards = self.ready_made(self.rows(0, 32))[0]
        histogram = cards.edge_index[1].bincount(minlength=cards.num_nodes).bincount()
        stream = self.trainer.stream
        return PygModel(
            self.config.model, stream.dataset.graphs.features, stream.task.outputs, histogram
        )

    @cached_property
    def pyg_optimiser(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.pyg_model.parameters(), self.config.train.lr, fused=True)

    def pyg_step(self, model: Any, cards: Any, owner: Tensor, targets: Tensor) -> None:
        self.pyg_optimiser.zero_grad()
        loss = self.trainer.objective.summed_loss(self.trainer.model, model(cards, owner), targets)
        (loss / targets.numel()).backward()
        self.pyg_optimiser.step()

    def our_step(self, rows: Array) -> None:
        """Assembles the batch too, with no chance to do so ahead."""
        window = self.examples, rows
        for piece in self.trainer.loader.pieces([window], len(rows), self.deal(training=True)):
            self.trainer.learn(piece, self.config.train.lr)
