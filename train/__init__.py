"""Cache in, model out: stream decks, train k-Reconstruction GNNs and use them."""

from typing import TYPE_CHECKING

from pipeline.lazy import lazy_exports

if TYPE_CHECKING:
    from train.api import load_run, train_model
    from train.inference.predictor import Predictor
    from train.pyg import OverCards, pyg_batches

__all__ = ["OverCards", "Predictor", "load_run", "pyg_batches", "train_model"]
__getattr__ = lazy_exports(
    __name__,
    {
        "load_run": "api",
        "train_model": "api",
        "Predictor": "inference.predictor",
        "OverCards": "pyg",
        "pyg_batches": "pyg",
    },
)
