import json
from pathlib import Path

import numpy as np
import pytest
import torch

from pipeline.store.reader import Cache
from tests.helpers import TINY, config_with, write_gzip, write_ogb
from train.checkpoint import read_tensors
from train.data.loader import Deal
from train.data.stream import Stream
from train.evaluation import Evaluator
from train.inference.trained import Trained
from train.run_folder import RunFolder
from train.schedule import patience
from train.trainer import Trainer


@pytest.fixture
def built(toy, run_pipeline):
    run_pipeline("build-deck --dataset ogbg-molhiv --k half --k n-1")


def test_the_plain_gin_is_at_chance_on_csl_and_cards_solve_it(run_pipeline, run_train):
    run_pipeline("build-deck --dataset csl --k n-1")
    assert json.loads(run_train("--k n --epochs 10").stdout)["test"] == pytest.approx(0.1)
    assert json.loads(run_train("").stdout)["test"] >= 0.95


def test_regression_learns_in_the_targets_own_units(run_pipeline, run_train):
    _, labels = write_ogb(Path("data/ogbg_molesol"), count=200, tasks=2, regression=True)
    rows = [",".join("" if np.isnan(y) else str(5000 + 100 * y) for y in row) for row in labels]
    write_gzip(Path("data/ogbg_molesol/raw/graph-label.csv.gz"), "\n".join(rows))
    run_pipeline("build-deck --dataset ogbg-molesol --k n-1")
    metrics = json.loads(
        run_train(
            "--epochs 30 --set train.batch_size=8 --set model.readout=sum --set model.layers=1"
        ).stdout
    )
    assert 1 < metrics["test"] < 0.4 * metrics["test_constant"]


@pytest.mark.parametrize("regression", [False, True])
def test_missing_labels_add_nothing_to_the_loss(run_pipeline, regression):
    name = "ogbg_molesol" if regression else "ogbg_moltox21"
    write_ogb(Path("data", name), tasks=3, regression=regression)
    run_pipeline(f"build-deck --dataset {name} --k n-1")
    config = config_with("train.standardise_targets=false")
    trainer = Trainer(Stream(Cache("shards").dataset(), config))
    outputs = torch.tensor([[0.5, -1, 2], [3, 1, -2]], requires_grad=True)
    targets = torch.tensor([[1, np.nan, 0], [np.nan, 0, 1]])
    known, functional = ~targets.isnan(), torch.nn.functional
    reference = functional.mse_loss if regression else functional.binary_cross_entropy_with_logits
    loss = trainer.objective.summed_loss(trainer.model, outputs, targets)
    torch.testing.assert_close(loss, reference(outputs[known], targets[known], reduction="sum"))
    loss.backward()
    assert torch.equal(outputs.grad != 0, known)


def test_the_epoch_is_chosen_on_validation_and_the_test_split_scored_once(
    built, run_train, monkeypatch
):
    scored, evaluate = [], Evaluator.evaluate

    def record(self, split):
        scored.append((split, {name: t.clone() for name, t in self.model.state_dict().items()}))
        return evaluate(self, split)

    monkeypatch.setattr(Evaluator, "evaluate", record)
    metrics = json.loads(run_train(f"{TINY} --epochs 8 --out run --set train.lr=0.1").stdout)
    history = RunFolder("run").read_history()
    assert [split for split, _ in scored] == ["valid"] * 8 + ["test"]
    assert metrics["valid"] == max(row["valid"] for row in history) > history[-1]["valid"]
    assert history[metrics["epoch"] - 1]["valid"] == metrics["valid"]
    chosen, saved = (
        scored[metrics["epoch"] - 1][1],
        read_tensors(Path("run/weights.safetensors"))[0],
    )
    torch.testing.assert_close(scored[-1][1], chosen, rtol=0, atol=0)
    torch.testing.assert_close(saved, chosen, rtol=0, atol=0)


def test_a_seed_fixes_the_weights_for_any_number_of_prefetch_threads(built, run_train):
    # 36 training graphs in fives leave a last batch of one.
    for out, option in (("a", ""), ("b", "--set runtime.prefetch_threads=3"), ("c", "--seed 1")):
        run_train(f"{TINY} --set train.batch_size=5 --out {out} {option}")
    a, b, c = (Path(out, "weights.safetensors").read_bytes() for out in "abc")
    assert a == b != c


def test_each_epoch_draws_other_cards(built):
    trainer = Trainer(Stream(Cache("shards").dataset(), config_with("model.dropout=0")))
    ((examples, rows),) = trainer.stream.in_order("train")

    def outputs(epoch):
        deal = Deal.for_training(2, 0, epoch)
        return trainer.model(next(trainer.loader.pieces([(examples, rows)], 36, deal)).inputs)

    assert torch.equal(outputs(0), outputs(0))
    assert not torch.allclose(outputs(0), outputs(1))


