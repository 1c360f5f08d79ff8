"""What each model can and cannot tell apart."""

import itertools
import json

import networkx as nx
import numpy as np
import pytest
import torch

from pipeline.canonical import card_types
from tests.helpers import (
    SCHEMAS,
    TINY,
    awkward_graphs,
    decorate,
    examples_of,
    run,
    small_model,
    vertex_sets,
    write_ogb,
)


def outputs_of(graphs, k, *settings):
    schema = SCHEMAS["bare"]
    return run(
        small_model(schema, k, *settings).eval(), examples_of(decorate(graphs, schema), schema, k)
    )


@pytest.mark.parametrize(
    ("first", "second", "confused_by"),
    [
        ([0, 0], [0, 0, 0], {"mean", "max"}),
        ([0, 1], [0, 1, 1], {"max"}),
        ([0, 1], [0, 0, 1, 1], {"mean", "max"}),
    ],
)
@pytest.mark.parametrize("aggregation", ["sum", "mean", "max"])
def test_the_multisets_that_mean_and_max_confuse_and_sum_does_not(
    first, second, confused_by, aggregation
):
    schema = SCHEMAS["codes"].model_copy(update={"edge": SCHEMAS["bare"].edge})
    stars = decorate([nx.star_graph(len(first)), nx.star_graph(len(second))], schema)
    for star, leaves in zip(stars, (first, second), strict=True):
        nx.set_node_attributes(star, {v: [c, 0] for v, c in enumerate([2, *leaves])}, "codes")
    model = small_model(schema, "n", f"gin.aggregation={aggregation}", "layers=1").eval()
    states = []
    model.backbone.convs[0].register_forward_hook(lambda _, __, rows: states.append(rows.clone()))
    for star in stars:
        run(model, examples_of([star], schema, "n"))
    assert torch.allclose(states[0][0], states[1][0]) == (aggregation in confused_by)


def test_joining_the_graph_to_its_deck_is_stronger_than_either():
    cycles = [nx.cycle_graph(6), nx.disjoint_union(nx.cycle_graph(3), nx.cycle_graph(3))]
    same_deck = [nx.path_graph(2), nx.empty_graph(2)]

    def told_apart(*settings):
        return [not torch.allclose(*outputs_of(pair, *settings)) for pair in (cycles, same_deck)]

    assert told_apart("n") == [False, True]
    assert told_apart("n-1") == [True, False]
    assert told_apart("n-1", "join_graph=true") == [True, True]


def test_the_full_network_tells_apart_all_connected_graphs_on_up_to_seven_vertices():
    graphs = [g for g in nx.graph_atlas_g()[1:] if nx.is_connected(g)]
    assert len(graphs) == 996
    random = np.random.default_rng(0)
    relabelled = [nx.relabel_nodes(g, dict(enumerate(random.permutation(len(g))))) for g in graphs]
    # In separate batches, so that no row is shared between a graph and its relabelling.
    outputs, again = (outputs_of(g, "n", "kind=full", "width=32") for g in (graphs, relabelled))
    assert (outputs - again).abs().max() < 1e-12
    assert torch.pdist(outputs).min() > 1e-8


def test_the_full_network_equals_its_recursive_definition():
    schema = SCHEMAS["mixed"]
    graphs = decorate([nx.Graph([(0, 0), (0, 1)]), *awkward_graphs()[:3], nx.bull_graph()], schema)
    model = small_model(schema, "n", "kind=full")

    def encode(encoder, data):
        return encoder((torch.tensor([data["codes"]]), torch.tensor([data["values"]])))

    def represent(graph, subset):
        if len(subset) == 1:
            h = encode(model.vertex_encoder, graph.nodes[subset[0]])
        else:
            h = sum(
                represent(graph, card) for card in itertools.combinations(subset, len(subset) - 1)
            )
        if len(subset) <= 2 and graph.has_edge(subset[0], subset[-1]):
            h = h + encode(model.edge_encoder, graph.edges[subset[0], subset[-1]])
        return model.norms[len(subset) - 1](h + model.levels[len(subset) - 1](h))

    expected = model.deep_sets(torch.cat([represent(graph, tuple(graph)) for graph in graphs]))
    outputs = run(model, examples_of(graphs, schema, "n"))
    torch.testing.assert_close(outputs, expected)
    parameters = [*model.vertex_encoder.parameters(), *model.edge_encoder.parameters()]
    torch.testing.assert_close(
        *(torch.autograd.grad(o.sum(), parameters) for o in (outputs, expected))
    )


@pytest.mark.parametrize("features", ["bare", "codes"])
def test_card_types_are_exactly_the_isomorphism_classes(features):
    k = {"bare": "6", "codes": "3"}[features]
    graphs = [nx.cycle_graph(6), nx.disjoint_union(nx.cycle_graph(3), nx.cycle_graph(3))]
    graphs = decorate(
        [*graphs, *(nx.gnm_random_graph(7, 7, seed=s) for s in range(12))], SCHEMAS[features]
    )
    examples = examples_of(graphs, SCHEMAS[features], k, cards=8)
    cards = [
        g.subgraph(kept) for row, g in enumerate(graphs) for kept in vertex_sets(examples.deck, row)
    ]
    types = list(card_types(examples.graphs, examples.deck))
    assert len(set(types)) < len(types)
    for (a, first), (b, second) in itertools.combinations(zip(cards, types, strict=True), 2):
        assert (first == second) == nx.is_isomorphic(a, b, dict.__eq__, dict.__eq__)


def test_isomorphism_types_solve_csl(run_pipeline, run_train):
    run_pipeline("build-deck --dataset csl-5 --k n-1 --cards 2")
    assert json.loads(run_train("--set model.kind=types --epochs 40").stdout)["test"] == 1


def test_the_full_network_trains_from_the_command_line(run_pipeline, run_train, tmp_path):
    write_ogb(tmp_path / "data/ogbg_molesol", regression=True)
    run_pipeline("ingest --dataset ogbg-molesol")
    line = "--dataset ogbg-molesol --k n --set model.kind=full --set model.width=16"
    metrics = json.loads(run_train(f"{line} --epochs 15 --set train.batch_size=8").stdout)
    assert metrics["test"] < 0.5 * metrics["test_constant"]


@pytest.mark.parametrize(("kind", "cost"), [("full", "2^72 subsets"), ("types", "2,556 pairs")])
def test_graphs_too_large_for_them_are_refused_with_the_cost(run_pipeline, run_train, kind, cost):
    run_pipeline("ingest --dataset cycles8-16")
    line = f"{TINY} --dataset cycles8-16 --k n --set model.kind={kind}"
    assert cost in run_train(line, fails=True).stderr
