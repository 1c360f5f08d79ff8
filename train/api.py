"""Train and load runs from Python. See docs/python.md."""

from pathlib import Path
from typing import Any

from pipeline.store.reader import Cache
from train.config_files import read_layers
from train.experiment import choose_config, train_run
from train.inference.predictor import Predictor


def train_model(
    cache: str | Path = "shards",
    config: str | Path | None = None,
    out: str | Path | None = None,
    **settings: Any,
) -> Predictor:
    """What `python -m train` does. `settings` are a config's keys, as in `train={"epochs": 5}`."""
    store = Cache(cache)
    chosen = choose_config(store, read_layers(Path(config)) if config else [], settings)
    return load_run(train_run(store, chosen, Path(out) if out else None).path)


def load_run(*folders: str | Path, device: str = "auto") -> Predictor:
    """One run, or several as an ensemble. A folder of runs stands for all of them."""
    return Predictor([Path(folder) for folder in folders], device)
