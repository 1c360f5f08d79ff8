"""Training, validation and test splits. A split is an int8 index into `SPLIT_NAMES` a graph."""

import numpy as np

from pipeline.graphs import Array
from pipeline.schema import Task

SPLIT_NAMES = ("train", "valid", "test")
TRAIN, VALID, TEST, UNUSED = 0, 1, 2, -1


def strata_of(targets: Array, task: Task | None) -> Array:
    """What a stratified split balances: the class, the first active task or the first target."""
    if task is None:
        return np.zeros(len(targets), np.float32)
    if task.kind == "binary":
        active = targets == 1
        return np.where(active.any(axis=1), active.argmax(axis=1), -1).astype(np.float32)
    return targets[:, 0].copy()


def fold_split(strata: Array, folds: int, test_fold: int, seed: int) -> Array:
    """Deal the graphs into `folds` parts with equal shares of each stratum. One part tests, the
    next validates and the rest train. Constant strata give a plain random split."""
    generator = np.random.default_rng(seed)
    shuffled = generator.permutation(len(strata))
    fold = np.empty(len(strata), np.int32)
    # Deal each round in its own order, or one fold would always get the lowest continuous value.
    rounds = np.tile(np.arange(folds, dtype=np.int32), (-(-len(strata) // folds), 1))
    ranked = shuffled[np.argsort(strata[shuffled], kind="stable")]
    if len(np.unique(strata)) > len(rounds):
        rounds = generator.permuted(rounds, axis=1)
    fold[ranked] = rounds.ravel()[: len(strata)]
    split = np.full(len(strata), TRAIN, np.int8)
    split[fold == test_fold] = TEST
    split[fold == (test_fold + 1) % folds] = VALID
    return split


def scaffold_split(scaffolds: Array) -> Array:
    """OGB's rule: whole scaffolds, largest first and later ones before earlier ones of the same
    size, go to training while it stays within 80%, else validation within 90%, else test."""
    _, firsts, scaffold_of, sizes = np.unique(
        scaffolds, return_index=True, return_inverse=True, return_counts=True
    )
    assigned = np.empty(len(sizes), np.int8)
    train = valid = 0
    for scaffold in np.lexsort((firsts, sizes))[::-1].tolist():
        size = int(sizes[scaffold])
        if train + size <= 0.8 * len(scaffolds):
            assigned[scaffold], train = TRAIN, train + size
        elif train + valid + size <= 0.9 * len(scaffolds):
            assigned[scaffold], valid = VALID, valid + size
        else:
            assigned[scaffold] = TEST
    return assigned[scaffold_of]
