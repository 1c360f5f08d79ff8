"""Folds, repeats, reports, the papers' tables and the WL kernel."""

import json
import shutil
from collections import Counter
from pathlib import Path

import networkx as nx
import numpy as np
import pytest

from pipeline import sources
from pipeline.build import build
from pipeline.sources.from_networkx import networkx_source
from pipeline.sources.options import SourceOptions
from pipeline.splits import TEST, VALID, fold_split
from tests.helpers import ROOT, TINY, bare
from train.config_files import resolve
from train.report import summarise
from train.reproduce import Table, named_layers
from train.run_folder import RunFolder, find_runs
from train.wl_kernel import subtree_kernels


@pytest.mark.parametrize("folds", [3, 5, 10])
def test_folds_are_stratified_and_test_each_graph_once(folds):
    labels = np.random.default_rng(0).choice(3, 203, p=[0.7, 0.2, 0.1])
    splits = np.array([fold_split(labels, folds, fold, seed=0) for fold in range(folds)])
    assert ((splits == TEST).sum(axis=0) == 1).all() and ((splits == VALID).sum(axis=0) == 1).all()
    counts = np.array([np.bincount(labels[split == TEST]) for split in splits])
    assert np.ptp(counts, axis=0).max() <= 1


def test_folds_and_seeds_in_one_command_and_their_report(toy, run_pipeline, run_train):
    run_pipeline("build-deck --dataset ogbg-molhiv --k n-1")
    table = run_train(f"{TINY} --folds 3 --repeats 2 --out runs/cards").stdout
    run_train(f"{TINY} --k n --out runs/plain")
    scores = [RunFolder(path).read_metrics()["test"] for path in Path("runs/cards").iterdir()]
    summary = f"{np.mean(scores):.3f} ± {np.std(scores, ddof=1):.3f}"
    assert len(scores) == 6 and summary in table
    _, _, plain, cards = run_train("report runs --output out").stdout.splitlines()
    assert summary in cards and "runs/plain" in plain
    assert all(Path("out", name).stat().st_size > 5000 for name in ("scores.png", "curves.png"))


def test_folds_that_stop_early_do_not_cut_the_others_short(toy, run_pipeline, run_train):
    run_pipeline("build-deck --dataset ogbg-molhiv --k n-1")
    run_train(f"{TINY} --folds 4 --epochs 30 --set train.patience=1 --out runs")
    (result,) = summarise(find_runs([Path("runs")]))
    lengths = [len(run.read_history()) for run in result.runs]
    assert min(lengths) < max(lengths) == result.curves().shape[1]
    assert result.curves()[np.argmin(lengths), -1] == result.scores("valid")[np.argmin(lengths)]


def test_configs_add_up_and_the_report_names_marks_and_repeats(toy, run_pipeline, run_train):
    run_pipeline("build-deck --dataset ogbg-molhiv --k n-1")
    Path("own.yaml").write_text("model: {dropout: 0.25}")
    run_train(f"{TINY} --config configs/marks.yaml --config own.yaml --out runs/a")
    assert RunFolder("runs/a").read_config().model.dropout == 0.25
    shutil.copytree("runs/a", "runs/b")
    report = run_train("report runs")
    assert "| gin, marks |" in report.stdout and "Leaving out runs/b" in report.stderr


@pytest.mark.parametrize("path", sorted(ROOT.glob("configs/tables/*.yaml")), ids=lambda p: p.name)
def test_every_cell_of_every_table_resolves(path):
    table = Table.read(path)
    for name, options in table.datasets.items():
        assert sources.default_name(SourceOptions(**{"dataset": name, **options}))
        for stem in table.configs:
            layers = [*named_layers(stem), table.settings]
            assert all(resolve([*layers, {"dataset": name, "k": k}]).k == k for k in table.ks)


def test_reproduce_builds_trains_and_resumes(run_train):
    line = "reproduce configs/tables/csl.yaml --config csl-gcn --k n --set train.epochs=1"
    first, again = run_train(line), run_train(line)
    assert "0.100 0.100 0.100 0.100 0.100" in first.stdout == again.stdout
    assert again.stderr.count("already finished") == 5


def test_the_subtree_kernel_counts_networkxs_subtrees():
    graphs = [nx.gnm_random_graph(7, 8, seed=seed) for seed in range(6)]
    *_, kernel = subtree_kernels(bare(graphs), rounds=3)
    histograms = []
    for graph in graphs:
        nx.set_node_attributes(graph, "v", "label")
        hashes = nx.weisfeiler_lehman_subgraph_hashes(
            graph, None, "label", 3, include_initial_labels=True
        )
        histograms.append(Counter(item for own in hashes.values() for item in enumerate(own)))
    assert kernel.tolist() == [
        [sum(a[c] * b[c] for c in a) for b in histograms] for a in histograms
    ]


def test_the_kernel_learns_what_colours_show_and_no_more(run_pipeline, run_train):
    graphs = [make(n) for n in range(5, 20) for make in (nx.path_graph, nx.star_graph)]
    build(networkx_source(graphs, SourceOptions(dataset="x"), [0, 1] * 15), "shards", "shapes")
    run_pipeline("ingest --dataset csl-9")
    assert json.loads(run_train("kernel --dataset shapes --folds 3").stdout)["test"] == 1
    assert json.loads(run_train("kernel --dataset csl-9 --folds 3").stdout)[
        "test"
    ] == pytest.approx(0.1)
