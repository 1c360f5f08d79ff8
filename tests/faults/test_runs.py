"""Training that is killed, diverges or meets another run."""

import signal
import subprocess
import sys
import time
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
import torch

from pipeline import build_cache
from tests.helpers import TINY, snapshot
from train import load_run
from train.models.reconstruction_gnn import ReconstructionGnn
from train.run_folder import RunFolder
from train.trainer import Trainer

LINE = f"{TINY} --epochs 3 --set runtime.checkpoint_seconds=0 --set runtime.threads=1"


@pytest.fixture(autouse=True)
def built(toy, run_pipeline):
    run_pipeline("build-deck --dataset ogbg-molhiv --k n-1")


def outcome(folder):
    history = [
        [row[key] for key in ("train_loss", "valid_loss")]
        for row in RunFolder(folder).read_history()
    ]
    return history, *(
        Path(folder, name).read_bytes() for name in ("weights.safetensors", "metrics.json")
    )


def fail_at_call(monkeypatch, owner, name, number, fail):
    original, calls = getattr(owner, name), []

    def patched(self, *arguments):
        calls.append(None)
        if len(calls) == number:
            fail(self)
        return original(self, *arguments)

    monkeypatch.setattr(owner, name, patched)


def interrupt(_):
    raise KeyboardInterrupt


@pytest.mark.parametrize("step", [2, 6, 8, 15])
@pytest.mark.parametrize(
    "option", ["", "--set train.memory_gb=0.00002 --set train.vertex_budget=150"]
)
def test_interrupted_training_resumes_to_the_same_weights(run_train, monkeypatch, step, option):
    run_train(f"{LINE} {option} --out unbroken")
    with monkeypatch.context() as patch:
        fail_at_call(patch, Trainer, "_step", step, interrupt)
        run_train(f"{LINE} {option} --out resumed", fails=True)
    resumed = run_train(f"{LINE} {option} --out resumed")
    assert f"Resuming at epoch {(step - 1) // 5 + 1}, step {(step - 1) % 5}" in resumed.stderr
    assert outcome("resumed") == outcome("unbroken")


def test_killed_training_resumes_to_the_same_weights(run_train):
    line = f"{LINE} --epochs 12"
    process = subprocess.Popen([sys.executable, "-m", "train", *line.split(), "--out", "killed"])
    while not Path("killed/history.csv").exists():
        assert process.poll() is None
        time.sleep(0.005)
    assert "another process is training" in run_train(f"{line} --out killed", fails=True).stderr
    process.send_signal(signal.SIGKILL)
    assert process.wait() == -signal.SIGKILL
    assert "Resuming" in run_train(f"{line} --out killed").stderr
    run_train(f"{line} --out unbroken")
    assert outcome("killed") == outcome("unbroken")
    assert snapshot("killed").keys() == snapshot("unbroken").keys()


def test_a_non_finite_loss_stops_with_the_cause_and_keeps_the_best_weights(run_train, monkeypatch):
    def poison(trainer):
        trainer.model.deep_sets.output.bias.data.fill_(torch.nan)

    fail_at_call(monkeypatch, Trainer, "_step", 8, poison)
    message = run_train(f"{TINY} --out run", fails=True).stderr
    assert (
        "loss is not finite (nan) in epoch 2" in message
        and "weights of epoch 1 are kept" in message
    )
    assert np.isfinite(load_run("run").predict("data/ogbg_molhiv")["pred_task0"]).all()


def test_an_error_in_a_prefetch_thread_reaches_the_user(run_train, monkeypatch):
    def fail(_):
        raise OSError("the disk went away")

    fail_at_call(monkeypatch, ReconstructionGnn, "collate", 4, fail)
    assert "the disk went away" in run_train(TINY, fails=True).stderr


def test_a_finished_run_is_never_overwritten_unasked(run_train):
    run_train(f"{TINY} --out run")
    before = snapshot("run")
    assert "already finished" in run_train(f"{TINY} --out run").stderr
    assert "it with --overwrite" in run_train(f"{TINY} --out run --seed 1", fails=True).stderr
    assert snapshot("run") == before
    run_train(f"{TINY} --out run --seed 1 --overwrite")
    assert snapshot("run")["weights.safetensors"] != before["weights.safetensors"]


def test_large_graphs_train_and_too_many_cards_are_refused_at_once(run_train):
    graphs = [nx.cycle_graph(4000), nx.complete_graph(500), *map(nx.path_graph, range(2, 12))]
    options = {"labels": np.arange(12.0), "split": ["train"] * 8 + ["valid", "test"] * 2}
    build_cache(graphs, name="large", **options)
    run_train(f"{TINY} --epochs 1")
    build_cache(graphs, name="large", cards=None, **options)
    assert "hold 20,000,000 vertices" in run_train(f"{TINY} --out no", fails=True).stderr
    assert not Path("no").exists()


def test_overwrite_starts_again_from_a_damaged_checkpoint(run_train, monkeypatch):
    with monkeypatch.context() as patch:
        fail_at_call(patch, Trainer, "_step", 8, interrupt)
        run_train(f"{LINE} --out run", fails=True)
    Path("run/checkpoint.safetensors").write_bytes(b"cut")
    assert "Delete it to train from the start" in run_train(f"{LINE} --out run", fails=True).stderr
    assert "epoch 1/3" in run_train(f"{LINE} --out run --overwrite").stderr
