"""One trained model, applied to graphs in memory."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from pipeline.cards.sample import sample_deck
from pipeline.errors import CacheError
from pipeline.graphs import Array, Graphs
from pipeline.store.reader import Examples
from train.checkpoint import read_tensors
from train.config_files import resolve
from train.data.loader import Deal, Loader
from train.device import set_up_device
from train.models import make_model
from train.run_folder import WEIGHTS, RunFolder


class Trained:
    """Cards are sampled as the training cache's were, so a graph gets what evaluation gave it.

    It runs in float64: in float32, rounding depends on what else is in the batch.
    """

    def __init__(self, run: RunFolder, device: str) -> None:
        self.run, self.record, self.config = run, run.read_record(), run.read_config()
        where = set_up_device(
            self.config.runtime.model_copy(update={"device": device, "threads": None})
        )
        self.model = make_model(self.config, self.record.features, self.record.task.outputs)
        try:
            self.model.load_state_dict(read_tensors(run.path / WEIGHTS)[0])
        except (RuntimeError, KeyError) as error:
            raise CacheError(f"{run.path / WEIGHTS} does not fit the run's config.yaml") from error
        self.model.to(where, torch.float64).eval()
        self.loader = Loader(
            self.model.collate, where, resolve([]).train.vertex_budget
        ).for_scoring()

    def predict(self, graphs: Graphs, cards: int | None = None) -> Array:
        """[graphs, outputs]: values in the targets' own units, or probabilities."""
        finishers: dict[str, Callable[[Tensor], Tensor]] = {
            "regression": self.model.in_target_units,
            "binary": torch.sigmoid,
            "multiclass": lambda logits: logits.softmax(dim=1),
        }
        finish = finishers[self.record.task.kind]
        return self._apply(lambda inputs: finish(self.model(inputs)), graphs, cards)

    def embed(self, graphs: Graphs) -> Array:
        return self._apply(self.model.embed, graphs, None).astype(np.float32)

    @torch.no_grad()
    def _apply(self, function: Callable[[Any], Tensor], graphs: Graphs, cards: int | None) -> Array:
        train = self.config.train
        deck = sample_deck(
            graphs, self.config.card_size, cards or self.record.cards, self.record.deck_seed
        )
        window = (
            Examples(graphs, deck, np.empty((graphs.size, 0), np.float32)),
            np.arange(graphs.size),
        )
        deal = Deal.for_evaluation(cards or train.eval_cards)
        pieces = self.loader.pieces([window], train.eval_batch_size, deal)
        return torch.cat([function(piece.inputs) for piece in pieces]).cpu().numpy()
