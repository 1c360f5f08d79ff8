"""tests/format1 was written by the first release. Never regenerate it: later code must read it."""

import json
import shutil

import pytest

from pipeline import open_cache
from tests.helpers import ROOT, TINY, snapshot
from train import load_run

STORED = ROOT / "tests/format1"


def test_the_stored_cache_opens_whole_and_trains(run_pipeline, run_train):
    shutil.copytree(STORED / "shards", "shards")
    run_pipeline("verify")
    dataset = open_cache()
    assert (len(dataset), dataset.labels.rejected_rows) == (12, 1)
    assert dataset.read_split().tolist() == [0, 0, 1, 2] * 3
    ethanol = dataset.graph(0)
    assert (sorted(ethanol.x[:, 0].tolist()), ethanol.num_edges, ethanol.y.item()) == (
        [5, 5, 7],
        4,
        0.5,
    )
    assert [card.num_nodes for card in dataset.cards(3, "n-2")] == [5, 5, 5]
    assert json.loads(run_train(TINY).stdout)["k"] == "n-2"


def test_the_stored_run_predicts_what_it_did(run_train):
    expected = json.loads((STORED / "predictions.json").read_text())
    predicted = load_run(STORED / "run").predict(STORED / "molecules.csv")["pred_y"]
    assert predicted.to_pylist() == pytest.approx(expected, abs=1e-6)
    assert "| molecules |" in run_train(f"report {STORED}/run").stdout


def test_the_stored_run_is_known_as_the_same_run_by_its_own_config(run_train):
    for name in ("shards", "run"):
        shutil.copytree(STORED / name, name)
    before = snapshot("run")
    assert "already finished" in run_train("--config run/config.yaml --out run").stderr
    assert (
        "another run" in run_train("--config run/config.yaml --seed 1 --out run", fails=True).stderr
    )
    assert before.items() <= snapshot("run").items()
