"""A random forest on Morgan count fingerprints, scored on an OGB set's own test split.

Run as `python -m benchmarks.forest OGB_FOLDER...`.
"""

import csv
import gzip
import sys
import tempfile
from pathlib import Path

import numpy as np
from rdkit import Chem, rdBase
from rdkit.Chem import rdFingerprintGenerator
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from pipeline import build_cache
from pipeline.graphs import Array
from pipeline.splits import TEST, TRAIN
from train import metrics
from train.report import spread

_TREES, _SEEDS = 300, 3


def fingerprints(folder: Path) -> Array:
    """Radius 2, folded to 2,048 counts. A molecule that RDKit rejects has none."""
    generator = rdFingerprintGenerator.GetMorganGenerator(radius=2, fpSize=2048)
    with gzip.open(folder / "mapping/mol.csv.gz", "rt") as file, rdBase.BlockLogs():
        molecules = [Chem.MolFromSmiles(row["smiles"]) for row in csv.DictReader(file)]
    counts = [generator.GetCountFingerprintAsNumPy(m or Chem.Mol()) for m in molecules]
    return np.array(counts, np.float32)


def predict(known: Array, labels: Array, asked: Array, regression: bool, seed: int) -> Array:
    known, labels = known[~np.isnan(labels)], labels[~np.isnan(labels)]
    if regression:
        forest = RandomForestRegressor(_TREES, max_features=1 / 3, random_state=seed, n_jobs=-1)
        return forest.fit(known, labels).predict(asked)
    forest = RandomForestClassifier(_TREES, random_state=seed, n_jobs=-1)
    return forest.fit(known, labels).predict_proba(asked)[:, 1]


def main(folder: Path) -> None:
    with tempfile.TemporaryDirectory() as cache:
        dataset = build_cache(folder, cache, k=[])
        shards = range(len(dataset.graphs.shards))
        targets = np.concatenate([dataset.read_targets(shard) for shard in shards])
        split, task = dataset.read_split(), dataset.labels.task
    assert task
    counts, train, test = fingerprints(folder), split == TRAIN, split == TEST
    scores = []
    for seed in range(_SEEDS):
        outputs = [
            predict(counts[train], labels, counts[test], task.kind == "regression", seed)
            for labels in targets[train].T
        ]
        scores.append(metrics.score(task.metric, targets[test], np.stack(outputs, axis=1)))
    print(dataset.name, task.metric, spread(np.array(scores)))


if __name__ == "__main__":
    for name in sys.argv[1:]:
        main(Path(name))
