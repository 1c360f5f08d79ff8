"""kdeck and PyG set up for the same work: the same graphs, cards, model and threads."""

from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor

from benchmarks.inputs import stored
from benchmarks.measure import Bench
from benchmarks.pyg_model import Cards, PygModel
from pipeline.cards.sample import sample_deck
from pipeline.cards.size import CardSize
from pipeline.graphs import Array, Graphs
from pipeline.pyg import cards_as_batch
from train.checkpoint import Progress
from train.config_files import parse_assignments, read_layers, resolve
from train.data.stream import Stream
from train.run_folder import RunFolder
from train.trainer import Trainer

RECIPES = {
    "OGB's GIN": "configs/paper/ogb-gin.yaml",
    "OGB's GCN": "configs/paper/ogb-gcn.yaml",
    "PNA": "configs/paper/ogb-pna.yaml",
    "default recipe": "configs/default.yaml",
}
Ready = tuple[Cards, Tensor]


class Case(NamedTuple):
    graphs: str
    recipe: str
    cards: int
    k: str = "n-1"

    def __str__(self) -> str:
        return f"{self.graphs}, {self.recipe}, " + (
            "no cards" if self.k == "n" else f"{self.cards} cards"
        )


def whole_graphs(graphs: Graphs) -> list[Any]:
    """Each graph as a `Data` with nothing that a PyG dataset would not hold."""
    items = cards_as_batch(graphs, sample_deck(graphs, CardSize.parse("n"), 1)).to_data_list()
    for data in items:
        del data.vertex, data.graph
        if "x" in data:
            del data.num_nodes
    return items


class Contest:
    """The deck stores exactly `case.cards` a graph and every step takes them all, on both sides."""

    def __init__(self, bench: Bench, case: Case, settings: Sequence[str] = ()) -> None:
        dataset = stored(bench, case.graphs, case.k, case.cards)
        fixed = [f"dataset={dataset.name}", f"k={case.k}", f"runtime.threads={bench.threads}"]
        every_card = ["train.cards=null", "train.eval_cards=null"]
        runtime = ["runtime.device=cpu", "runtime.checkpoint_seconds=1e9"]
        changes = parse_assignments([*fixed, *every_card, *runtime, *settings])
        self.config = resolve([*read_layers(Path(RECIPES[case.recipe])), changes])
        self.trainer = Trainer(Stream(dataset, self.config))
        self.examples = next(self.trainer.stream.epoch(0))[0]
        self._run = RunFolder(bench.scratch)

    def batches(self, epoch: int) -> list[Array]:
        """The rows of each of the epoch's steps."""
        rows, size = next(self.trainer.stream.epoch(epoch))[1], self.config.train.batch_size
        return [rows[start : start + size] for start in range(0, len(rows), size)]

    def our_epoch(self, epoch: int) -> None:
        """Just as `python -m train` runs it, with drawing and assembling the batches."""
        self.trainer.progress = Progress(epoch)
        self.trainer.train_epoch(self._run)

    def pyg_inputs(self, rows: Array) -> tuple[list[Any], list[Tensor]]:
        """What a PyG dataset would hold in memory: whole graphs, and the cards' vertex sets."""
        graphs, deck, _ = self.examples.take(rows)
        sizes = graphs.vertex_counts.tolist()
        return whole_graphs(graphs), [
            torch.from_numpy(deck.masks(i, n)) for i, n in enumerate(sizes)
        ]

    def ready_made(self, rows: Array) -> Ready:
        """A finished batch, already on the device."""
        graphs, deck, targets = self.examples.take(rows)
        cards, device = cards_as_batch(graphs, deck), self.trainer.device
        return Cards.of(cards, cards.graph).to(device), torch.from_numpy(targets).to(device)

    @cached_property
    def pyg_model(self) -> PygModel:
        cards = self.ready_made(self.batches(0)[0])[0]
        histogram = cards.edge_index[1].bincount(minlength=len(cards.batch)).bincount().cpu()
        stream = self.trainer.stream
        features = stream.dataset.graphs.features
        model = PygModel(self.config.model, features, stream.task.outputs, histogram)
        return model.to(self.trainer.device)

    @cached_property
    def pyg_compiled(self) -> Callable[[Cards], Tensor]:
        torch.compiler.reset()  # or earlier contests use up its limit of recompilations
        return torch.compile(self.pyg_model, dynamic=True)

    @cached_property
    def pyg_optimiser(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.pyg_model.parameters(), self.config.train.lr, fused=True)

    def pyg_step(self, model: Callable[[Cards], Tensor], cards: Cards, targets: Tensor) -> None:
        self.pyg_optimiser.zero_grad()
        loss = self.trainer.objective.summed_loss(self.trainer.model, model(cards), targets)
        (loss / targets.numel()).backward()
        self.pyg_optimiser.step()
