"""Cards equal networkx's induced subgraphs, features included."""

import networkx as nx
import pytest

from pipeline.pyg import cards_as_batch
from tests.helpers import SCHEMAS, awkward_graphs, decorate, examples_of, vertex_sets


@pytest.mark.parametrize("k", ["n", "n-1", "n-2", "n-3", "half", "3"])
def test_cards_are_induced_subgraphs(k):
    looped = nx.Graph([(0, 0), (0, 1), (1, 2), (2, 2), (2, 3)])
    random = [nx.gnp_random_graph(3 + seed, 0.3, seed=seed) for seed in range(20)]
    graphs = decorate([*awkward_graphs(), looped, *random], SCHEMAS["mixed"])
    examples = examples_of(graphs, SCHEMAS["mixed"], k, cards=6)
    cards = iter(cards_as_batch(examples.graphs, examples.deck).to_data_list())
    for row, graph in enumerate(graphs):
        for kept in vertex_sets(examples.deck, row):
            data, card = next(cards), nx.DiGraph()
            assert (data.graph.item(), data.num_nodes) == (row, len(kept))
            for vertex, codes, values in zip(data.vertex, data.x, data.vertex_values, strict=True):
                card.add_node(vertex.item(), codes=codes.tolist(), values=values.tolist())
            arcs = data.vertex[data.edge_index].T.tolist()
            for arc, codes, values in zip(arcs, data.edge_attr, data.edge_values, strict=True):
                card.add_edge(*arc, codes=codes.tolist(), values=values.tolist())
            assert len(arcs) == card.number_of_edges()
            assert nx.utils.graphs_equal(card, graph.subgraph(kept).to_directed())
    assert next(cards, None) is None
