import re
from pathlib import Path

import pytest

from pipeline.errors import KdeckError
from tests.helpers import ROOT, config_with
from train.config_files import read_layers, resolve


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("train.learning_rate=1", "train.learning_rate: unknown key"),
        ("modle.width=1", "modle: unknown key"),
        ("model.dropout=1.5", "model.dropout: Input should be less than 1"),
        ("model.layers=many", "model.layers: Input should be a valid integer"),
        ("train.lr=.nan", "train.lr"),
        ("k=n+1", "use n-1"),
        ("fold=2", "no fold 2"),
        ("train.lr", "expected key=value"),
        ("when={dataset=other: {train: {epoch: 1}}}", "train.epoch: unknown key"),
        ("when={csl: {}}", "`when` should map"),
    ],
)
def test_bad_settings_are_named(assignment, message):
    with pytest.raises(KdeckError, match=re.escape(message)):
        config_with(assignment)


def test_later_layers_win_over_earlier_conditions():
    Path("a.yaml").write_text("train: {lr: 1e-4, epochs: 3}\nwhen: {k=n: {train: {epochs: 4}}}")
    Path("b.yaml").write_text("extends: a.yaml\ndataset: csl")
    layers = read_layers(Path("b.yaml"))
    assert (resolve(layers).train.lr, resolve(layers).train.epochs) == (1e-4, 3)
    assert resolve([*layers, {"k": "n"}]).train.epochs == 4
    assert resolve([*layers, {"k": "n", "train": {"epochs": 5}}]).train.epochs == 5


@pytest.mark.parametrize("path", sorted(ROOT.glob("configs/paper/*.yaml")), ids=lambda p: p.name)
def test_shipped_configs_resolve_from_any_folder(path):
    config = resolve(read_layers(path.relative_to(ROOT)))
    assert path.stem in ("base", "pna") or config.train.schedule != "one_cycle"
