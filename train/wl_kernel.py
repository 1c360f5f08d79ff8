"""The Weisfeiler-Leman subtree kernel (Shervashidze et al. 2011) with an SVM."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.svm import SVC

from pipeline.cards.expand import expand_cards
from pipeline.cards.keys import feature_keys, number_keys
from pipeline.cards.refine import first_colours, refine_colours
from pipeline.cards.sample import sample_deck
from pipeline.cards.size import CardSize
from pipeline.errors import KdeckError
from pipeline.graphs import Array, Graphs, owners
from pipeline.progress import progress
from pipeline.sources.load import load_dataset
from pipeline.splits import TEST, fold_split
from pipeline.store.reader import Dataset

MAX_GRAPHS = 10_000
_ROUNDS = 6
_COSTS = (0.01, 0.1, 1, 10, 100, 1000)
_INNER_FOLDS = 5


def subtree_kernels(graphs: Graphs, rounds: int) -> Iterator[Array]:
    """The kernel matrix after 0, 1, ... `rounds` rounds: dot products of colour histograms."""
    cards = expand_cards(graphs, sample_deck(graphs, CardSize.parse("n"), 1))
    edge_keys = feature_keys(graphs.edge_codes, graphs.edge_values)
    colours = first_colours(cards, feature_keys(graphs.vertex_codes, graphs.vertex_values), False)
    total = np.zeros((graphs.size, graphs.size))
    for _ in range(rounds + 1):
        entries = owners(graphs.vertex_counts), number_keys(colours)[0]
        histograms = sparse.csr_array((np.ones(len(colours)), entries))
        total = total + (histograms @ histograms.T).toarray()
        yield total
        colours = refine_colours(cards, edge_keys, colours)


def cross_validate(dataset: Dataset, folds: int) -> dict[str, Any]:
    """Accuracy on each of the folds that GNNs are tested on. The rounds and the SVM's C are
    chosen by cross-validation among the other folds."""
    task = dataset.labels.task
    if task is None or task.kind == "regression" or len(task.targets) > 1:
        raise KdeckError(f"the WL kernel needs one class a graph, which {dataset.name} lacks")
    if len(dataset) > MAX_GRAPHS:
        raise KdeckError(
            f"{len(dataset):,} graphs need kernel matrices of {8e-9 * len(dataset) ** 2:.1f} GB. "
            f"The limit is {MAX_GRAPHS:,} graphs"
        )
    graphs, targets, _ = load_dataset(dataset)
    labels = targets[:, 0]
    tests = [fold_split(labels, folds, fold, seed=0) == TEST for fold in range(folds)]
    kernels = [
        k / np.sqrt(np.outer(k.diagonal(), k.diagonal())) for k in subtree_kernels(graphs, _ROUNDS)
    ]
    settings = list(product(range(1, _ROUNDS + 1), _COSTS))
    scores, chosen = [], []
    for test in progress(tests, desc="Folds"):
        known = ~np.isnan(labels)
        rest, held_out = np.flatnonzero(~test & known), np.flatnonzero(test & known)
        inner = [
            fold_split(labels[rest], _INNER_FOLDS, f, seed=0) == TEST for f in range(_INNER_FOLDS)
        ]
        validation = [
            np.mean(
                [
                    _accuracy(kernels[rounds], cost, labels, rest[~part], rest[part])
                    for part in inner
                ]
            )
            for rounds, cost in settings
        ]
        rounds, cost = settings[np.argmax(validation)]
        scores.append(_accuracy(kernels[rounds], cost, labels, rest, held_out))
        chosen.append({"rounds": rounds, "C": cost})
    mean, deviation = np.mean(scores), np.std(scores, ddof=1)
    return {
        "metric": "acc",
        "test": mean,
        "deviation": deviation,
        "folds": scores,
        "chosen": chosen,
    }


def _accuracy(kernel: Array, cost: float, labels: Array, train: Array, test: Array) -> float:
    if len(np.unique(labels[train])) < 2 or not len(test):
        raise KdeckError("a fold has too few graphs of each class. Use fewer folds")
    machine = SVC(kernel="precomputed", C=cost).fit(kernel[np.ix_(train, train)], labels[train])
    return float(np.mean(machine.predict(kernel[np.ix_(test, train)]) == labels[test]))
