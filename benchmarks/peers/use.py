"""The baseline for `predict`, `embed` and `explain`: ogb's featuriser, then PyG in float32 on
cards cut on the fly. It has the run's architecture and fresh weights, and draws no picture.

Run as `python -m benchmarks.peers.use COMMAND RUN INPUT_CSV OUTPUT`.
"""

import sys
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch_geometric.data import Data

from benchmarks.peers.read import read_csv
from benchmarks.pyg_cards import batch_on_the_fly, cut_cards
from benchmarks.pyg_model import PygModel
from train.run_folder import RunFolder

_GRAPHS_A_BATCH = 4
_CARDS_TO_EXPLAIN = 128


def without_each_vertex(graph: Any) -> Tensor:
    n = graph.num_nodes
    return ~torch.eye(n, dtype=torch.bool) if n > 1 else torch.ones(1, 1, dtype=torch.bool)


def batches(graphs: Iterable[Any], cards: int | None, join_graph: bool) -> Iterator[Any]:
    queue = iter(graphs)
    while part := list(islice(queue, _GRAPHS_A_BATCH)):
        masks = [without_each_vertex(g)[torch.randperm(g.num_nodes)[:cards]] for g in part]
        if join_graph:
            part = [graph for graph in part for _ in range(2)]
            masks = [own for mask in masks for own in (mask, torch.ones_like(mask[:1]))]
        yield batch_on_the_fly(part, masks)


@torch.inference_mode()
def main(command: str, folder: str, source: str, output: str) -> None:
    run = RunFolder(Path(folder))
    record, config = run.read_record(), run.read_config().model
    model = PygModel(config, record.features, record.task.outputs, torch.ones(5)).eval()
    keys = "node_feat", "edge_index", "edge_feat"
    graphs = [Data(*(torch.from_numpy(g[key]) for key in keys)) for g in read_csv(Path(source))]
    cards = record.cards
    if command == "explain":
        graphs = [v for g in graphs for v in (g, *cut_cards(g, without_each_vertex(g)))]
        cards = _CARDS_TO_EXPLAIN
    apply = model.embed if command == "embed" else model
    torch.save(torch.cat(list(map(apply, batches(graphs, cards, config.join_graph)))), output)


if __name__ == "__main__":
    main(*sys.argv[1:])
