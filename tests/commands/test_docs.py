import re
from pathlib import Path

import networkx as nx
import pytest
import torch
from torch_geometric.nn import GIN, global_add_pool

from pipeline import build_cache
from tests.helpers import ROOT, SCHEMAS, awkward_graphs, decorate
from train import OverCards, pyg_batches
from train.config_files import read_layers, resolve


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)


def test_the_python_examples_run():
    torch.manual_seed(0)
    names = {}
    exec("\n".join(blocks("docs/python.md", "python")), names)
    assert names["table"].num_rows == 1


def test_the_separate_example_prints_what_it_shows(run_pipeline):
    command, output = blocks("docs/data.md", "console")[0].split("\n", 1)
    assert run_pipeline(command.removeprefix("$ pipeline ")).stdout == output


def test_the_config_example_resolves():
    Path("mine.yaml").write_text(blocks("docs/training.md", "yaml")[0])
    config = resolve([*read_layers(Path("mine.yaml")), {"k": "n"}])
    assert (config.model.width, config.model.layers, config.train.epochs) == (128, 5, 200)


class Pooled(torch.nn.Module):
    def __init__(self, gin):
        super().__init__()
        self.gin = gin

    def forward(self, data):
        return global_add_pool(self.gin(data.x, data.edge_index), data.batch)


@pytest.mark.parametrize("pooled", [False, True])
def test_a_wrapped_model_equals_a_loop_over_each_graphs_cards(pooled):
    graphs = decorate([*awkward_graphs(large=False), nx.path_graph(3)], SCHEMAS["mixed"])
    dataset = build_cache(
        graphs, labels=list(range(9)), task="regression", split=["test"] * 9, k="n-2"
    )
    gin = GIN(4, 8, num_layers=2)
    model = OverCards(Pooled(gin) if pooled else gin, width=8, outputs=2)
    (batch,) = pyg_batches(dataset, "test", k="n-2", one_hot=True)
    assert batch.y[:, 0].tolist() == list(range(9))
    assert [card.vertex.tolist() for card in batch.to_data_list()] == [
        card.vertex.tolist() for row in range(9) for card in dataset.cards(row, "n-2")
    ]
    for row, output in enumerate(model(batch)):
        vectors = []
        for card in dataset.cards(row, "n-2"):
            states = gin(
                torch.cat([torch.eye(2)[card.x[:, 0]], card.vertex_values], 1), card.edge_index
            )
            vectors.append(states.sum(0) if pooled else states.mean(0))
        torch.testing.assert_close(
            output, model.deep_sets(model.deep_sets.phi(torch.stack(vectors)).mean(0))
        )
