import csv
import shutil
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
import torch
from rdkit import Chem
from torch_geometric.data import Data
from torch_geometric.utils import from_smiles

from pipeline import KdeckError, build_cache
from train import load_run, pyg_batches, train_model


def read(path):
    with Path(path).open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_predictions_from_the_run_alone_reproduce_its_test_score(runs, run_train):
    run_train(f"predict --run {runs}/mass --input {runs}/table.csv --output out.csv")
    errors = np.array([float(row["pred_mass"]) - float(row["mass"]) for row in read("out.csv")])
    tested = np.fromfile(runs / "mass.split", np.int8) == 2
    expected = load_run(runs / "mass").metrics[0]["test"]
    assert np.sqrt(np.mean(errors[tested] ** 2)) == pytest.approx(expected, rel=1e-4)


def test_a_row_for_every_row_with_errors_and_safe_text(runs, run_train):
    Path("new.csv").write_text("error,SMILES\n=1+1,CCO\n-2.5,C(\n@x,\nd,[U+6].[He]\n")
    run_train(f"predict --run {runs}/chlorine --input new.csv --output out.csv")
    rows = read("out.csv")
    assert list(rows[0]) == ["input_error", "SMILES", "pred_chlorine", "class_chlorine", "error"]
    assert [row["input_error"] for row in rows] == ["'=1+1", "-2.5", "'@x", "d"]
    assert [row["error"] for row in rows] == ["", "not valid SMILES", "no SMILES", ""]
    for row in (rows[0], rows[3]):
        assert 0 < (probability := float(row["pred_chlorine"])) < 1
        assert row["class_chlorine"] == ("active" if probability > 0.5 else "inactive")
    assert rows[1]["pred_chlorine"] == rows[1]["class_chlorine"] == ""


def test_multiclass_gives_names_and_probabilities(runs, molecules):
    for row in load_run(runs / "size").predict(molecules[:5]).to_pylist():
        probabilities = {name: row[f"prob_size_{name}"] for name in ("small", "medium", "large")}
        assert sum(probabilities.values()) == pytest.approx(1)
        assert row["pred_size"] == max(probabilities, key=probabilities.get)


def test_one_molecule_gets_one_prediction_in_any_row_spelling_or_format(runs, molecules, run_train):
    smiles, predictor = "C[C@H](N)C(=O)N[C@@H](Cc1ccccc1)C(=O)O", load_run(runs / "mass")
    mol = Chem.MolFromSmiles(smiles)
    table = predictor.predict([*molecules, *Chem.MolToRandomSmilesVect(mol, 60, 1)])
    values = table["pred_mass"].to_pylist()[len(molecules) :]
    files = {"bare.csv": smiles, "one.csv": f"x;mol\n1;{smiles}", "one.smi": f"{smiles} a name"}
    for name, text in (files | {"one.sdf": Chem.MolToMolBlock(Chem.AddHs(mol))}).items():
        Path(name).write_text(text)
        run_train(f"predict --run {runs}/mass --input {name} --output out.parquet")
        (value,) = pq.read_table("out.parquet")["pred_mass"].to_pylist()
        values.append(value)
    assert np.ptp(values) < 1e-5 < np.ptp(table["pred_mass"])


def test_categories_unseen_in_training_add_nothing(runs):
    tellurium, selenium, sulphur = load_run(runs / "mass").embed(["C[Te]C", "C[Se]C", "CSC"])[
        "embedding"
    ]
    assert tellurium == selenium != sulphur


def test_an_ensemble_gives_the_mean_and_the_spread(runs, molecules):
    each = [
        load_run(runs / name).predict(molecules)["pred_mass"] for name in ("mass", "mass-again")
    ]
    together = load_run(runs / "mass", runs / "mass-again").predict(molecules)
    np.testing.assert_allclose(together["pred_mass"], np.mean(each, axis=0))
    np.testing.assert_allclose(together["spread_mass"], np.std(each, axis=0, ddof=1))
    with pytest.raises(KdeckError, match="predict different things"):
        load_run(runs)