def test_dataset_and_k_come_from_flags_then_config_then_the_last_deck(
    built, run_pipeline, run_train
):
    run_pipeline("build-deck --dataset csl --k n-2 --no-remember")
    Path("mine.yaml").write_text("k: half")
    for line, dataset, k, origin in (
        ("", "ogbg-molhiv", "n-1", "the last build-deck"),
        ("--config mine.yaml", "ogbg-molhiv", "half", "the config"),
        ("--config mine.yaml --dataset csl --k n-2", "csl", "n-2", "the command line"),
    ):
        result = run_train(f"{TINY} {line}")
        assert f"k = {k} (from {origin})" in result.stderr
        assert json.loads(result.stdout)["run"] == f"runs/{dataset}-{k}-1"
    assert json.loads(run_train(TINY).stdout)["run"] == "runs/ogbg-molhiv-n-1-2"


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        (["train.steps_per_epoch=100"], 1 / (0.003 * 100 * 15)),
        (["train.steps_per_epoch=1"], 1.5),
        (["train.weight_decay=0"], 0),
    ],
)
def test_weight_decay_follows_the_length_of_an_epoch_unless_it_is_set(built, settings, expected):
    config = config_with("dataset=ogbg-molhiv", *settings)
    (group,) = Trainer(Stream(Cache("shards").dataset(), config)).optimiser.param_groups
    assert group["weight_decay"] == pytest.approx(expected)


def test_the_sum_readout_is_scaled_by_the_training_graphs_alone(built, toy):
    trainer = Trainer(Stream(Cache("shards").dataset(), config_with("dataset=ogbg-molhiv")))
    sizes = [len(graph) for row, graph in enumerate(toy[0]) if row % 5 < 3]
    assert float(trainer.model.backbone.typical_size) == pytest.approx(np.mean(sizes))


def test_a_run_with_marks_predicts_what_it_scored(run_pipeline, run_train):
    run_pipeline("build-deck --dataset cycles4-48 --k n-1")
    run_train(f"{TINY} --config configs/marks.yaml --out run")
    trained, dataset = Trained(RunFolder("run"), "cpu"), Cache("shards").dataset()
    graphs, _, targets = dataset.read(
        trained.config.card_size, np.flatnonzero(dataset.read_split() == 1)
    )
    chances = trained.predict(graphs)
    loss = -np.log(np.where(targets, chances, 1 - chances)).mean()
    best = trained.run.read_history()[trained.run.read_metrics()["epoch"] - 1]
    assert loss == pytest.approx(best["valid_loss"], rel=1e-4)
    assert len(np.unique(chances.round(9))) > 1  # without marks, these cubic graphs are all alike


def test_early_stopping(built, run_train):
    result = run_train(f"{TINY} --epochs 200 --set train.patience=2 --out run")
    assert len(RunFolder("run").read_history()) == json.loads(result.stdout)["epoch"] + 2
    assert "Stopping early" in result.stderr


@pytest.mark.parametrize(("epochs", "expected"), [(25, 30), (60, 30), (200, 100)])
def test_the_default_patience_grows_with_the_schedule(epochs, expected):
    assert patience(config_with(f"train.epochs={epochs}").train) == expected


def test_the_scaled_sum_is_refused_where_its_factor_passes_a_million(run_pipeline, run_train):
    run_pipeline("build-deck --dataset csl --k n-2 --k half")
    run_train(f"{TINY} --k n-2 --set model.pooling=scaled_sum")
    message = run_train(f"{TINY} --k half --set model.pooling=scaled_sum", fails=True).stderr
    assert "by 6.73e+10, past the limit of 1,000,000" in message


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("split/scaffold/valid", "", "valid split of ogbg-molhiv has no labelled graph"),
        (
            "raw/graph-label",
            "0\n1\n0\n1\n1\n" * 12,
            "valid split of ogbg-molhiv has only one class",
        ),
    ],
)
def test_a_useless_validation_split_is_refused(toy, run_pipeline, run_train, name, text, message):
    write_gzip(Path(f"data/ogbg_molhiv/{name}.csv.gz"), text)
    run_pipeline("build-deck --dataset ogbg-molhiv --k n-1")
    error = run_train(TINY, fails=True).stderr
    assert message in error and "--split stratified" in error


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--k n-3", "pipeline build-deck --dataset ogbg-molhiv --k n-3"),
        ("--dataset other", "Choose with --dataset from: ogbg-molhiv"),
        ("--cache nowhere", "holds no dataset"),
        ("--config absent.yaml", "absent.yaml does not exist"),
        ("--set train.metric=rmse", "a binary task has"),
        ("--set runtime.device=abacus", "cannot use runtime.device"),
    ],
)
def test_mistakes_get_a_message_and_leave_no_run(built, run_train, line, message):
    assert message in run_train(line, fails=True).stderr
    assert not Path("runs").exists()