def test_embed_writes_vectors_to_parquet(runs, run_train):
    Path("new.smi").write_text("CCO\nC(\nOCC\n")
    run_train(f"embed --run {runs}/mass --input new.smi --output out.parquet")
    first, bad, same = pq.read_table("out.parquet")["embedding"].to_pylist()
    assert len(first) == 16 and first == same and bad is None


@pytest.mark.parametrize("kind", ["gnn", "types", "full"])
def test_labelled_graphs_keep_their_codes_whatever_else_is_in_the_input(kind):
    def path(*colours):
        graph = nx.path_graph(len(colours))
        nx.set_node_attributes(graph, dict(enumerate(colours)), "colour")
        return graph

    graphs = [path(*np.random.default_rng(seed).choice(["b", "g", "r"], 4)) for seed in range(30)]
    build_cache(graphs, labels=np.arange(30.0), k="n" if kind == "full" else 2)
    predictor = train_model(model={"kind": kind, "width": 32}, train={"epochs": 1})
    alone = predictor.predict([path("r", "r", "g")])["pred_y"].to_pylist()
    mixed = predictor.predict([path("a", "b"), path("r", "r", "g"), path(*"b" * 15)]).to_pydict()
    assert mixed["pred_y"][1] == pytest.approx(alone[0], abs=1e-9) != mixed["pred_y"][0]
    assert (mixed["error"][2] is not None) == (kind == "full")
    with pytest.raises(KdeckError, match="not trained on molecules"):
        predictor.predict(["CC"])


def test_mistakes_get_a_message_and_lose_nothing(runs, run_train):
    Path("in.csv").write_text("smiles\nCC\n")
    shutil.copytree(runs / "mass", "run")

    def error(line):
        return run_train(f"predict {line}", fails=True).stderr

    assert "is the input" in error("--run run --input in.csv --output ./in.csv")
    assert "should end in .csv" in error("--run run --input in.csv --output out.xlsx")
    assert "is not a run" in error("--run absent --input in.csv --output out.csv")
    assert "this input has 0 and 0" in error("--run run --input csl --output out.csv")
    weights = Path("run/weights.safetensors")
    weights.write_bytes(weights.read_bytes()[:-1] + b"?")
    assert "weights.safetensors is damaged" in error("--run run --input in.csv --output out.csv")
    Path("run/config.yaml").write_text(
        Path("run/config.yaml").read_text().replace("k: half", "k: n")
    )
    assert "config.yaml has changed" in error("--run run --input in.csv --output out.csv")
    assert Path("in.csv").read_text() == "smiles\nCC\n" and not Path("out.csv").exists()


def test_python_objects_give_what_their_smiles_give(runs, molecules):
    predictor, smiles = load_run(runs / "mass"), molecules[:3]
    expected = predictor.predict(smiles)["pred_mass"].to_pylist()
    frame = pd.DataFrame({"id": [1, 2, 3], "structure": smiles})
    cached = build_cache(smiles, labels=[0.5, 1.5, 2.5])
    assert build_cache(frame, name="frame").graphs == cached.graphs
    for given in (frame, map(from_smiles, smiles), map(cached.graph, range(3))):
        assert predictor.predict(given)["pred_mass"].to_pylist() == pytest.approx(
            expected, abs=1e-6
        )
    assert predictor.predict([]).num_rows == 0
    del (foreign := from_smiles(smiles[0])).smiles
    with pytest.raises(KdeckError, match="not OGB's"):
        predictor.predict(foreign)


def test_a_bad_first_row_is_not_taken_for_a_header(runs):
    Path("in.csv").write_text("a,C1CC\nb,CCO\nc,CCN\n")
    assert load_run(runs / "mass").predict("in.csv")["error"].is_null().to_pylist() == [
        False,
        True,
        True,
    ]


def test_integer_categories_come_back_as_they_went_in():
    graphs = [Data(torch.tensor([[6], [7 + i % 2]]), torch.tensor([[0], [1]])) for i in range(20)]
    dataset = build_cache(graphs, labels=np.arange(20.0))
    assert dataset.graph(1).x.tolist() == [[6], [8]]
    assert set(next(pyg_batches(dataset)).x.flatten().tolist()) == {6, 7, 8}
